// Package pipeline is the pipeline format: it loads and validates projects,
// expands references without letting a value become code, and decides which
// tasks run. It does no I/O beyond reading the files that it is handed.
//
// The types here are the one description of the format. Their struct tags
// drive the decoder, the JSON Schema and the stored form of a version.
package pipeline

import (
	"sync"

	"github.com/tideway-dev/tideway/internal/calendar"
)

// The format's limits.
const (
	MaxTasks        = 10_000    // in one pipeline
	MaxFileBytes    = 16 << 20  // in one file, after YAML aliases are expanded
	MaxItems        = 100_000   // in one fan-out
	MaxOutputBytes  = 256 << 10 // from one attempt
	MaxDepth        = 16        // sub-pipelines below a run
	MaxProjectBytes = 512 << 20
	MaxProjectFiles = 20_000
)

// Pipeline is a DAG of tasks. Its tasks must not change once a method has
// been called on it.
type Pipeline struct {
	Name        string   `json:"name,omitempty" doc:"Unique in the project. Default: the file's name."`
	Description string   `json:"description,omitempty" doc:"What the pipeline is for."`
	Labels      []string `json:"labels,omitempty" doc:"Words to find it by."`
	// File is the slash path of its file in the project.
	File string `json:"file,omitempty" format:"-"`
	// Params holds those of the project, the folders and the pipeline, merged.
	Params       Values            `json:"params,omitempty" format:"text" doc:"Parameters. A null one must be given at launch."`
	ParamDocs    map[string]string `json:"param_docs,omitempty" doc:"A description for each parameter."`
	ParamTypes   ParamTypes        `json:"param_types,omitempty" doc:"The type, choices or bounds of each parameter."`
	Online       *bool             `json:"online,omitempty" params:"true" doc:"Whether its schedule and on_update start runs. If given, every apply sets it."`
	Schedule     *Schedule         `json:"schedule,omitempty" doc:"The name of one of the project's schedules, or one written in place."`
	OnUpdate     []Dataset         `json:"on_update,omitempty" doc:"Starts a run for a date once all these datasets have been written for it."`
	Concurrency  Concurrency       `json:"concurrency,omitempty" enum:"parallel,queue,skip,replace" doc:"What a new run does while another is active."`
	OnFailure    OnFailure         `json:"on_failure,omitempty" enum:"continue,stop,finish" doc:"Whether the first failure cancels the other tasks; with finish, only those not yet running."`
	Deadline     calendar.Deadline `json:"deadline,omitzero" doc:"Alerts if the run is unfinished at this time on its date, such as +1d 01:00."`
	Notify       Notify            `json:"notify,omitzero" doc:"Who is alerted, and of what."`
	Timezone     string            `json:"timezone,omitempty" doc:"An IANA zone. Default: the schedule's, else UTC."`
	Timeout      Timeout           `json:"timeout,omitzero" params:"true" doc:"How long a run may take."`
	MaxParallel  int               `json:"max_parallel,omitempty" params:"true" min:"1" doc:"Tasks at once in one run."`
	BusinessDate string            `json:"business_date,omitempty" doc:"The business date that gives each run its date."`
	Outputs      Values            `json:"outputs,omitempty" doc:"Values for callers, waiters and the next run."`
	SameWorker   bool              `json:"same_worker,omitempty" doc:"Keeps a run's tasks in each worker group on one worker."`
	Priority     Priority          `json:"priority,omitempty" params:"true" enum:"highest,high,medium,low,lowest" doc:"The priority of its runs."`
	WorkerGroup  string            `json:"worker_group,omitempty" params:"true" doc:"Where its tasks run."`
	Environment  string            `json:"environment,omitempty" params:"true" doc:"The environment that its tasks run in."`
	SQLTasks     *SQLTasks         `json:"sql_tasks,omitempty" doc:"Makes an sql task of each .sql file in a folder, and infers their needs."`
	InferNeeds   bool              `json:"infer_needs,omitempty" doc:"Each task also needs the tasks that write or check what it reads."`
	// Tables is set if it was asked for as the pipeline was loaded.
	Tables *Tables `json:"-" format:"-"`
	// FixedParams has the parameters that were read as the pipeline was loaded, each with a field that read it.
	FixedParams map[string]string `json:"fixed_params,omitempty" format:"-"`
	// Tasks are in file order, with templates expanded and defaults applied.
	Tasks []*Task `json:"tasks" format:"-"`

	// Refs are stored beside a version's definition, so that they never make it look changed.
	Refs References `json:"-"`

	indexed sync.Once
	index   *graph
}

// Concurrency says what a new run does while another of its pipeline is active.
type Concurrency string

// The empty Concurrency means Parallel.
const (
	Parallel Concurrency = "parallel"
	Queue    Concurrency = "queue"
	Skip     Concurrency = "skip"
	Replace  Concurrency = "replace"
)

// OnFailure says what a task's failure does to the rest of its run.
type OnFailure string

// The empty OnFailure means Continue.
const (
	Continue OnFailure = "continue"
	Stop     OnFailure = "stop"
	Finish   OnFailure = "finish"
)

// Event is something that an alert group can be told of.
type Event string

// The events of a run and its tasks.
const (
	EventSuccess     Event = "success"
	EventFailure     Event = "failure"
	EventTaskSuccess Event = "task_success"
	EventTaskFailure Event = "task_failure"
	EventTimeout     Event = "timeout"
	EventDeadline    Event = "deadline"
	EventApproval    Event = "approval"
)

// Notify says who is alerted, and of what.
type Notify struct {
	Group  string  `json:"group,omitempty" required:"true" shorthand:"true" doc:"An alert group."`
	Events []Event `json:"events,omitempty" enum:"success,failure,task_success,task_failure,timeout,deadline,approval" doc:"Default: failure, timeout, deadline and approval."`
}

// Timeout limits an attempt or a run. A zero After is no limit.
type Timeout struct {
	After Duration `json:"after,omitzero" required:"true" shorthand:"true" doc:"The time allowed."`
	Then  string   `json:"then,omitempty" enum:"fail,alert" doc:"Whether to fail (default) or only to alert."`
}

// AlertsOnly reports whether the work goes on past the limit.
func (t Timeout) AlertsOnly() bool { return t.Then == "alert" }

// Priority orders work that waits for the same slot. The empty one is unset.
type Priority string

// The priorities, in order.
const (
	Highest Priority = "highest"
	High    Priority = "high"
	Medium  Priority = "medium"
	Low     Priority = "low"
	Lowest  Priority = "lowest"
)

// Rank returns 1 for Highest through 5 for Lowest, and Medium's 3 when unset.
func (p Priority) Rank() int {
	switch p {
	case Highest:
		return 1
	case High:
		return 2
	case Low:
		return 4
	case Lowest:
		return 5
	default:
		return 3
	}
}
