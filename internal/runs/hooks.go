package runs

import (
	"context"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/models"
)

// Hooks are all that runs need of the packages above them.
type Hooks struct {
	Lineage Lineage
	// Ended and Reopened are called inside the write that ends a run, or takes it up again.
	Ended, Reopened []func(Run) error
	// Recorded are called inside the write that stores the lineage of one of a run's attempts.
	Recorded []func(Run) error
}

// Lineage is what runs ask of the catalog.
type Lineage interface {
	// Record has the evidence of a run's attempts read soon. It does not block.
	Record(runID string)
	// Await waits a few seconds at most for the lineage of what ended by some time.
	Await(ctx context.Context, ended *time.Time) error
	// AddToTasks adds to each task what it read and wrote.
	AddToTasks(run Run, tasks map[string]*api.Task) error
	// AwaitedInputs gives what a task that waits for its inputs will use, or nil. It reads files, so it is not for a write.
	AwaitedInputs(ctx context.Context, key models.TaskKey) (*builds.Build, error)
	// MissingInputs describes those that are not ready, and names the topics to wait on.
	MissingInputs(task Task, reader *builds.Build) (missing, topics []string, err error)
	// Changes decides which of some tasks of a run must execute, once all that has ended is recorded. It is not for a write.
	Changes(ctx context.Context, refs []api.Ref) (map[string]Change, error)
	// TaskExcused is told of a task that has had an attempt, and is now forced, skipped or disabled.
	TaskExcused(Task) error
	// ReviewTriggers looks again at the pipelines whose start waits on some topics.
	ReviewTriggers(ctx context.Context, topics []string) error
}

// SetHooks must be called before the service is used.
func (s *Service) SetHooks(hooks Hooks) { s.hooks = hooks }

func (r Run) callHooks(hooks []func(Run) error) error {
	for _, hook := range hooks {
		if err := hook(r); err != nil {
			return err
		}
	}
	return nil
}

// LineageRecorded tells whoever waits for it that the lineage of one of the run's attempts has been stored.
func (r Run) LineageRecorded() error { return r.callHooks(r.s.hooks.Recorded) }
