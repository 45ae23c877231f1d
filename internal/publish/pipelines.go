package publish

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/calendar"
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
	if row.DraftID != 0 {
		draft, err := s.projects.Definition(tx, row.DraftID)
		if err != nil {
			return nil, err
		}
		saved := draft.Version.Created.Time()
		p.DraftBy, p.DraftAt, p.DraftBase = draft.Version.Author, &saved, row.DraftBase
	}
	if row.DraftProblem != "" {
		p.Warnings = append(p.Warnings, "its draft no longer fits the project: "+row.DraftProblem)
	}
	for _, dataset := range def.OnUpdate {
		p.OnUpdate = append(p.OnUpdate, string(cmp.Or(dataset.Table, dataset.URI)))
	}
	if row.RolledBack {
		p.Warnings = append(p.Warnings, "it was rolled back, and keeps that version's files until its folder is next applied")
	}
	clock, settings, err := s.projects.Clock(tx, row.Project, def)
	if api.Refused(err) {
		p.Warnings = append(p.Warnings, err.Error())
		return p, nil
	}
	if err != nil {
		return nil, err
	}
	p.Cron, p.Timezone = clock.Spec.Cron.String(), clock.Zone.String()
	if clock.Schedule != nil {
		next, ok := clock.Schedule.Next(tx.Now)
		if !ok {
			p.Warnings = append(p.Warnings, "its schedule has no more ticks")
		} else if row.Online {
			p.NextFire = &next.Time
		}
	}
	unknown, err := s.catalog.UnknownTriggers(tx, row, def.Pipeline)
	if err != nil {
		return nil, err
	}
	for _, name := range unknown {
		p.Warnings = append(p.Warnings, fmt.Sprintf("on_update names %s, which nothing is known to write yet", name))
	}
	last, ends := settings.Calendars[clock.Calendar].Horizon()
	if ends && last.Sub(calendar.DateOf(tx.Now)) < calendarNotice {
		p.Warnings = append(p.Warnings, fmt.Sprintf("calendar %q names no day after %s; add the next ones", clock.Calendar, last))
	}
	return p, nil
}
