package pipeline

// State is where a task or a run stands.
type State string

// Queued, Paused and Cancelling belong to runs only; Pending, Waiting,
// UpstreamFailed and Disabled to tasks only.
const (
	Pending        State = "pending"
	Waiting        State = "waiting"
	Queued         State = "queued"
	Running        State = "running"
	Paused         State = "paused"
	Cancelling     State = "cancelling"
	Succeeded      State = "succeeded"
	Failed         State = "failed"
	Skipped        State = "skipped"
	UpstreamFailed State = "upstream_failed"
	Cancelled      State = "cancelled"
	Disabled       State = "disabled"
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s.success() || s.failure() || s == Skipped }

// success and failure are what the macros and functions of a condition see.
func (s State) success() bool { return s == Succeeded || s == Disabled }
func (s State) failure() bool { return s == Failed || s == UpstreamFailed || s == Cancelled }
