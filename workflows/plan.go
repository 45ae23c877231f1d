package workflows

import (
	"time"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// PlanRequest asks for the page of a run's plan that starts at task From.
type PlanRequest struct {
	Run, Execution string
	From           int
}

// Plan is the skeleton of a run and how far it has come. Scripts and values
// stay in the database. Because the plan holds all the progress, a new
// execution needs only the run's id: after continue-as-new, a retry or a restore alike.
type Plan struct {
	State         pipeline.State `json:"state"`
	Begun         bool           `json:"begun,omitempty"`
	Paused        bool           `json:"paused,omitempty"`
	StopOnFailure bool           `json:"stop_on_failure,omitempty"`
	// LetFinish softens StopOnFailure: attempts that are at work are left to end by themselves.
	LetFinish   bool `json:"let_finish,omitempty"`
	MaxParallel int  `json:"max_parallel,omitempty"`
	// TimeLeft is what remains of the run's timeout, if it has one.
	TimeLeft time.Duration `json:"time_left,omitempty"`
	// Round is how often the run has been taken up again.
	Round int `json:"round,omitempty"`
	// HistoryLimit is how many events an execution may gather before it continues as new.
	HistoryLimit int `json:"history_limit"`
	// WorkerTimeout is how long an offer waits for the one worker that may have it.
	WorkerTimeout time.Duration `json:"worker_patience"`
	// Slots is how many attempts each group's workers can hold, as the execution begins. Only the first page has it.
	Slots map[string]int `json:"slots,omitempty"`

	Tasks int    `json:"tasks"`
	Nodes []Node `json:"nodes"`
}

// Mode is where a task's attempts happen.
type Mode string

// The modes.
const (
	OnWorker Mode = ""        // claimed by a worker, which holds a slot for it
	Polled   Mode = "polled"  // looked at by a worker again and again, with no slot held
	OnServer Mode = "server"  // waits, approvals, switches and calls
	Instant  Mode = "instant" // nothing to do
)

// Node is a task in a plan.
type Node struct {
	Name     string `json:"name"`
	Needs    []int  `json:"needs,omitempty"` // positions in the plan
	Mode     Mode   `json:"mode,omitempty"`
	Group    string `json:"group,omitempty"`
	Pool     string `json:"pool,omitempty"`
	Priority int    `json:"priority"` // 1 to 5, first to last
	// AwaitsInputs keeps it out of line until the producers of what it reads have finished.
	AwaitsInputs bool `json:"awaits_inputs,omitempty"`
	// Parallel is how many items of a fan-out run at once, and 0 for any other task.
	Parallel int           `json:"parallel,omitempty"`
	Delay    time.Duration `json:"delay,omitempty"`
	// Timeout ends an attempt that no worker holds; a worker keeps its own clock.
	Timeout time.Duration `json:"timeout,omitempty"`

	Conditional  bool `json:"conditional,omitempty"`
	AllowFailure bool `json:"allow_failure,omitempty"`
	Handler      bool `json:"handler,omitempty"`
	Disabled     bool `json:"disabled,omitempty"`
	LeftOut      bool `json:"left_out,omitempty"`
	Skip         bool `json:"skip,omitempty"`
	Break        bool `json:"break,omitempty"`
	Idle         bool `json:"idle,omitempty"` // it only waits, so max_parallel does not count it
	Gate         bool `json:"gate,omitempty"` // it holds the whole run while it waits

	// Ended is the state that later tasks see, once it has one.
	Ended pipeline.State `json:"ended,omitempty"`
	// Judged says that it has already been found fit to run.
	Judged    bool       `json:"judged,omitempty"`
	Progress  Progress   `json:"progress,omitzero"`
	OpenItems []Progress `json:"open_items,omitempty"`
}

// Progress is how far an unended task or item has come.
type Progress struct {
	Item     int  `json:"item,omitempty"`
	Position int  `json:"position,omitempty"` // of an item, in its list
	Attempts int  `json:"attempts,omitempty"`
	Open     bool `json:"open,omitempty"` // the last of them is under way
	// Left is what remains of its delay or, if it is open, of its timeout.
	Left time.Duration `json:"left,omitempty"`
}

// ItemPage is some of a fan-out's unended items.
type ItemPage struct {
	Items []Progress `json:"items,omitempty"`
	Last  bool       `json:"last,omitempty"`
	// Failed says that the items could not be worked out; the failure is stored.
	Failed bool `json:"failed,omitempty"`
}
