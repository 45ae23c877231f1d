package publish

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/models"
)

// checkTwin refuses a new name that differs from one in use only by case. It is nearly always a slip, and some file systems cannot hold both.
func checkTwin(kind, name string, taken []string) error {
	twin := ""
	for _, other := range taken {
		if other == name {
			return nil
		}
		if strings.EqualFold(other, name) {
			twin = other
		}
	}
	if twin == "" {
		return nil
	}
	return api.Conflict("there is a %s %q, from which %q differs only by case; use that one, or another name", kind, twin, name)
}

// checkTwins applies checkTwin to a release's project and pipelines.
func (p publication) checkTwins() error {
	if p.release.inPlace() {
		return nil
	}
	if p.project.Revision == 0 {
		all, err := p.tx.Rows.Projects()
		if err != nil {
			return err
		}
		return checkTwin("project", p.project.Name, derive.Each(all, func(row models.Project) string { return row.Name }))
	}
	if p.release.options.Prune {
		return nil // the old spelling goes
	}
	names := derive.Each(p.existing, func(row models.Pipeline) string { return row.Name })
	for _, def := range p.release.loaded.Pipelines {
		if err := checkTwin("pipeline", def.Name, names); err != nil {
			return err
		}
	}
	return nil
}
