package runs

import (
	"context"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Hooks are all that runs need of the packages above them.
type Hooks struct {
	Lineage Lineage
	// Ended and Reopened are called inside the write that ends a run, or takes it up again.
	Ended, Reopened []func(Run) error
}

// Lineage is what runs ask of the catalog.
type Lineage interface {
	// Record has the evidence of a run's attempts read soon. It does not block.
	Record(runID string)
	// Await waits a few seconds at most for the lineage of what ended by some time.
	Await(ctx context.Context, ended *time.Time) error
	// AddToTasks adds to each task what it read and wrote.
	AddToTasks(run Run, tasks map[string]*api.Task) error
	// AwaitedInputs gives the inputs of a task that waits for them. It reads files, so it is not for a write.
	AwaitedInputs(tx txn.Tx, key models.TaskKey) ([]lineage.Dataset, error)
	// MissingInputs describes those whose producers have not finished, and names the topics to wait on.
	MissingInputs(task Task, inputs []lineage.Dataset) (missing, topics []string, err error)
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
