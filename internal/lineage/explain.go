package lineage

import (
	"slices"
	"strings"
)

// CauseKind is a kind of cause.
type CauseKind string

// The kinds of cause.
const (
	SchemaChanged CauseKind = "schema_changed"
	Failed        CauseKind = "failed"
	Cancelled     CauseKind = "cancelled"
	Offline       CauseKind = "offline"
	NotScheduled  CauseKind = "not_scheduled"
	Waiting       CauseKind = "waiting"
	Running       CauseKind = "running"
	Skipped       CauseKind = "skipped"
	// Rejected is rows that failed a check, Stale rows that were made from wrong ones, and Absent an earlier tick that was never built.
	Rejected CauseKind = "rejected"
	Stale    CauseKind = "stale"
	Absent   CauseKind = "missing"
	// Drifted is a column of a new type, under a job that went on succeeding.
	Drifted CauseKind = "drifted"
)

// weight puts what explains a failure before a failure, and that before what may pass by itself.
func (t CauseKind) weight() int {
	switch t {
	case SchemaChanged:
		return 3
	case Failed, Cancelled, Offline, Rejected, Stale:
		return 2
	case Drifted:
		return 0
	}
	return 1
}

// Cause is something that keeps a job from giving good data.
type Cause struct {
	Kind     CauseKind     `json:"kind" enum:"schema_changed,failed,cancelled,offline,not_scheduled,waiting,running,skipped,rejected,stale,missing,drifted"`
	Sentence string        `json:"sentence"`
	Job      Job           `json:"job"`
	Run      string        `json:"run,omitempty"`
	Change   *SchemaChange `json:"change,omitempty"`
	Mend     string        `json:"mend,omitempty" doc:"What would put it right, where that is known."`
}

// JobStatus is how a job fares on a date.
type JobStatus struct {
	// Cause is nil if the job has no trouble of its own.
	Cause *Cause
	// Blockers are the jobs that hold it up, and Inputs what it reads besides the edges that led to it.
	Blockers []Job
	Inputs   []Dataset
	// IgnoresInputs says that it does not wait for its inputs, so those that nobody meant to refresh are no cause.
	IgnoresInputs bool
	// HasNodes says that it makes each dataset by itself, so that Inputs bear only on the job as a whole.
	HasNodes bool
}

// Explanation says why a dataset is missing or a task has failed.
type Explanation struct {
	Date     string   `json:"date" format:"date"`
	Sentence string   `json:"sentence"`
	Cause    *Cause   `json:"cause,omitempty" doc:"The first cause. Absent if nothing is wrong."`
	Path     []string `json:"path,omitempty" doc:"The datasets and tasks from the first cause to what was asked about."`
	Others   []Cause  `json:"others,omitempty"`
	Unknown  []Gap    `json:"unknown,omitempty" doc:"If there are any, the answer may be incomplete."`
	// Jobs are those that were looked at.
	Jobs []Job `json:"-"`
}

// Subject is a dataset or a job.
type Subject struct {
	Dataset Dataset
	Job     Job
}

func (s Subject) label() string {
	if s.Job != (Job{}) {
		return s.Job.String()
	}
	return s.Dataset.Label()
}

// causeSearch is the part of the graph that lies upstream of a subject.
type causeSearch struct {
	behind   map[Subject][]Subject
	statuses map[Job]JobStatus
	met      set[Subject]
}

// maxOthers bounds the further causes that are listed.
const maxOthers = 20

// Explain walks upstream and picks, of the weightiest causes, one that has none such behind it.
func Explain(subject Subject, source Source, statuses func([]Job) (map[Job]JobStatus, error)) (x Explanation, err error) {
	q := causeSearch{behind: map[Subject][]Subject{}, statuses: map[Job]JobStatus{}}
	q.met.add(subject)
	for done := 0; done < len(q.met.items); {
		level := q.met.items[done:]
		done += len(level)
		if err := q.widen(level, source, statuses); err != nil {
			return x, err
		}
	}
	causes, before := q.causes(subject)
	x.Jobs = sortedJobs(q.statuses)
	if len(causes) == 0 {
		return x, nil
	}
	slices.SortStableFunc(causes, func(a, b foundCause) int { return b.Kind.weight() - a.Kind.weight() })
	x.Cause, x.Sentence = &causes[0].Cause, Sentence(causes[0].Sentence)
	for at := causes[0].at; at != (Subject{}); at = before[at] {
		x.Path = append(x.Path, at.label())
	}
	said := map[string]bool{x.Cause.Sentence: true}
	for _, other := range causes {
		if !said[other.Sentence] && len(x.Others) < maxOthers {
			said[other.Sentence], x.Others = true, append(x.Others, other.Cause)
		}
	}
	return x, nil
}

// widen finds what lies behind some subjects. One with both a job and a dataset
// is the job as it makes that dataset, and leads only to the inputs that go into it.
func (q *causeSearch) widen(level []Subject, source Source, statuses func([]Job) (map[Job]JobStatus, error)) error {
	var datasets []Dataset
	var jobs set[Job]
	for _, s := range level {
		if _, known := q.statuses[s.Job]; s.Job == (Job{}) {
			datasets = append(datasets, s.Dataset)
		} else if !known {
			jobs.add(s.Job)
		}
	}
	edges, err := source(Upstream, datasets, false)
	if err != nil {
		return err
	}
	slices.SortFunc(edges, Edge.Compare)
	for _, e := range edges {
		making := Subject{e.To.Dataset, e.Job}
		q.link(Subject{Dataset: e.To.Dataset}, making)
		if e.Reads() {
			q.link(making, Subject{Dataset: e.From.Dataset})
		}
	}
	fresh, err := statuses(jobs.items)
	for _, job := range jobs.items {
		q.statuses[job] = fresh[job]
	}
	for _, s := range level {
		for _, job := range q.statuses[s.Job].Blockers {
			q.link(s, Subject{Job: job})
		}
		if q.statuses[s.Job].HasNodes && s.Dataset != (Dataset{}) {
			continue
		}
		for _, input := range q.statuses[s.Job].Inputs {
			q.link(s, Subject{Dataset: input})
		}
	}
	return err
}

func (q *causeSearch) link(s, behind Subject) {
	q.behind[s] = append(q.behind[s], behind)
	q.met.add(behind)
}

// foundCause is a cause, and the subject at which the search met it.
type foundCause struct {
	Cause
	at Subject
}

// causes lists each cause after all those upstream of it, with the way back to the subject.
func (q *causeSearch) causes(subject Subject) (causes []foundCause, before map[Subject]Subject) {
	before = map[Subject]Subject{subject: {}}
	var visit func(s Subject, ignoresInputs bool)
	visit = func(s Subject, ignoresInputs bool) {
		status := q.statuses[s.Job]
		for _, next := range q.behind[s] {
			if _, seen := before[next]; !seen {
				before[next] = s
				visit(next, ignoresInputs || status.IgnoresInputs && next.Job == Job{})
			}
		}
		if cause := status.Cause; cause != nil && (!ignoresInputs || cause.Kind != NotScheduled && cause.Kind != Skipped) {
			causes = append(causes, foundCause{*cause, s})
		}
	}
	visit(subject, false)
	return causes, before
}

// Sentence gives a clause that starts with an English word its capital and its full stop.
func Sentence(clause string) string {
	clause = plain(clause)
	if !strings.ContainsAny(clause[len(clause)-1:], ".?!") {
		clause += "."
	}
	return strings.ToUpper(clause[:1]) + clause[1:]
}
