package api

import "time"

// Concern is something that a person should look at.
type Concern struct {
	Kind     ConcernKind `json:"kind" enum:"approval,breakpoint,paused,deadline,failure,long_wait"`
	Project  string      `json:"project"`
	Pipeline string      `json:"pipeline"`
	Run      string      `json:"run,omitempty" doc:"None for the deadline of a date that got no run."`
	Task     string      `json:"task,omitempty"`
	Date     string      `json:"date" format:"date"`
	Tick     string      `json:"tick,omitempty" doc:"As a run has it."`
	Reason   string      `json:"reason,omitempty"`
	Since    time.Time   `json:"since"`
}

// ConcernKind is a reason to look.
type ConcernKind string

// The kinds of concern.
const (
	ConcernApproval   ConcernKind = "approval"
	ConcernBreakpoint ConcernKind = "breakpoint"
	ConcernPaused     ConcernKind = "paused"
	ConcernDeadline   ConcernKind = "deadline"
	ConcernFailure    ConcernKind = "failure"
	ConcernLongWait   ConcernKind = "long_wait"
)

// Concerns are the most pressing of them.
type Concerns struct {
	Items []Concern `json:"items" doc:"What waits for a person comes first, then what went wrong, and then long waits."`
	Total int       `json:"total" doc:"How many there are, with those beyond the limit."`
}
