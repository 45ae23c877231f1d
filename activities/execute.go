package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// The causes for which an attempt's context ends its work. With any other, the
// worker is shutting down, and processes are left running.
var (
	errStopped  = errors.New("cancelled")
	errTimedOut = errors.New("timed out")
)

// mustEnd reports whether ctx was ended to stop the work, not merely to leave it.
func mustEnd(ctx context.Context) bool {
	cause := context.Cause(ctx)
	return errors.Is(cause, errStopped) || errors.Is(cause, errTimedOut)
}

// execute carries the attempt to its outcome. An error means that the worker
// is leaving, and the attempt is still open.
func (a *attempt) execute(ctx context.Context) (api.Outcome, error) {
	ctx, release := a.bounded(ctx)
	defer release()
	defer a.runner.workspaces.use(a.ref.Run)()

	outputs, err := a.perform(ctx)
	// A full disk is not the task's failure, so long as it has done nothing yet.
	for errors.Is(err, syscall.ENOSPC) && !a.begun && ctx.Err() == nil {
		a.runner.Logger.Error("a task cannot start until the disk has room", "task", a.ref.Label(), "error", err)
		if err = sleep(ctx, 2*time.Second); err == nil {
			a.execs = 0
			outputs, err = a.perform(ctx)
		}
	}
	if err != nil && ctx.Err() != nil && !mustEnd(ctx) || a.runner.alive.Err() != nil && !a.effect {
		return api.Outcome{}, context.Canceled
	}
	if a.spec.Resumed {
		a.runner.endProcesses(a.private) // in case the step failed before it reached them
		if outcome, ok := a.kept(); ok {
			return outcome, nil
		}
	}
	if err := a.saveSecrets(); err != nil {
		a.runner.Logger.Warn("a run's secrets are known only in memory", "task", a.ref.Label(), "error", err)
	}
	a.unready, _ = errors.AsType[*notYet](err)
	outcome := a.outcome(ctx, outputs, err)
	if a.effect {
		a.keep(outcome)
	}
	return outcome, nil
}

// bounded applies the task's timeout, counted from the claim, and a standing order to stop.
func (a *attempt) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	timeout := a.spec.Task.Timeout
	switch {
	case a.spec.Stop:
		ctx, stop := context.WithCancelCause(ctx)
		stop(errStopped)
		return ctx, func() {}
	case timeout.After > 0 && !timeout.AlertsOnly():
		deadline := a.spec.Started.Add(time.Duration(timeout.After))
		return context.WithDeadlineCause(ctx, deadline, fmt.Errorf("%w after %s", errTimedOut, timeout.After))
	}
	return ctx, func() {}
}

// perform renders the task and runs it, with its log going to the server.
func (a *attempt) perform(ctx context.Context) (outputs pipeline.Values, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			a.runner.Logger.Error("a task type panicked", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error in the %s task type: %v", a.spec.Task.Kind, cause)
		}
	}()
	if err := a.prepare(); err != nil {
		return nil, err
	}
	if err := a.gatherResources(ctx); err != nil {
		return nil, err
	}
	planned, err := a.plan()
	if err != nil {
		return nil, err
	}
	if a.spec.Resumed {
		if err := a.recallSecrets(); err != nil {
			return nil, err
		}
	}
	// Rendering has shown the masker every secret, so the log is now safe to send.
	defer a.shipLog(ctx)()

	switch {
	case a.spec.Inputs.DryRun:
		a.logf("%s", strings.TrimRight(planned.preview, "\n"))
		return nil, nil
	case a.spec.Resumed && a.has(effectFile):
		return nil, errEffectUnknown
	}
	if outputs, err = planned.run(ctx, a); err != nil {
		a.hideSecretOutputs()
		return nil, err
	}
	a.declaredLineage()
	a.askHook(ctx, planned.preview)
	return a.collectOutputs(outputs)
}

// recallSecrets renders what a step would only render on its way to a process.
// A resumed attempt has a log already, and it may hold any of those secrets.
func (a *attempt) recallSecrets() error {
	_, paramsErr := a.Params()
	_, variablesErr := a.variables()
	_, setupErr := a.Shell(a.spec.Environment.Setup)
	return errors.Join(paramsErr, variablesErr, setupErr)
}

// prepare makes the attempt's folder, and finds the project's files and the working folder.
func (a *attempt) prepare() (err error) {
	if err := os.MkdirAll(a.private, 0o700); err != nil {
		return err
	}
	if err := a.secrets.load(a.secretsFile(), a.spec.SealKeys); err != nil {
		return err
	}
	if a.root, err = a.runner.workspaces.open(a.runner.alive, a.ref, a.spec); err != nil {
		return fmt.Errorf("fetch the pipeline's files: %w", err)
	}
	a.files = os.DirFS(a.root)
	dir, err := a.Text(a.spec.Task.Dir)
	if err != nil {
		return fmt.Errorf("dir: %w", err)
	}
	a.dir = filepath.FromSlash(dir)
	if !filepath.IsAbs(a.dir) {
		a.dir = filepath.Join(a.root, filepath.FromSlash(a.spec.Folder), a.dir)
	}
	return nil
}

// outcome turns a result into what may leave the worker.
func (a *attempt) outcome(ctx context.Context, outputs pipeline.Values, err error) api.Outcome {
	outcome := api.Outcome{State: pipeline.Succeeded, Notices: a.secrets.notices(a.notices)}
	if err == nil {
		outcome.Outputs, outcome.Secrets = a.splitSecrets(outputs)
		if !a.evidence.Empty() {
			outcome.Evidence = a.evidence.Masked(a.secrets.text)
		}
		return outcome
	}
	if seen := (&lineage.Evidence{Checks: a.evidence.Checks, Tried: a.evidence.Tried}); !seen.Empty() {
		outcome.Evidence = seen.Masked(a.secrets.text)
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		if errors.Is(err, ctx.Err()) {
			err = cause
		} else {
			err = fmt.Errorf("%w: %w", cause, err)
		}
	}
	outcome.State, outcome.TimedOut = pipeline.Failed, errors.Is(err, errTimedOut)
	if errors.Is(err, errStopped) {
		outcome.State = pipeline.Cancelled
	}
	outcome.Error = phrase.Clip(a.secrets.text(err.Error()), 4<<10)
	return outcome
}
