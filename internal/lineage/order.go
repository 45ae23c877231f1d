package lineage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Pipelines finds the published version of a job's pipeline, or nil.
type Pipelines func(Job) *pipeline.Pipeline

// Task finds a job's task, or nil.
func (p Pipelines) Task(job Job) *pipeline.Task {
	if def := p(job); def != nil {
		return def.Task(job.Task)
	}
	return nil
}

// Target names what a link waits for or calls. Its task is empty for a whole pipeline.
func Target(from Job, link pipeline.Link) Job {
	return Job{cmp.Or(link.Project, from.Project), link.Pipeline, link.WaitsForTask}
}

// Order knows which tasks end before which others begin, across pipelines.
// Its points are tasks, the ends of pipelines (with no task), and their starts.
type Order struct {
	before map[Job][]Job
}

// startOf is a point that no task can be named like.
func startOf(job Job) Job { return job.Sibling("/start") }

// NewOrder reads the needs, waits and calls of some pipelines, each named as a job with no task.
func NewOrder(names []Job, pipelines Pipelines) *Order {
	o := &Order{before: map[Job][]Job{}}
	for _, whole := range names {
		p := pipelines(whole)
		for _, t := range p.Tasks {
			job := whole.Sibling(t.Name)
			o.before[job] = append(o.before[job], append(derive.Each(t.Needs, whole.Sibling), startOf(whole))...)
			o.before[whole] = append(o.before[whole], job)
		}
		for _, link := range p.Links() {
			job, target := whole.Sibling(link.Task), Target(whole, link)
			if o.Add(target, job); link.Call {
				o.before[startOf(target)] = append(o.before[startOf(target)], append(derive.Each(p.Task(link.Task).Needs, whole.Sibling), startOf(whole))...)
			}
		}
	}
	return o
}

// Add says that one job ends before another begins. With no task, the other is a whole pipeline.
func (o *Order) Add(first, then Job) {
	if then.Task == "" {
		then = startOf(then)
	}
	o.before[then] = append(o.before[then], first)
}

// Precedes reports whether one job ends before another begins.
func (o *Order) Precedes(first, then Job) bool {
	var seen set[Job]
	seen.add(then)
	for i := 0; i < len(seen.items); i++ {
		for _, earlier := range o.before[seen.items[i]] {
			if earlier == first {
				return true
			}
			seen.add(earlier)
		}
	}
	return false
}

// Missing is a task that reads what another writes, with nothing to order the two.
type Missing struct {
	Reader   Job       `json:"reader"`
	Writer   Job       `json:"writer"`
	Datasets []Dataset `json:"datasets"`
	File     string    `json:"file" doc:"The reader's pipeline file."`
	// NewTask is empty where both are in one pipeline.
	NewTask string `json:"new_task,omitempty" doc:"A line to add under tasks."`
	Needs   string `json:"needs" doc:"The line that the reader should have."`
}

// FindMissing looks through the edges between tables for readers, among those chosen, that may run too early.
func FindMissing(edges []Edge, order *Order, pipelines Pipelines, chosen func(Job) bool) []Missing {
	writers, reads := map[Dataset][]Job{}, map[Job][]Dataset{}
	for _, e := range edges {
		if pipelines.Task(e.Job) == nil {
			continue
		}
		if e.Writes() {
			writers[e.To.Dataset] = append(writers[e.To.Dataset], e.Job)
		}
		if e.Reads() {
			reads[e.Job] = append(reads[e.Job], e.From.Dataset)
		}
	}
	feeds := map[Job]map[Job][]Dataset{}
	for reader, datasets := range reads {
		feeds[reader] = map[Job][]Dataset{}
		for _, d := range Distinct(datasets) {
			for _, writer := range Distinct(writers[d]) {
				if feeds[reader][writer] = append(feeds[reader][writer], d); pipelines.Task(reader).WaitForInputs {
					order.Add(writer, reader)
				}
			}
		}
	}
	missing := []Missing{}
	for _, reader := range slices.DeleteFunc(sortedJobs(feeds), func(job Job) bool { return !chosen(job) }) {
		needs := slices.Clone(pipelines.Task(reader).Needs)
		for _, writer := range sortedJobs(feeds[reader]) {
			// A writer that comes later leaves its output for the reader's next run.
			if writer == reader || order.Precedes(writer, reader) || order.Precedes(reader, writer) {
				continue
			}
			m, need := Missing{Reader: reader, Writer: writer, Datasets: feeds[reader][writer], File: pipelines(reader).File}, writer.Task
			slices.SortFunc(m.Datasets, Dataset.Compare)
			if writer.Path() != reader.Path() {
				need = "wait_" + writer.Pipeline + "_" + writer.Task
				m.NewTask = fmt.Sprintf("- {name: %s, wait_for: {pipeline: %s, task: %s}}", need, strings.TrimPrefix(writer.Path(), reader.Project+"/"), writer.Task)
			}
			needs = append(needs, need) // so that the last line for a reader holds them all
			m.Needs = "needs: [" + strings.Join(needs, ", ") + "]"
			missing = append(missing, m)
		}
	}
	return missing
}
