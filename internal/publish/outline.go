package publish

import (
	"context"
	"encoding/json"
	"path"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Outline gives the parameters and the tasks of a version, or of the Draft.
func (s *Service) Outline(ctx context.Context, project, name string, number int) (api.Outline, error) {
	tx := s.db.Read(ctx)
	def, err := s.projects.StoredVersion(tx, project, name, number)
	if err != nil {
		return api.Outline{}, err
	}
	outline := outlineOf(def.Pipeline)
	if clock, _, err := s.projects.Clock(tx, project, def); err == nil { // a backfill says what is wrong with the schedule
		outline.Scheduled = clock.Spec.ForBackfill()
		outline.Scheduled.Params = outline.Scheduled.Params.Shown()
	}
	return outline, nil
}

// OutlineOfRun is Outline for the version that a run executes, even if its pipeline or its draft is gone.
func (s *Service) OutlineOfRun(ctx context.Context, id string) (api.Outline, error) {
	tx := s.db.Read(ctx)
	run, err := tx.Rows.Run(id)
	if err != nil {
		return api.Outline{}, err
	}
	def, err := s.projects.Definition(tx, run.VersionID)
	if err != nil {
		return api.Outline{}, err
	}
	return outlineOf(def.Pipeline), nil
}

func outlineOf(def *pipeline.Pipeline) (outline api.Outline) {
	for _, t := range def.Tasks {
		task := api.OutlineTask{
			Name: t.Name, Type: t.Kind, Needs: t.Needs, Inferred: t.Inferred, InferredFor: t.InferredFor, Uses: t.Uses,
			OutputsOf: def.Refs.Outputs[t.Name], Breakpoint: t.Breakpoint,
		}
		// Options of another shape, such as a bare script, name neither.
		var script struct{ Connection, File string }
		if json.Unmarshal(t.Options, &script) == nil {
			task.Connection = script.Connection
			if script.File != "" {
				task.File = path.Join(path.Dir(def.File), script.File)
			}
		}
		if t.Approval != nil {
			task.Approvers = t.Approval.Approvers
		}
		outline.Tasks = append(outline.Tasks, task)
	}
	for _, name := range derive.Keys(def.DeclaredParams()) {
		outline.Params = append(outline.Params, describeParam(def, name))
	}
	return outline
}

// describeParam gives a parameter one default only if every task that has it would take that one.
func describeParam(p *pipeline.Pipeline, name string) api.Parameter {
	param := api.Parameter{Name: name, Description: p.ParamDocs[name], ParamType: p.ParamTypes[name], FixedBy: p.FixedParams[name]}
	defaults, distinct := map[string]string{}, map[string]bool{}
	add := func(task string, params pipeline.Values) {
		value, declared := params[name]
		switch {
		case !declared:
		case value.IsNull():
			param.Required = true
		default:
			defaults[task], distinct[value.String()] = value.String(), true
		}
	}
	add("", p.Params)
	for _, t := range p.Tasks {
		add(t.Name, t.Params)
	}
	if len(distinct) > 1 || param.Required {
		param.Defaults = defaults
	} else {
		param.Default = derive.Keys(distinct)[0]
	}
	return param
}

// Objects names what a project defines or is granted, and its files.
func (s *Service) Objects(ctx context.Context, project string) (api.Objects, error) {
	tx := s.db.Read(ctx)
	row, err := s.projects.FindProject(tx, project)
	if err != nil {
		return api.Objects{}, err
	}
	manifest, err := s.o.Blobs.Manifest(row.Tree)
	if err != nil {
		return api.Objects{}, err
	}
	settings, err := s.projects.Settings(tx, project)
	return api.Objects{
		Templates:    pipeline.TemplateArguments(s.o.Blobs.Tree(manifest), row.Profile),
		Connections:  derive.Keys(settings.Connections),
		Environments: derive.Keys(settings.Environments),
		AlertGroups:  derive.Keys(settings.AlertGroups),
		Pools:        derive.Keys(settings.Pools),
		Schedules:    derive.Keys(settings.Schedules),
		Repositories: derive.Keys(settings.Repositories),
		Calendars:    settings.Calendars,
		Files:        derive.Keys(manifest),
	}, err
}

// TryTicks gives the next ticks of a schedule that is not saved yet.
func (s *Service) TryTicks(ctx context.Context, project string, q api.DraftSchedule) (api.Ticks, error) {
	const count = 5
	tx := s.db.Read(ctx)
	settings, err := s.projects.Settings(tx, project)
	if err != nil {
		return api.Ticks{}, err
	}
	crons := derive.Each(strings.Split(q.Cron, ";"), strings.TrimSpace)
	schedule := pipeline.Schedule{Name: q.Schedule, Cron: crons, Timezone: q.Timezone, Calendar: q.Calendar, DayStart: q.DayStart}
	for date, text := range map[*calendar.Date]string{&schedule.From: q.From, &schedule.Until: q.Until} {
		if err := date.UnmarshalText([]byte(text)); err != nil {
			return api.Ticks{}, api.Invalid("%v", err)
		}
	}
	clock, err := (&pipeline.Pipeline{Timezone: q.PipelineTimezone, Schedule: &schedule}).Clock(settings)
	if err != nil {
		return api.Ticks{}, api.Invalid("%v", err)
	}
	return api.Ticks{Items: clock.Schedule.Preview(tx.Now, count), Notes: clock.Spec.Cron.Notes()}, nil
}
