package pipeline

import (
	"encoding/json"
	"reflect"

	"github.com/tideway-dev/tideway/internal/calendar"
)

// Strings that may hold references. The type of a field tells the validator
// which language its references land in.
type (
	// Text is plain text.
	Text string
	// ShellScript is shell source, or that of whatever its #! line names.
	ShellScript string
	// PythonScript is Python source.
	PythonScript string
	// SQLScript is one or more SQL statements.
	SQLScript string
	// ConnectionName is Text that, when it is a plain name, must name a connection.
	ConnectionName string
)

// Kind describes a task type that runs on a worker.
type Kind struct {
	Name, Doc string
	// Options is a struct, string or list type. Struct fields take the tags
	// json, doc, required, enum, min, inherit and shorthand; a scalar or list given for
	// the whole struct fills its shorthand field. It may implement Checkable.
	Options reflect.Type
	// Polls marks a type that only waits, and so holds no slot.
	Polls bool
}

// The task types that need no worker.
const (
	KindNoop        = "noop"
	KindSwitch      = "switch"
	KindPipeline    = "pipeline"
	KindApproval    = "approval"
	KindWaitFor     = "wait_for"
	KindAdvanceDate = "advance_date"
)

var builtinKinds = []Kind{
	{Name: KindNoop, Doc: "Does nothing; joins or groups other tasks.", Options: reflect.TypeFor[struct{}]()},
	{Name: KindSwitch, Doc: "Chooses which of the tasks that need it run.", Options: reflect.TypeFor[Switch]()},
	{Name: KindPipeline, Doc: "Runs another pipeline and waits for it.", Options: reflect.TypeFor[Call]()},
	{Name: KindApproval, Doc: "Waits for a person to approve.", Options: reflect.TypeFor[Approval]()},
	{Name: KindWaitFor, Doc: "Waits for runs of a pipeline to succeed.", Options: reflect.TypeFor[WaitFor]()},
	{Name: KindAdvanceDate, Doc: "Moves the named business date to its next day.", Options: reflect.TypeFor[string]()},
}

// Task is one step of a pipeline.
type Task struct {
	Name          string            `json:"name" doc:"Unique in the pipeline."`
	Description   string            `json:"description,omitempty" doc:"What the task is for."`
	Needs         []string          `json:"needs,omitempty" doc:"Tasks that must end first."`
	When          string            `json:"when,omitempty" format:"condition" doc:"A condition, such as all_done or ${extract:rows} > 0."`
	AllowFailure  bool              `json:"allow_failure,omitempty" doc:"Its failure neither fails the run nor blocks other tasks."`
	Disabled      bool              `json:"disabled,omitempty" doc:"Not executed, but keeps its place in the order."`
	Breakpoint    bool              `json:"breakpoint,omitempty" doc:"Holds a debug run before this task."`
	Retries       int               `json:"retries,omitempty" params:"true" min:"0" doc:"Extra attempts."`
	RetryDelay    Duration          `json:"retry_delay,omitzero" params:"true" doc:"The wait before a retry. Default: 10s."`
	RetryBackoff  float64           `json:"retry_backoff,omitempty" params:"true" min:"1" doc:"Multiplies the wait after each retry. Default: 1."`
	Timeout       Timeout           `json:"timeout,omitzero" params:"true" doc:"How long one attempt may take."`
	Deadline      calendar.Deadline `json:"deadline,omitzero" doc:"Alerts if the task is unfinished at this time on the run's date."`
	Delay         Duration          `json:"delay,omitzero" params:"true" doc:"A wait after the task becomes ready."`
	Priority      Priority          `json:"priority,omitempty" params:"true" enum:"highest,high,medium,low,lowest" doc:"Its place in a queue for a slot."`
	WorkerGroup   string            `json:"worker_group,omitempty" params:"true" doc:"Where it runs."`
	Environment   string            `json:"environment,omitempty" params:"true" doc:"The environment that it runs in."`
	Pool          string            `json:"pool,omitempty" params:"true" doc:"A limit that it shares with tasks of other runs."`
	Params        Values            `json:"params,omitempty" format:"text" doc:"Its own parameters."`
	Env           map[string]Text   `json:"env,omitempty" doc:"Environment variables."`
	Dir           Text              `json:"dir,omitempty" doc:"Its working folder. Default: the pipeline's."`
	Resources     []Resource        `json:"resources,omitempty" doc:"Files from outside the project."`
	Outputs       []string          `json:"outputs,omitempty" doc:"Keys that it may set by printing ${setValue(key=value)}."`
	SecretOutputs []string          `json:"secret_outputs,omitempty" doc:"Output keys whose values are secrets."`
	Foreach       *Foreach          `json:"foreach,omitempty" doc:"Runs the task once for each combination of values."`
	Reads         []Dataset         `json:"reads,omitempty" doc:"Datasets that it reads, for lineage."`
	Writes        []Dataset         `json:"writes,omitempty" doc:"Datasets that it writes, for lineage."`
	WaitForInputs bool              `json:"wait_for_inputs,omitempty" doc:"Waits until the producers of what it reads have finished for the run's date."`

	// Kind is the key of the task's type. Options is the JSON of a registered
	// type's options; each built-in type has a field of its own instead.
	Kind        string          `json:"kind" format:"-"`
	Options     json.RawMessage `json:"options,omitempty" format:"-"`
	Switch      *Switch         `json:"switch,omitempty" format:"-"`
	Call        *Call           `json:"pipeline,omitempty" format:"-"`
	Approval    *Approval       `json:"approval,omitempty" format:"-"`
	WaitFor     *WaitFor        `json:"wait_for,omitempty" format:"-"`
	AdvanceDate string          `json:"advance_date,omitempty" format:"-"`

	// Inferred names those of its Needs that were worked out from its tables.
	Inferred []string `json:"inferred,omitempty" format:"-"`
	// InferredFor has the table, or other object, that is the reason for each of those.
	InferredFor map[string]string `json:"inferred_for,omitempty" format:"-"`
	// ClearsFor names the later tasks that can be repeated only after it has dropped what they make.
	ClearsFor []string `json:"clears_for,omitempty" format:"-"`

	// Uses names the uses that the task came from, the outermost first, and Template the template of the last.
	Uses     []string `json:"uses,omitempty" format:"-"`
	Template string   `json:"template,omitempty" format:"-"`
	// Arguments is the prefix of that template's arguments among Params, and ParamTypes has their types.
	Arguments  string     `json:"arguments,omitempty" format:"-"`
	ParamTypes ParamTypes `json:"param_types,omitempty" format:"-"`
	// Siblings are the tasks of that template that its files name.
	Siblings []string `json:"siblings,omitempty" format:"-"`
}

// Resource is an uploaded file, or a path in a repository.
type Resource struct {
	Upload     string `json:"upload,omitempty" shorthand:"true" doc:"The path of an uploaded file."`
	Repository string `json:"repository,omitempty" doc:"One of the project's repositories."`
	Path       string `json:"path,omitempty" doc:"A file or folder in the repository. Default: all of it."`
	To         string `json:"to,omitempty" doc:"Where to put it, relative to the pipeline's folder."`
}

// Dataset is a table of a connection, or anything that has a URI.
type Dataset struct {
	Connection ConnectionName `json:"connection,omitempty" inherit:"table" doc:"The connection that holds the table."`
	Table      Text           `json:"table,omitempty" doc:"A table."`
	URI        Text           `json:"uri,omitempty" shorthand:"true" doc:"An address such as s3://lake/orders."`
	Where      SQLScript      `json:"where,omitempty" doc:"Under reads and writes, which rows: a condition such as day = ${date}."`
	Kind       string         `json:"kind,omitempty" enum:"replace,patch,append" doc:"Under writes, how the rows are written. The default is replace."`
}

// Switch chooses among the tasks that need it.
type Switch struct {
	Cases   []Case   `json:"cases" required:"true" doc:"The first true case wins."`
	Default []string `json:"default,omitempty" doc:"The tasks to run when no case is true."`
}

// Case is one branch of a Switch.
type Case struct {
	If   string   `json:"if" format:"condition" required:"true" doc:"A condition."`
	Then []string `json:"then" required:"true" doc:"The tasks to run."`
}

// Call runs another pipeline.
type Call struct {
	Name   string `json:"name" required:"true" shorthand:"true" doc:"pipeline, or project/pipeline."`
	Params Values `json:"params,omitempty" format:"text" doc:"Values for its parameters."`
}

// Approval waits for a person.
type Approval struct {
	Message   Text     `json:"message,omitempty" shorthand:"true" doc:"What the approvers are asked."`
	Approvers []string `json:"approvers,omitempty" doc:"The users who may answer."`
	PauseRun  bool     `json:"pause_run,omitempty" doc:"Holds the whole run, not only this task's descendants."`
}

// WaitFor is either one wait, with its Pipeline, Period and Require filled
// in, or a group in All or Any.
type WaitFor struct {
	Pipeline string          `json:"pipeline,omitempty" shorthand:"true" doc:"pipeline, or project/pipeline."`
	Task     string          `json:"task,omitempty" doc:"One of its tasks. Default: the whole run."`
	Period   calendar.Period `json:"period,omitzero" doc:"Such as today (default), last_7_days or {business_days: -1}."`
	Require  string          `json:"require,omitempty" enum:"every,any" doc:"Whether every tick in the period (default) or any one must have succeeded."`
	All      []WaitFor       `json:"all,omitempty" doc:"Waits that must all pass."`
	Any      []WaitFor       `json:"any,omitempty" doc:"Waits of which one must pass."`
}

// The values of WaitFor.Require.
const (
	RequireEvery = "every"
	RequireAny   = "any"
)
