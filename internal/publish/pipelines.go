package publish

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// calendarNotice is how many days before a calendar runs out a pipeline warns of it.
const calendarNotice = 30

// Pipelines lists pipelines by project and name.
func (s *Service) Pipelines(ctx context.Context, f api.PipelineFilter) (api.List[api.Pipeline], error) {
	tx, result := s.db.Read(ctx), api.List[api.Pipeline]{Items: []api.Pipeline{}}
	filter := models.PipelineFilter{Project: f.Project, Label: f.Label, Limit: cmp.Or(f.Limit, txn.DefaultPageSize)}
	filter.AfterProject, filter.AfterName, _ = strings.Cut(f.Cursor, "/")
	rows, err := auth.Visible(ctx, s.db).Pipelines(filter)
	if err != nil {
		return result, err
	}
	for i := range rows {
		p, err := s.describePipeline(tx, &rows[i])
		if err != nil {
			return result, err
		}
		result.Items = append(result.Items, *p)
		if i == filter.Limit-1 {
			result.Next = p.Project + "/" + p.Name
		}
	}
	return result, nil
}

// Pipeline finds a pipeline.
func (s *Service) Pipeline(ctx context.Context, project, name string) (*api.Pipeline, error) {
	tx := s.db.Read(ctx)
	row, err := s.projects.FindPipeline(tx, project, name)
	if err != nil {
		return nil, err
	}
	return s.describePipeline(tx, row)
}

func (s *Service) describePipeline(tx txn.Tx, row *models.Pipeline) (*api.Pipeline, error) {
	def, err := s.projects.Definition(tx, cmp.Or(row.VersionID, row.DraftID))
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
	clock, settings, err := s.projects.Clock(tx, row.Project, def)
	if api.Refused(err) {
		p.Warnings = append(p.Warnings, err.Error())
		return p, nil
	} else if err != nil {
		return nil, err
	}
	p.Cron, p.Timezone = clock.Spec.Cron, clock.Zone.String()
	if clock.Schedule != nil {
		if next, ok := clock.Schedule.Next(tx.Now); !ok {
			p.Warnings = append(p.Warnings, "its schedule has no more ticks")
		} else if row.Online {
			p.NextFire = &next.Time
		}
	}
	for _, wanted := range def.OnUpdate {
		if known, err := s.catalog.Matching(tx, row, wanted); len(known) == 0 && err == nil {
			p.Warnings = append(p.Warnings, fmt.Sprintf("on_update names %s, which nothing is known to write yet", catalog.Spelling(wanted)))
		}
	}
	if last, ok := settings.Calendars[clock.Calendar].Horizon(); ok && last.Sub(calendar.DateOf(tx.Now)) < calendarNotice {
		p.Warnings = append(p.Warnings, fmt.Sprintf("calendar %q names no day after %s; add the next ones", clock.Calendar, last))
	}
	return p, err
}

// changePipeline applies a change to a pipeline's row, unless the caller's revision is stale.
func (s *Service) changePipeline(
	ctx context.Context,
	project, name, ifMatch string,
	change func(txn.Tx, *models.Pipeline) error,
) (*api.Pipeline, error) {
	var changed *models.Pipeline
	err := s.db.Write(ctx, func(tx txn.Tx) (err error) {
		if changed, err = s.projects.FindPipeline(tx, project, name); err != nil {
			return err
		}
		if err := txn.CheckETag(ifMatch, "pipeline "+name, changed.Revision); err != nil {
			return err
		}
		if err := change(tx, changed); err != nil {
			return err
		}
		return models.Put(tx.Rows, changed)
	})
	if err != nil || changed.Deleted {
		return nil, err
	}
	return s.describePipeline(s.db.Read(ctx), changed)
}

// DeletePipeline removes a pipeline that no other needs. Its runs stay, and those under way finish.
func (s *Service) DeletePipeline(ctx context.Context, project, name, ifMatch string) error {
	_, err := s.changePipeline(ctx, project, name, ifMatch, func(tx txn.Tx, row *models.Pipeline) error {
		if err := s.checkLinks(tx, row, nil); api.Refused(err) {
			return api.Conflict("pipeline %q is still needed: %v", name, err)
		} else if err != nil {
			return err
		}
		s.markDeleted(tx, row)
		if err := s.catalog.UpdateForVersion(tx, row, nil); err != nil {
			return err
		}
		if err := s.projects.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
			return err
		}
		return s.revise(tx, project)
	})
	return err
}

// checkLinks reports what would break if a pipeline were replaced, or with nil, removed.
func (s *Service) checkLinks(tx txn.Tx, row *models.Pipeline, replacement *pipeline.Pipeline) error {
	projects, err := s.projects.Published(tx, func(other *models.Pipeline) bool { return other.ID != row.ID })
	if err != nil {
		return err
	}
	projects[row.Project] = append([]*pipeline.Pipeline{}, projects[row.Project]...)
	if replacement != nil {
		projects[row.Project] = append(projects[row.Project], replacement)
	}
	if err := pipeline.CheckLinks(projects, row.Project); err != nil {
		return api.Invalid("%v", err)
	}
	return nil
}

// revise counts a change to one pipeline as a change to its project.
func (s *Service) revise(tx txn.Tx, project string) error {
	row, err := s.projects.FindProject(tx, project)
	if err != nil {
		return err
	}
	row.Revision++
	s.runs.TopicChanged(tx, runs.ProjectTopic(project))
	return models.Put(tx.Rows, row)
}

// SetOnline lets a pipeline's schedule fire, or stops it. The ticks that pass
// while it is offline are recorded, and never run by themselves.
func (s *Service) SetOnline(ctx context.Context, project, name, ifMatch string, online bool) (*api.Pipeline, error) {
	return s.changePipeline(ctx, project, name, ifMatch, func(tx txn.Tx, row *models.Pipeline) error {
		if row.Online == online {
			return nil
		}
		if online {
			t, err := s.schedules.Timetable(tx, row)
			if err != nil {
				return err
			}
			if row.Ticked > 0 && t.Clock.Schedule != nil {
				if _, err := t.SkipTicks(tx.Now, 0, "the pipeline was offline", false); err != nil {
					return err
				}
			}
			row.Ticked = max(row.Ticked, tx.Instant())
		}
		row.Online = online
		row.Revision++
		s.schedules.WakeAfterCommit(tx, row)
		return nil
	})
}
