package publish

import (
	"errors"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// check refuses a release that lacks a grant, or that would break a pipeline that it leaves as it is, in any project.
// A draft breaks nothing, and a release that runs in place has no other projects at hand.
func (p publication) check() error {
	r, name := p.release, p.project.Name
	if r.options.Draft || r.inPlace() {
		return nil
	}
	isKept := func(row *models.Pipeline) bool { return row.Project != name || !r.replaces(row.Name) }
	byProject, err := p.s.projects.Published(p.tx, isKept)
	if err != nil {
		return err
	}
	for _, def := range r.loaded.Pipelines {
		check := grantCheck{s: p.s, tx: p.tx, caller: r.caller, project: name, settings: p.settings, dryRun: r.options.DryRun}
		if err := check.run(def); err != nil {
			return err
		}
	}
	// The author is told of every problem at once.
	var problems []error
	if !r.keepsSettings {
		for _, kept := range byProject[name] {
			if err := p.checkKept(kept); err != nil {
				problems = append(problems, fmt.Errorf("pipeline %q, which the server has and this change leaves as it is: %w", kept.Name, err))
			}
		}
	}
	byProject[name] = append(byProject[name], r.loaded.Pipelines...)
	problems = append(problems, pipeline.CheckLinks(byProject, name))
	if err := errors.Join(problems...); err != nil {
		return api.Invalid("%v", err)
	}
	return nil
}

// checkKept reports a setting that a kept pipeline uses and the release removes.
func (p publication) checkKept(kept *pipeline.Pipeline) error {
	if err := checkSettings(kept, p.settings); err != nil {
		return err
	}
	var removed []projects.Object
	for name := range p.project.Settings.Connections {
		if _, ok := p.settings.Connections[name]; !ok {
			removed = append(removed, projects.Object{Kind: "connection", Name: name})
		}
	}
	for name := range p.project.Settings.Repositories {
		if _, ok := p.settings.Repositories[name]; !ok {
			removed = append(removed, projects.Object{Kind: "repository", Name: name})
		}
	}
	for _, object := range removed {
		if object.UsedBy(kept, p.settings) {
			return fmt.Errorf("unknown %s", object)
		}
	}
	return nil
}

// checkSettings reports an alert group, pool, environment or schedule that a pipeline names and the settings lack.
func checkSettings(def *pipeline.Pipeline, settings pipeline.Settings) error {
	if _, ok := settings.AlertGroups[def.Notify.Group]; !ok && def.Notify.Group != "" {
		return fmt.Errorf("unknown alert group %q", def.Notify.Group)
	}
	for _, task := range def.Tasks {
		if _, ok := settings.Pools[task.Pool]; !ok && task.Pool != "" {
			return fmt.Errorf("unknown pool %q", task.Pool)
		}
		for _, name := range []string{task.Environment, def.Environment} {
			if _, ok := settings.Environments[name]; !ok && name != "" {
				return fmt.Errorf("unknown environment %q", name)
			}
		}
	}
	_, err := def.Clock(settings)
	return err
}

// checkLinks refuses to replace a pipeline, or with nil to remove it, if a wait or a call would then break.
func (s *Service) checkLinks(tx txn.Tx, row *models.Pipeline, replacement *pipeline.Pipeline) error {
	byProject, err := s.projects.Published(tx, func(other *models.Pipeline) bool { return other.ID != row.ID })
	if err != nil {
		return err
	}
	// The project stays in the map even if this was its only pipeline.
	remaining := append([]*pipeline.Pipeline{}, byProject[row.Project]...)
	if replacement != nil {
		remaining = append(remaining, replacement)
	}
	byProject[row.Project] = remaining
	if err := pipeline.CheckLinks(byProject, row.Project); err != nil {
		return api.Invalid("%v", err)
	}
	return nil
}
