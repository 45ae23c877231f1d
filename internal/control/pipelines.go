package control

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// calendarNotice is how many days before a calendar runs out a pipeline warns of it.
const calendarNotice = 30

// Pipelines lists pipelines by project and name.
func (s *Service) Pipelines(ctx context.Context, f api.PipelineFilter) (api.List[api.Pipeline], error) {
	d, result := s.read(ctx), api.List[api.Pipeline]{Items: []api.Pipeline{}}
	filter := models.PipelineFilter{Project: f.Project, Label: f.Label, Limit: cmp.Or(f.Limit, defaultPageSize)}
	filter.AfterProject, filter.AfterName, _ = strings.Cut(f.Cursor, "/")
	rows, err := s.visible(ctx).Pipelines(filter)
	if err != nil {
		return result, err
	}
	for i := range rows {
		p, err := d.describePipeline(&rows[i])
		if err != nil {
			return result, err
		}
		if result.Items = append(result.Items, *p); i == filter.Limit-1 {
			result.Next = p.Project + "/" + p.Name
		}
	}
	return result, nil
}

// Pipeline finds a pipeline.
func (s *Service) Pipeline(ctx context.Context, project, name string) (*api.Pipeline, error) {
	d := s.read(ctx)
	row, err := d.pipeline(project, name)
	if err != nil {
		return nil, err
	}
	return d.describePipeline(row)
}

func (d desk) describePipeline(row *models.Pipeline) (*api.Pipeline, error) {
	def, err := d.definition(cmp.Or(row.VersionID, row.DraftID))
	if err != nil {
		return nil, err
	}
	p := &api.Pipeline{
		Project: row.Project, Name: row.Name, Description: def.Description, Labels: def.Labels, File: def.File,
		Version: row.Version, Draft: row.DraftID != 0, Revision: row.Revision, Online: row.Online,
	}
	if row.RolledBack {
		p.Warnings = append(p.Warnings, "it was rolled back, and keeps that version's files until its folder is next applied")
	}
	clock, settings, err := d.clockOf(row.Project, def)
	if api.Refused(err) {
		p.Warnings = append(p.Warnings, err.Error())
		return p, nil
	} else if err != nil {
		return nil, err
	}
	if p.Cron, p.Timezone = clock.Spec.Cron, clock.Zone.String(); clock.Schedule != nil {
		if next, ok := clock.Schedule.Next(d.now); !ok {
			p.Warnings = append(p.Warnings, "its schedule has no more ticks")
		} else if row.Online {
			p.NextFire = &next.Time
		}
	}
	for _, wanted := range def.OnUpdate {
		if known, err := d.matching(row, wanted); len(known) == 0 && err == nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("on_update names %s, which nothing is known to write yet", spelling(wanted)))
		}
	}
	if last, ok := settings.Calendars[clock.Calendar].Horizon(); ok && last.Sub(calendar.DateOf(d.now)) < calendarNotice {
		p.Warnings = append(p.Warnings, fmt.Sprintf("calendar %q names no day after %s; add the next ones", clock.Calendar, last))
	}
	return p, err
}

// changePipeline applies a change to a pipeline's row, unless the caller's revision is stale.
func (s *Service) changePipeline(ctx context.Context, project, name, ifMatch string, change func(desk, *models.Pipeline) error) (*api.Pipeline, error) {
	var changed *models.Pipeline
	err := s.write(ctx, func(d desk) (err error) {
		if changed, err = d.pipeline(project, name); err != nil {
			return err
		}
		if err := checkETag(ifMatch, "pipeline "+name, changed.Revision); err != nil {
			return err
		}
		if err := change(d, changed); err != nil {
			return err
		}
		return models.Put(d.tx, changed)
	})
	if err != nil || changed.Deleted {
		return nil, err
	}
	return s.read(ctx).describePipeline(changed)
}

// DeletePipeline removes a pipeline that no other needs. Its runs stay, and those under way finish.
func (s *Service) DeletePipeline(ctx context.Context, project, name, ifMatch string) error {
	_, err := s.changePipeline(ctx, project, name, ifMatch, func(d desk, row *models.Pipeline) error {
		if err := d.checkLinks(row, nil); api.Refused(err) {
			return api.Conflict("pipeline %q is still needed: %v", name, err)
		} else if err != nil {
			return err
		}
		d.retire(row)
		if err := d.followVersion(row, nil); err != nil {
			return err
		}
		if err := d.noteChange(CallerOf(ctx), project); err != nil {
			return err
		}
		return d.revise(project)
	})
	return err
}

// checkLinks reports what would break if a pipeline were replaced, or with nil, removed.
func (d desk) checkLinks(row *models.Pipeline, replacement *pipeline.Pipeline) error {
	projects, err := d.published(func(other *models.Pipeline) bool { return other.ID != row.ID })
	if err != nil {
		return err
	}
	if projects[row.Project] = append([]*pipeline.Pipeline{}, projects[row.Project]...); replacement != nil {
		projects[row.Project] = append(projects[row.Project], replacement)
	}
	if err := pipeline.CheckLinks(projects, row.Project); err != nil {
		return api.Invalid("%v", err)
	}
	return nil
}

// revise counts a change to one pipeline as a change to its project.
func (d desk) revise(project string) error {
	row, err := d.project(project)
	if err != nil {
		return err
	}
	row.Revision++
	d.stir(projectTopic(project))
	return models.Put(d.tx, row)
}
