package workflows

import (
	"strconv"

	"github.com/tideway-dev/tideway/internal/api"
)

// Version counts the changes after which a history of the workflows no longer replays.
// A server that finds an older one in its database gives all live work new workflows.
const Version = 3

const (
	// Queue carries the workflows, and the attempts of the default worker
	// group: only on the workflow's own queue can they be dispatched eagerly.
	Queue = "tideway"
	// AlertQueue carries alerts, so that they never wait for a task's slot.
	AlertQueue = "tideway.alerts"

	// OfferActivity hands a worker an [api.Offer].
	OfferActivity = "RunAttempts"

	// Steer is both the update and the signal that carry an [api.Command].
	Steer = "steer"
	// Wake is the signal that says that a wait may be over. To a run it carries a list of [api.Ref].
	Wake = "wake"
)

// GroupQueue is the task queue of a worker group.
func GroupQueue(group string) string {
	if group == api.DefaultGroup {
		return Queue
	}
	return "tideway.group." + group
}

// WorkerQueue is the task queue that only one worker polls.
func WorkerQueue(id string) string { return "tideway.worker." + id }

// RunID is the workflow id of a run.
func RunID(run string) string { return "run-" + run }

// ScheduleID is the workflow id of a pipeline's schedule.
func ScheduleID(project, pipeline string) string { return "schedule-" + project + "/" + pipeline }

// BackfillID is the workflow id of a backfill.
func BackfillID(backfill string) string { return "backfill-" + backfill }

// RepairID is the workflow id of a repair.
func RepairID(repair string) string { return "repair-" + repair }

// LineageID is the workflow id of the recording of a run's lineage.
func LineageID(run string) string { return "lineage-" + run }

// AlertID is the workflow id of an alert's delivery.
func AlertID(alert int64) string { return "alert-" + strconv.FormatInt(alert, 10) }
