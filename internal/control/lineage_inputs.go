package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

func datasetTopic(d lineage.Dataset) string { return "dataset/" + d.String() }

// laggard is a producer that had not finished for a run's date.
type laggard struct {
	lineage.Edge
	state string
}

// laggards lists the producers of a task's inputs that had not finished by some time.
func (l ledger) laggards(task string, inputs []lineage.Dataset, by models.Instant) (late []laggard, err error) {
	s, me := l.survey(l.run.Date, l.run.Date), l.job(task)
	s.reader = l.run.Project
	waits := waitsAbove(l.def.Pipeline, task)
	for _, e := range s.producers(l.tx.Atlas(false).Edges, inputs...) {
		// What the task itself and those below it write is from an earlier run.
		if e.Job.Path() == me.Path() {
			if e.Job == me || l.def.Task(e.Job.Task) == nil || l.def.Ancestors(task)[e.Job.Task] || l.def.Descendants(task)[e.Job.Task] || l.def.LeftOut(l.run.Launch)[e.Job.Task] {
				continue
			} else if s.runs[l.run.PipelineID] == nil {
				s.pin(l.run)
			}
		}
		if slices.ContainsFunc(waits, func(w pipeline.WaitFor) bool { return looksBack(me, w, e.Job) }) {
			continue // it means to read an earlier date
		}
		if state := s.lag(e.Job, by); state != "" && !s.follows(e.Job, me) {
			late = append(late, laggard{e, state})
		}
	}
	return late, s.err
}

// lag says how a job stood at some time, unless it had finished or has nothing to do on the date.
func (s *survey) lag(job lineage.Job, by models.Instant) string {
	if run := s.runOf(job, s.first); run != nil {
		if row := s.task(run, job.Task); !row.State.Ended() || row.Ended > by {
			return "under way"
		} else if !passed(row.State) {
			return string(row.State)
		}
		return ""
	}
	if ticks, scheduled := s.ticks(job, s.first); scheduled && len(ticks) == 0 || s.wrote(job, s.first) != nil {
		return ""
	}
	return "no run"
}

// follows reports whether a producer itself waits for the reader, which must then be reading earlier output.
func (s *survey) follows(producer, reader lineage.Job) bool {
	p := s.pipelines(producer)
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
	atlas := s.tx.Atlas(false)
	edges, err := atlas.TableEdgesOf([]lineage.Job{producer})
	s.note(err)
	for _, input := range inputsOf(edges) {
		// Through what it writes itself, any reader that updates the table would seem to be upstream.
		if !slices.ContainsFunc(edges, func(e lineage.Edge) bool { return e.To.Dataset == input }) {
			g, err := lineage.Walk(atlas.Edges, lineage.Node{Dataset: input}, lineage.Upstream, 0)
			if s.note(err); slices.Contains(g.Jobs(), reader) {
				return true
			}
		}
	}
	return false
}

// earlyReads warns of what an attempt read before that date's producer had finished.
func (l ledger) earlyReads(a *models.Attempt, inputs []lineage.Dataset) (warnings []string, err error) {
	if t := l.def.Task(a.Task); t == nil || l.mode(t) != workflows.OnWorker { // a poll is meant to look early
		return nil, nil
	}
	late, err := l.laggards(a.Task, inputs, a.Started)
	for _, p := range late {
		warnings = append(warnings, fmt.Sprintf("it read %s before %s had finished for %s (%s)", p.To.Label(), p.Job.Phrase(), l.run.Date, p.state))
	}
	return warnings, err
}

func (l ledger) awaitsInputs(t *pipeline.Task) bool {
	return t.WaitForInputs && !l.run.Trial && !l.run.Launch.IgnoreWaits
}

func (b *books) CheckInputs(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	inputs := make([][]lineage.Dataset, len(refs))
	for i, ref := range refs {
		var err error
		if inputs[i], err = b.s.read(ctx).awaitedInputs(models.TaskKey{RunID: ref.Run, Task: ref.Task}); err != nil {
			return nil, b.failed(ctx, ref.Run, err)
		}
	}
	return b.each(ctx, refs, func(i int, e entry) (api.Status, error) {
		ready, err := e.checkInputs(inputs[i])
		if !ready || err != nil {
			return api.Status{State: pipeline.Pending}, err
		}
		if e.row.State == pipeline.Waiting {
			e.row.State, e.row.WaitingFor = pipeline.Pending, ""
			if err := e.save(); err != nil {
				return api.Status{}, err
			}
		}
		return api.Status{State: pipeline.Running}, e.tx.DeleteWaiter(e.row.Key())
	})
}

// checkInputs reports whether the producers of a task's inputs have finished, and otherwise has it wait for them.
func (e entry) checkInputs(inputs []lineage.Dataset) (bool, error) {
	if e.row.State.Ended() || e.row.Open {
		return true, nil
	}
	late, err := e.laggards(e.task.Name, inputs, e.instant())
	if err != nil || len(late) == 0 {
		return true, err
	}
	s := e.survey("", "")
	var reasons, topics []string
	for _, p := range late {
		reasons = append(reasons, fmt.Sprintf("%s from %s (%s)", p.To.Label(), p.Job.Phrase(), p.state))
		if topics = append(topics, datasetTopic(p.To.Dataset)); s.row(p.Job) != nil {
			id := s.row(p.Job).ID
			topics = append(topics, pipelineTopic(id), taskTopic(id, p.Job.Task), projectTopic(p.Job.Project))
		}
	}
	if err := cmp.Or(s.err, e.waitOn(e.row.Key(), topics...)); err != nil {
		return false, err
	}
	e.row.Judged = true
	return false, e.wait(fmt.Sprintf("its inputs for %s: %s", e.run.Date, abridge(reasons)))
}

// awaitedInputs gives the inputs of a task that waits for them. It reads the task's files, so it is not for a write.
func (d desk) awaitedInputs(key models.TaskKey) ([]lineage.Dataset, error) {
	e, err := d.entryOf(api.Ref{Run: key.RunID, Task: key.Task})
	if err != nil || key.Item > 0 || !e.awaitsInputs(e.task) || e.row.Open {
		return nil, err
	}
	return e.knownInputs()
}

// knownInputs are those that the task's definition shows or, where that cannot be read, that it read last time.
func (e entry) knownInputs() ([]lineage.Dataset, error) {
	settings, err := e.settings()
	if err != nil {
		return nil, err
	}
	tree, err := e.resources(e.def)
	if err != nil {
		return nil, err
	}
	record := e.foresee(foresight{e.def.Pipeline, settings, tree, e.def.version.Root}, e.task, e.inputs(settings), &err)
	if inputs := record.Datasets(lineage.Read); err != nil || len(inputs) > 0 && len(record.Gaps) == 0 && e.task.Foreach == nil {
		return inputs, err
	}
	edges, err := e.tx.Atlas(false).TableEdgesOf([]lineage.Job{record.Job})
	return append(record.Datasets(lineage.Read), inputsOf(edges)...), err
}

// reviewInputs wakes a task whose inputs have come.
func (e entry) reviewInputs(inputs []lineage.Dataset) error {
	e.announce()
	if ready, err := e.checkInputs(inputs); !ready || err != nil {
		return err
	}
	return e.owe(e.row.Key())
}
