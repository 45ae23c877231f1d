package lineage

import (
	"slices"
	"strings"
)

// Trouble is a kind of cause.
type Trouble string

// The troubles.
const (
	SchemaChanged Trouble = "schema_changed"
	Failed        Trouble = "failed"
	Cancelled     Trouble = "cancelled"
	Offline       Trouble = "offline"
	NotScheduled  Trouble = "not_scheduled"
	Waiting       Trouble = "waiting"
	Running       Trouble = "running"
	Skipped       Trouble = "skipped"
	// Drifted is a column of a new type, under a job that went on succeeding.
	Drifted Trouble = "drifted"
)

// weight puts what explains a failure before a failure, and that before what may pass by itself.
func (t Trouble) weight() int {
	switch t {
	case SchemaChanged:
		return 3
	case Failed, Cancelled, Offline:
		return 2
	case Drifted:
		return 0
	}
	return 1
}

// Cause is something that keeps a job from giving good data.
type Cause struct {
	Kind     Trouble       `json:"kind" enum:"schema_changed,failed,cancelled,offline,not_scheduled,waiting,running,skipped,drifted"`
	Sentence string        `json:"sentence"`
	Job      Job           `json:"job"`
	Run      string        `json:"run,omitempty"`
	Change   *SchemaChange `json:"change,omitempty"`
}

// Standing is how a job fares on a date.
type Standing struct {
	// Cause is nil if the job has no trouble of its own.
	Cause *Cause
	// Behind are the jobs that hold it up, and Inputs what it reads besides the edges that led to it.
	Behind []Job
	Inputs []Dataset
	// Content says that it does not wait for its inputs, so those that nobody meant to refresh are no cause.
	Content bool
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

// Suspect is a dataset or a job.
type Suspect struct {
	Dataset Dataset
	Job     Job
}

func (s Suspect) label() string {
	if s.Job != (Job{}) {
		return s.Job.String()
	}
	return s.Dataset.Label()
}

// inquiry is the part of the graph that lies upstream of a suspect.
type inquiry struct {
	behind    map[Suspect][]Suspect
	standings map[Job]Standing
	met       set[Suspect]
}

// maxOthers bounds the further causes that are listed.
const maxOthers = 20

// Explain walks upstream and picks, of the weightiest causes, one that has none such behind it.
func Explain(subject Suspect, source Source, standings func([]Job) (map[Job]Standing, error)) (x Explanation, err error) {
	q := inquiry{behind: map[Suspect][]Suspect{}, standings: map[Job]Standing{}}
	q.met.add(subject)
	for done := 0; done < len(q.met.items); {
		level := q.met.items[done:]
		done += len(level)
		if err := q.widen(level, source, standings); err != nil {
			return x, err
		}
	}
	causes, before := q.causes(subject)
	x.Jobs = sortedJobs(q.standings)
	if len(causes) == 0 {
		return x, nil
	}
	slices.SortStableFunc(causes, func(a, b found) int { return b.Kind.weight() - a.Kind.weight() })
	x.Cause, x.Sentence = &causes[0].Cause, Sentence(causes[0].Sentence)
	for at := causes[0].at; at != (Suspect{}); at = before[at] {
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

// widen finds what lies behind some suspects. One with both a job and a dataset
// is the job as it makes that dataset, and leads only to the inputs that go into it.
func (q *inquiry) widen(level []Suspect, source Source, standings func([]Job) (map[Job]Standing, error)) error {
	var datasets []Dataset
	var jobs set[Job]
	for _, s := range level {
		if _, known := q.standings[s.Job]; s.Job == (Job{}) {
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
		making := Suspect{e.To.Dataset, e.Job}
		q.link(Suspect{Dataset: e.To.Dataset}, making)
		if e.Reads() {
			q.link(making, Suspect{Dataset: e.From.Dataset})
		}
	}
	fresh, err := standings(jobs.items)
	for _, job := range jobs.items {
		q.standings[job] = fresh[job]
	}
	for _, s := range level {
		for _, job := range q.standings[s.Job].Behind {
			q.link(s, Suspect{Job: job})
		}
		for _, input := range q.standings[s.Job].Inputs {
			q.link(s, Suspect{Dataset: input})
		}
	}
	return err
}

func (q *inquiry) link(s, behind Suspect) {
	q.behind[s] = append(q.behind[s], behind)
	q.met.add(behind)
}

type found struct {
	Cause
	at Suspect
}

// causes lists each cause after all those upstream of it, with the way back to the subject.
func (q *inquiry) causes(subject Suspect) (causes []found, before map[Suspect]Suspect) {
	before = map[Suspect]Suspect{subject: {}}
	var visit func(s Suspect, content bool)
	visit = func(s Suspect, content bool) {
		standing := q.standings[s.Job]
		for _, next := range q.behind[s] {
			if _, seen := before[next]; !seen {
				before[next] = s
				visit(next, content || standing.Content && next.Job == Job{})
			}
		}
		if cause := standing.Cause; cause != nil && (!content || cause.Kind != NotScheduled && cause.Kind != Skipped) {
			causes = append(causes, found{*cause, s})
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
