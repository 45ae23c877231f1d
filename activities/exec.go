package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tideway-dev/tideway/internal/process"
	"github.com/tideway-dev/tideway/internal/tasklog"
)

// ErrProcessLost is the error of a process whose end nobody saw.
var ErrProcessLost = errors.New("lost: its process ended without an exit status, so its effect is unknown")

func processFile(n int) string { return "process-" + strconv.Itoa(n) }

// Exec runs a program in the task's folder and environment, with further
// NAME=value variables, and fails unless it exits with 0. Its error quotes the log.
func (a *Attempt) Exec(ctx context.Context, args []string, variables ...string) error {
	exit, err := a.ExecStatus(ctx, args, variables...)
	if err != nil {
		return err
	}
	if exit.Code == 0 {
		return nil
	}
	if line := a.tellingLine(); line != "" {
		return fmt.Errorf("%w: %s", exit.Err(), line)
	}
	return exit.Err()
}

// ExecStatus is like Exec, but leaves the exit status to the caller. The
// process outlives the worker: the attempt's nth call always means the same
// process, so after a restart it attaches instead of starting another.
func (a *Attempt) ExecStatus(ctx context.Context, args []string, variables ...string) (process.Exit, error) {
	if a.InContainer() {
		return a.execInContainer(ctx, args, variables)
	}
	command, err := a.hostCommand(ctx, args, variables, a.Replaying())
	if err != nil {
		return process.Exit{}, err
	}
	return a.supervise(ctx, command, nil)
}

// supervise starts the attempt's next process, or attaches to it, and waits. beforeStop, if set, is called before it is told to end.
func (a *Attempt) supervise(ctx context.Context, command process.Command, beforeStop func()) (process.Exit, error) {
	attaching := a.Replaying()
	if ctx.Err() != nil && !attaching {
		return process.Exit{}, context.Cause(ctx)
	}
	if err := a.saveSecrets(); err != nil && !attaching {
		return process.Exit{}, err
	}
	running, err := process.Start(a.PrivatePath(processFile(a.processCount)), command)
	if err != nil {
		return process.Exit{}, err
	}
	a.processCount++
	a.Begun = true

	exit, err := running.Wait(ctx)
	if MustEnd(ctx) && errors.Is(err, ctx.Err()) && running.Exited() {
		// It ended by itself while its worker was away or frozen, so that is its result.
		glance, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		exit, err = running.Wait(glance)
		cancel()
	}
	switch {
	case err == nil:
		return exit, nil
	case MustEnd(ctx):
		if beforeStop != nil {
			beforeStop()
		}
		return exit, errors.Join(context.Cause(ctx), running.Stop(a.runner.Grace))
	case errors.Is(err, process.ErrLost):
		return exit, ErrProcessLost
	case exit.Code != 0: // which is the first thing to know
		return exit, fmt.Errorf("%w; %w", exit.Err(), err)
	}
	return exit, err
}

// hostCommand prepares a program to run on the worker itself. One that is only to be attached to needs nothing built.
func (a *Attempt) hostCommand(ctx context.Context, args, variables []string, attaching bool) (process.Command, error) {
	command := process.Command{Log: a.log(), Grace: a.runner.Grace, Interrupts: a.Interrupts}
	if info, err := os.Stat(a.Dir); (err != nil || !info.IsDir()) && !a.Replaying() {
		return command, fmt.Errorf("its working folder %s does not exist", a.Dir)
	}
	environment, err := a.Environ()
	if err != nil {
		return command, err
	}
	command.Env = append(environment, variables...)
	if !attaching {
		command.Env, err = a.withPython(ctx, command.Env)
		if err != nil {
			return command, err
		}
	}
	command.Args, command.Dir, err = a.withSetup(args)
	return command, err
}

// withSetup puts the environment's set-up before a program, and gives the folder to start in.
func (a *Attempt) withSetup(args []string) (line []string, dir string, err error) {
	if a.Spec.Environment.Setup == "" {
		return args, cmp.Or(a.ProgramDir, a.Dir), nil
	}
	setup, err := a.Shell(a.Spec.Environment.Setup)
	if err != nil {
		return nil, "", fmt.Errorf("the environment's setup: %w", err)
	}
	// Inside a function, the set-up has arguments of its own and cannot disturb the program's.
	script := "tideway_setup() { :; " + setup + "\n}\ntideway_setup\n"
	if a.ProgramDir != "" {
		script, args = script+"cd \"$1\"\nshift\n", slices.Concat([]string{a.ProgramDir}, args)
	}
	file, err := a.WriteFile("setup.sh", script+"exec \"$@\"\n")
	return slices.Concat(a.ShellCommand(), []string{file}, args), a.Dir, err
}

// ShellCommand is the command that runs a script with no #! line, on the worker or in the task's image.
func (a *Attempt) ShellCommand() []string {
	if a.InContainer() {
		return []string{"sh", "-c", `if command -v bash >/dev/null; then exec bash -eo pipefail "$@"; fi; exec sh -e "$@"`, "sh"}
	}
	return slices.Clone(DefaultShell())
}

// DefaultShell is the command that runs a script with no #! line. Callers must not change it.
var DefaultShell = sync.OnceValue(func() []string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return []string{bash, "-eo", "pipefail"}
	}
	return []string{"sh", "-e"}
})

// endProcesses stops whatever was started from an attempt's folder and still runs,
// but for the daemons of a process that has ended by itself.
func (r *Runner) endProcesses(dir string) {
	r.removeContainers(dir)
	for n := 0; ; n++ {
		running, err := process.Attach(filepath.Join(dir, processFile(n)))
		if errors.Is(err, process.ErrNotStarted) {
			return
		}
		if err == nil && !running.Over() {
			err = running.Stop(r.Grace)
		}
		if err != nil {
			r.Logger.Error("a process may still be running", "folder", dir, "error", err)
			return
		}
	}
}

// Capture runs a short-lived program beside the attempt's own, and gives its output.
func (a *Attempt) Capture(ctx context.Context, args, variables []string) (string, error) {
	dir, err := os.MkdirTemp(a.privateDir, "aside-")
	if err != nil {
		return "", err
	}
	defer a.runner.remove(dir)
	var command process.Command
	if a.InContainer() {
		defer a.runner.removeContainer(a.containerRecord(filepath.Base(dir)))
		_, command, err = a.containerCommand(ctx, filepath.Base(dir), args, variables)
	} else {
		command, err = a.hostCommand(ctx, args, variables, false)
	}
	if err != nil {
		return "", err
	}
	command.Log, command.Grace = tasklog.Log{Path: filepath.Join(dir, logFile)}, 200*time.Millisecond
	running, err := process.Start(filepath.Join(dir, processFile(0)), command)
	if err != nil {
		return "", err
	}
	exit, err := running.Wait(ctx)
	// A question has been answered, whatever its program left behind.
	if _, left := errors.AsType[*process.BackgroundError](err); err != nil && !left {
		return "", errors.Join(err, running.Stop(0))
	}
	output, err := command.Log.Whole()
	return string(output), cmp.Or(exit.Err(), err)
}
