package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

func datasetTopic(d lineage.Dataset) string { return "dataset/" + d.String() }

// lateProducer is a producer that had not finished for a run's date.
type lateProducer struct {
	lineage.Edge
	state string
}

// lateProducers lists the producers of a task's inputs that had not finished by some time.
func (s *Service) lateProducers(r runs.Run, task string, inputs []lineage.Dataset, by models.Instant) (late []lateProducer, err error) {
	sv, me := s.NewSurvey(r.Tx, r.Row.Date, r.Row.Date), s.JobOf(r, task)
	sv.reader = r.Row.Project
	waits := WaitsAbove(r.Def.Pipeline, task)
	for _, e := range sv.Producers(r.Tx.Rows.Lineage(models.Production).Edges, inputs...) {
		// What the task itself and those below it write is from an earlier run.
		if e.Job.Path() == me.Path() {
			if e.Job == me || r.Def.Task(e.Job.Task) == nil || r.Def.Ancestors(task)[e.Job.Task] || r.Def.Descendants(task)[e.Job.Task] ||
				r.Def.LeftOut(r.Row.Launch)[e.Job.Task] {
				continue
			} else if sv.RunsByPipeline[r.Row.PipelineID] == nil {
				sv.pin(r.Row)
			}
		}
		if slices.ContainsFunc(waits, func(w pipeline.WaitFor) bool { return LooksBack(me, w, e.Job) }) {
			continue // it means to read an earlier date
		}
		if state := sv.lag(e.Job, by); state != "" && !sv.follows(e.Job, me) {
			late = append(late, lateProducer{e, state})
		}
	}
	return late, sv.Err
}

// lag says how a job stood at some time, unless it had finished or has nothing to do on the date.
func (sv *Survey) lag(job lineage.Job, by models.Instant) string {
	if run := sv.RunOf(job, sv.first); run != nil {
		if row := sv.Task(run, job.Task); !row.State.Ended() || row.Ended > by {
			return "under way"
		} else if !Passed(row.State) {
			return string(row.State)
		}
		return ""
	}
	if ticks, scheduled := sv.Ticks(job, sv.first); scheduled && len(ticks) == 0 || sv.Wrote(job, sv.first) != nil {
		return ""
	}
	return "no run"
}

// follows reports whether a producer itself waits for the reader, which must then be reading earlier output.
func (sv *Survey) follows(producer, reader lineage.Job) bool {
	p := sv.Pipelines(producer)
	if p == nil || p.Task(producer.Task) == nil {
		return false
	}
	above := p.Ancestors(producer.Task)
	if slices.ContainsFunc(p.Links(), func(link pipeline.Link) bool {
		target := lineage.Target(producer, link)
		return above[link.Task] && link.SameDate && target.Path() == reader.Path() && cmp.Or(target.Task, reader.Task) == reader.Task
	}) {
		return true
	}
	if !p.Task(producer.Task).WaitForInputs && len(p.OnUpdate) == 0 {
		return false
	}
	atlas := sv.Tx.Rows.Lineage(models.Production)
	edges, err := atlas.TableEdgesOf([]lineage.Job{producer})
	sv.Check(err)
	for _, input := range inputsOf(edges) {
		// Through what it writes itself, any reader that updates the table would seem to be upstream.
		if !slices.ContainsFunc(edges, func(e lineage.Edge) bool { return e.To.Dataset == input }) {
			g, err := lineage.Walk(atlas.Edges, lineage.Node{Dataset: input}, lineage.Upstream, 0)
			sv.Check(err)
			if slices.Contains(g.Jobs(), reader) {
				return true
			}
		}
	}
	return false
}

// earlyReads warns of what an attempt read before that date's producer had finished.
func (s *Service) earlyReads(r runs.Run, a *models.Attempt, inputs []lineage.Dataset) (warnings []string, err error) {
	if t := r.Def.Task(a.Task); t == nil || s.runs.Mode(t) != workflows.OnWorker { // a poll is meant to look early
		return nil, nil
	}
	late, err := s.lateProducers(r, a.Task, inputs, a.Started)
	for _, p := range late {
		warnings = append(
			warnings,
			fmt.Sprintf("it read %s before %s had finished for %s (%s)", p.To.Label(), p.Job.Phrase(), r.Row.Date, p.state),
		)
	}
	return warnings, err
}

// MissingInputs describes the inputs whose producers have not finished, and names the topics that will tell when they do.
func (s *Service) MissingInputs(t runs.Task, inputs []lineage.Dataset) (missing, topics []string, err error) {
	late, err := s.lateProducers(t.Run, t.Def.Name, inputs, t.Tx.Instant())
	if err != nil {
		return nil, nil, err
	}
	sv := s.NewSurvey(t.Tx, "", "")
	for _, p := range late {
		missing = append(missing, fmt.Sprintf("%s from %s (%s)", p.To.Label(), p.Job.Phrase(), p.state))
		topics = append(topics, datasetTopic(p.To.Dataset))
		if row := sv.Row(p.Job); row != nil {
			topics = append(topics, runs.PipelineTopic(row.ID), runs.TaskTopic(row.ID, p.Job.Task), runs.ProjectTopic(p.Job.Project))
		}
	}
	return missing, topics, sv.Err
}

// AwaitedInputs gives the inputs of a task that waits for them. It reads the task's files, so it is not for a write.
func (s *Service) AwaitedInputs(tx txn.Tx, key models.TaskKey) ([]lineage.Dataset, error) {
	t, err := s.runs.FindTask(tx, api.Ref{Run: key.RunID, Task: key.Task})
	if err != nil || key.Item > 0 || !t.Run.AwaitsInputs(t.Def) || t.Row.Open {
		return nil, err
	}
	return s.knownInputs(t)
}

// knownInputs are those that the task's definition shows or, where that cannot be read, that it read last time.
func (s *Service) knownInputs(t runs.Task) ([]lineage.Dataset, error) {
	settings, err := t.Run.Settings()
	if err != nil {
		return nil, err
	}
	tree, err := s.projects.Files(t.Run.Def)
	if err != nil {
		return nil, err
	}
	record := s.staticLineage(
		t.Tx,
		StaticPipeline{t.Run.Def.Pipeline, settings, tree, t.Run.Def.Version.Root},
		t.Def,
		t.Inputs(settings),
		&err,
	)
	if inputs := record.Datasets(lineage.Read); err != nil || len(inputs) > 0 && len(record.Gaps) == 0 && t.Def.Foreach == nil {
		return inputs, err
	}
	edges, err := t.Tx.Rows.Lineage(models.Production).TableEdgesOf([]lineage.Job{record.Job})
	return append(record.Datasets(lineage.Read), inputsOf(edges)...), err
}
