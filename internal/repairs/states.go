package repairs

import (
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// endedBadly reports whether a task or a step has failed, was cancelled or lost its turn.
func endedBadly(state pipeline.State) bool { return state.Ended() && !catalog.Passed(state) }

// satisfiesNeed reports whether a task in some state lets those that need it run. The task may be nil.
func satisfiesNeed(state pipeline.State, task *pipeline.Task) bool {
	return catalog.Passed(state) || state == pipeline.Failed && task != nil && task.AllowFailure
}
