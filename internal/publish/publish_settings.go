package publish

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// withResizedPools gives the release's settings with the pool sizes that were set by hand, and the sizes
// written for those pools. A size set by hand ends when the written one changes, and, unless
// it has closed the pool, when a folder is applied.
func (p publication) withResizedPools() (settings pipeline.Settings, written map[string]int) {
	settings = p.release.loaded.Settings
	settings.Pools = maps.Clone(settings.Pools)
	written = map[string]int{}
	editedOnServer := p.release.edited != nil
	for name, size := range p.release.loaded.Settings.Pools {
		present, exists := p.project.Settings.Pools[name]
		writtenBefore, resized := p.project.WrittenPools[name]
		if resized && writtenBefore != size {
			continue
		}
		closed := exists && present == 0
		if closed || resized && editedOnServer {
			settings.Pools[name] = present
			written[name] = size
		}
	}
	return settings, written
}

// updateSettings gives the project's row the release's settings, and reports whether that changes the project. The caller saves the row.
func (p publication) updateSettings(own pipeline.Settings, writtenPools map[string]int) (changed bool, err error) {
	if p.release.keepsSettings {
		return false, nil
	}
	secretsChanged, err := p.replaceTypedSecrets()
	if err != nil {
		return false, err
	}
	if err := p.forgetRemovedDates(); err != nil {
		return false, err
	}
	before, err := json.Marshal(p.project)
	if err != nil {
		return false, err
	}
	p.project.Settings = own
	p.project.WrittenPools = writtenPools
	if len(writtenPools) == 0 {
		p.project.WrittenPools = nil
	}
	if !p.release.inPlace() { // a run in place must not make a later apply forget its profile
		p.project.Profile, p.project.Tree = p.release.options.Profile, p.release.tree
	}
	after, err := json.Marshal(p.project)
	if err != nil {
		return false, err
	}
	return secretsChanged || p.project.Revision == 0 || !bytes.Equal(before, after), nil
}

// replaceTypedSecrets makes the typed secrets of a release its project's only ones.
func (p publication) replaceTypedSecrets() (changed bool, err error) {
	r := p.release
	changed, err = p.s.projects.PutTypedSecrets(p.tx, p.project.Name, r.caller.User, r.passwords, r.options.DryRun)
	if err != nil {
		return false, err
	}
	// A run in place leaves the stored project.yaml, whose secrets it has not seen.
	if r.options.DryRun || r.inPlace() && p.project.Tree != "" {
		return changed, nil
	}
	return changed, p.s.projects.DropTypedSecrets(p.tx, p.project.Name, r.passwords)
}

// forgetRemovedDates lets a business date that is added again begin at its start.
func (p publication) forgetRemovedDates() error {
	if p.release.options.DryRun {
		return nil
	}
	kept := slices.DeleteFunc(derive.Keys(p.settings.BusinessDates), func(name string) bool {
		_, existed := p.project.Settings.BusinessDates[name]
		return !existed
	})
	return p.tx.Rows.KeepBusinessDates(p.project.Name, kept)
}
