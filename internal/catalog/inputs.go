package catalog

import (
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

// datasetTopic is the topic on which a task waits for a write of a dataset.
func datasetTopic(dataset lineage.Dataset) string { return "dataset/" + dataset.String() }

// lateProducer is a job that writes an input, and had not finished for a run's date.
type lateProducer struct {
	job   lineage.Job
	input lineage.Node
	// progress is for messages, such as "under way" or "no run".
	progress string
}

// lateProducers lists the producers of a task's inputs that had not finished by some time.
func (s *Service) lateProducers(r runs.Run, task string, inputs []lineage.Dataset, by models.Instant) ([]lateProducer, error) {
	lookup := s.NewJobLookup(r.Tx, r.Row.Date, r.Row.Date)
	lookup.readingProject = r.Row.Project
	reader := jobOf(r, task)
	waits := WaitsAbove(r.Def.Pipeline, task)
	var late []lateProducer
	for _, edge := range lookup.presentProducers(inputs...) {
		producer := edge.Job
		if producer.Path() == reader.Path() {
			if !runsBeside(r, task, producer.Task) {
				continue
			}
			lookup.pinRun(r.Row)
		}
		if slices.ContainsFunc(waits, func(wait pipeline.WaitFor) bool { return LooksBack(reader, wait, producer) }) {
			continue // the task means to read an earlier date
		}
		progress, finished := lookup.progressAt(producer, r.Row.Date, by)
		if finished {
			continue
		}
		circular, err := lookup.waitsFor(producer, reader)
		if err != nil {
			return nil, err
		}
		if !circular {
			late = append(late, lateProducer{job: producer, input: edge.To, progress: progress})
		}
	}
	return late, lookup.Err()
}

// runsBeside reports whether a run has another task that no needs order before or after a task.
// A task above it has finished. What the task itself and those below it write is from an earlier run.
func runsBeside(r runs.Run, task, other string) bool {
	if other == task || r.Def.Task(other) == nil {
		return false
	}
	return !r.Def.Ancestors(task)[other] && !r.Def.Descendants(task)[other] && !r.Def.LeftOut(r.Row.Launch)[other]
}

// progressAt reports whether a job had finished for a date by some time, or has nothing to do on it. If not, it says how the job stood.
func (l *JobLookup) progressAt(job lineage.Job, date string, by models.Instant) (progress string, finished bool) {
	run := l.RunOf(job, date)
	if run == nil {
		ticks, scheduled := l.Ticks(job, date)
		notDue := scheduled && len(ticks) == 0
		return "no run", notDue || l.HasWritten(job, date)
	}
	task := l.TaskState(run, job.Task)
	if !task.State.Ended() || task.Ended > by {
		return "under way", false
	}
	return string(task.State), Passed(task.State)
}

// waitsFor reports whether a producer itself waits for the reader, which must then be reading earlier output.
func (l *JobLookup) waitsFor(producer, reader lineage.Job) (bool, error) {
	task := l.TaskDef(producer)
	if task == nil {
		return false, nil
	}
	def := l.Pipeline(producer)
	above := def.Ancestors(producer.Task)
	for _, link := range def.Links() {
		target := lineage.Target(producer, link)
		coversReader := target.Path() == reader.Path() && (target.Task == "" || target.Task == reader.Task)
		if above[link.Task] && link.SameDate && coversReader {
			return true, nil
		}
	}
	if !task.WaitForInputs && len(def.OnUpdate) == 0 {
		return false, nil
	}
	return isUpstream(l.tx.Rows.Lineage(models.Production), reader, producer)
}

// isUpstream reports whether a job lies upstream of another job's inputs.
func isUpstream(graph models.Lineage, job, other lineage.Job) (bool, error) {
	edges, err := graph.TableEdgesOf([]lineage.Job{other})
	if err != nil {
		return false, fmt.Errorf("read the edges of %s: %w", other, err)
	}
	outputs := outputsOf(edges)
	for _, input := range inputsOf(edges) {
		// Through a table that the other job updates, every job that also updates it would seem to be upstream.
		if slices.Contains(outputs, input) {
			continue
		}
		upstream, err := lineage.Walk(graph.Edges, lineage.Node{Dataset: input}, lineage.Upstream, 0)
		if err != nil {
			return false, fmt.Errorf("walk upstream from %s: %w", input, err)
		}
		if slices.Contains(upstream.Jobs(), job) {
			return true, nil
		}
	}
	return false, nil
}

// earlyReads warns of what an attempt read before that date's producer had finished.
func (s *Service) earlyReads(r runs.Run, attempt *models.Attempt, inputs []lineage.Dataset) ([]string, error) {
	task := r.Def.Task(attempt.Task)
	if task == nil || s.runs.Mode(task) != workflows.OnWorker { // a poll is meant to look early
		return nil, nil
	}
	late, err := s.lateProducers(r, attempt.Task, inputs, attempt.Started)
	if err != nil {
		return nil, err
	}
	var warnings []string
	for _, p := range late {
		warning := fmt.Sprintf("it read %s before %s had finished for %s (%s)", p.input.Label(), p.job.Phrase(), r.Row.Date, p.progress)
		warnings = append(warnings, warning)
	}
	return warnings, nil
}

// MissingInputs describes the inputs whose producers have not finished, and names the topics that will tell when they do.
func (s *Service) MissingInputs(t runs.Task, inputs []lineage.Dataset) (missing, topics []string, err error) {
	late, err := s.lateProducers(t.Run, t.Def.Name, inputs, t.Tx.Instant())
	if err != nil {
		return nil, nil, err
	}
	lookup := s.NewJobLookup(t.Tx, "", "")
	for _, p := range late {
		missing = append(missing, fmt.Sprintf("%s from %s (%s)", p.input.Label(), p.job.Phrase(), p.progress))
		topics = append(topics, datasetTopic(p.input.Dataset))
		if row := lookup.PipelineRow(p.job); row != nil {
			topics = append(topics, runs.PipelineTopic(row.ID), runs.TaskTopic(row.ID, p.job.Task), runs.ProjectTopic(p.job.Project))
		}
	}
	return missing, topics, lookup.Err()
}

// AwaitedInputs gives the inputs of a task that waits for them. It reads the task's files, so it is not for a write.
func (s *Service) AwaitedInputs(tx txn.Tx, key models.TaskKey) ([]lineage.Dataset, error) {
	t, err := s.runs.FindTask(tx, api.Ref{Run: key.RunID, Task: key.Task})
	if err != nil || key.Item > 0 || !t.Run.AwaitsInputs(t.Def) || t.Row.Open {
		return nil, err
	}
	return s.knownInputs(t)
}

// knownInputs are those that the task's definition shows. Where that is not the whole story, it adds those that the task read last time.
func (s *Service) knownInputs(t runs.Task) ([]lineage.Dataset, error) {
	static, err := s.StaticPipelineOf(t.Tx, t.Run.Row.Project, t.Run.Def)
	if err != nil {
		return nil, err
	}
	evidence, err := s.StaticEvidence(t.Tx, static, t.Def, t.Inputs(static.Settings))
	if err != nil {
		return nil, err
	}
	job := jobOf(t.Run, t.Def.Name)
	record, err := Trace(t.Tx, models.Production, job, evidence)
	if err != nil {
		return nil, err
	}
	inputs := record.Datasets(lineage.Read)
	if len(inputs) > 0 && len(record.Gaps) == 0 && t.Def.Foreach == nil {
		return inputs, nil
	}
	edges, err := t.Tx.Rows.Lineage(models.Production).TableEdgesOf([]lineage.Job{job})
	if err != nil {
		return nil, fmt.Errorf("read the edges of %s: %w", job, err)
	}
	return append(inputs, inputsOf(edges)...), nil
}
