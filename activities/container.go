package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/container"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/process"
)

// A container's process is the engine's client, which stays attached and outlives the worker like any other.
// A record in the attempt's folder names the container from before its start until it has been removed.
const containerRecordEnd = ".container"

// InContainer reports whether the task's processes run in an image.
func (t *Task) InContainer() bool { return t.Spec.Environment.Image != "" }

func (a *Attempt) containerRecord(id string) string { return a.PrivatePath(id + containerRecordEnd) }

// containerRun renders the environment's container.
func (t *Task) containerRun() (container.Run, error) {
	e := t.Spec.Environment
	var failures []error
	text := func(written pipeline.Text) string {
		expanded, err := t.Text(written)
		if err == nil && expanded != string(written) && t.HasSecret(expanded) {
			err = errors.New("a secret would be on the engine's command line; pass it in env")
		}
		failures = append(failures, err)
		return expanded
	}
	run := container.Run{Image: text(e.Image), User: text(e.User), Network: text(e.Network), CPUs: e.CPUs, Memory: e.Memory, Pull: e.Pull}
	for _, volume := range e.Volumes {
		run.Volumes = append(run.Volumes, text(volume))
	}
	if err := errors.Join(failures...); err != nil {
		return run, fmt.Errorf("the environment's container: %w", err)
	}
	return run, nil
}

// containerCommand prepares a container, in which the run's folder and the attempt's have the paths that they have outside.
func (a *Attempt) containerCommand(
	ctx context.Context, id string, args, variables []string,
) (c container.Container, command process.Command, err error) {
	c.Engine, err = container.FindEngine()
	if err != nil {
		return c, command, err
	}
	c.Name = "tideway-" + a.Ref.UUID() + "-" + id
	run, err := a.containerRun()
	if err != nil {
		return c, command, err
	}
	run.Interrupts = a.Interrupts
	for i, volume := range run.Volumes {
		if strings.HasPrefix(volume, ".") {
			run.Volumes[i] = a.root + string(filepath.Separator) + volume
		}
	}
	run.Volumes = append(run.Volumes, a.root+":"+a.root, a.privateDir+":"+a.privateDir)
	own, err := a.ownEnviron()
	if err != nil {
		return c, command, err
	}
	run.Args, run.Dir, err = a.withSetup(args)
	if err != nil {
		return c, command, err
	}
	if len(run.Args) == 0 || run.Args[0] == "" {
		return c, command, errors.New("the command names no program")
	}
	run.EnvFile = id + ".env" // relative, since Podman takes a comma in a path for a list
	variables, err = a.hideSecretsFrom(ctx, c, &run, append(own, variables...))
	if err != nil {
		return c, command, err
	}
	file, passed := container.SplitVariables(variables)
	for _, entry := range passed {
		name, _, _ := strings.Cut(entry, "=")
		run.Passed = append(run.Passed, name)
	}
	if !a.HasFile(run.EnvFile) {
		record, _ := json.Marshal(c) // it holds only text
		err = errors.Join(os.WriteFile(a.containerRecord(id), record, 0o600), os.WriteFile(a.PrivatePath(run.EnvFile), []byte(file), 0o600))
	}
	if err == nil && run.User != "" {
		err = a.openFolders()
	}
	command = process.Command{
		Args: c.Command(run), Dir: a.privateDir, Env: append(workerEnvironment(), passed...), Log: a.log(), Grace: a.runner.Grace,
	}
	return c, command, err
}

// hideSecretsFrom has a container read its secrets from a private file, if its image has a shell. It gives the other variables.
func (a *Attempt) hideSecretsFrom(ctx context.Context, c container.Container, run *container.Run, variables []string) ([]string, error) {
	plain, script := container.SplitSecrets(variables, a.HasSecret)
	name := run.EnvFile + ".sh"
	if script == "" {
		return variables, nil
	}
	decided := a.HasFile(run.EnvFile) // before the worker was restarted
	if decided && !a.HasFile(name) || !decided && run.Args[0] != "sh" && !c.HasShell(ctx, *run) {
		return variables, nil
	}
	run.Args = container.Sourcing(a.PrivatePath(name), run.Args)
	if decided {
		return plain, nil
	}
	return plain, os.WriteFile(a.PrivatePath(name), []byte(script), 0o600)
}

// openFolders lets a container's own user into what is mounted. On the worker, the folders above
// these keep others out. A project that runs in place belongs to its user, and stays as it is.
func (a *Attempt) openFolders() error {
	folders := []string{a.privateDir}
	if a.Spec.Root == "" {
		folders = append(folders, a.root)
	}
	for _, folder := range folders {
		err := filepath.WalkDir(folder, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
				return nil // another task has removed it, or a container's user owns it
			}
			if info, err := entry.Info(); err == nil {
				owner := info.Mode().Perm() & 0o700
				_ = os.Chmod(file, owner|owner>>3|owner>>6) // likewise
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// initComplaint is how Podman's first process says that it could not start a program, which it does not name.
var initComplaint = regexp.MustCompile(`^ERROR \(catatonit:\d+\): failed to exec`)

// containerEnd is what came of a container. It is saved, since the container is removed before the outcome is stored.
type containerEnd struct {
	Code  int    `json:"code"`
	Error string `json:"error,omitempty"`
}

func (a *Attempt) execInContainer(ctx context.Context, args, variables []string) (process.Exit, error) {
	id := strconv.Itoa(a.processCount)
	c, command, err := a.containerCommand(ctx, id, args, variables)
	if err != nil {
		return process.Exit{}, err
	}
	var stopErr error
	stop := func() { stopErr = c.Stop(a.runner.Grace) }
	exit, err := a.supervise(ctx, command, stop)

	var end containerEnd
	if saved, readErr := os.ReadFile(a.PrivatePath(id + ".end")); readErr == nil && json.Unmarshal(saved, &end) == nil {
		err = nil
	} else if ctx.Err() == nil && (err == nil || errors.Is(err, ErrProcessLost)) {
		end, err = a.awaitContainer(ctx, c, exit, err != nil)
		if err != nil && MustEnd(ctx) {
			stop()
		}
	} else {
		end.Code = exit.Code
	}
	if err != nil && ctx.Err() != nil && !MustEnd(ctx) {
		return exit, err // the worker is leaving, and the container carries on
	}
	if err == nil && end.Code != 0 && end.Error == "" && initComplaint.MatchString(a.tellingLine()) {
		end.Error = "the image cannot run its program: " + args[0] + ": " + a.tellingLine()
	}
	if err == nil {
		saved, _ := json.Marshal(end) // it holds only text and a number
		err = os.WriteFile(a.PrivatePath(id+".end"), saved, 0o600)
	}
	if !a.runner.removeContainer(a.containerRecord(id)) && stopErr != nil {
		err = fmt.Errorf("%w; container %s may still be running: %w", err, c.Name, stopErr)
	}
	if err == nil && end.Error != "" {
		err = errors.New(end.Error)
	}
	return process.Exit{Code: end.Code}, err
}

// awaitContainer asks the engine what came of a container whose client has ended, or was lost.
func (a *Attempt) awaitContainer(ctx context.Context, c container.Container, client process.Exit, lost bool) (containerEnd, error) {
	// The client's status is not the container's if a signal has killed or detached it.
	state, err := c.Inspect(ctx)
	if err == nil && (state.Running || state.Exited() && (lost || state.ExitCode != client.Code)) {
		_, _ = logWriter{a}.Write([]byte("The link to the container was lost. Its log follows from the start.\n"))
		state, err = c.Follow(ctx, logWriter{a})
	}
	run, renderErr := a.containerRun()
	switch {
	case ctx.Err() != nil:
		return containerEnd{}, context.Cause(ctx)
	case renderErr != nil:
		return containerEnd{}, renderErr
	case (lost || client.Code == 0) && (err != nil || !state.Exited()):
		return containerEnd{}, ErrProcessLost
	case errors.Is(err, container.ErrAbsent) && !c.HasImage(ctx, run.Image):
		reason := "could not be pulled: " + a.tellingLine()
		if run.Pull == "never" {
			reason = "pull is never"
		}
		return containerEnd{client.Code, fmt.Sprintf("the image %s is not on the worker, and %s", run.Image, reason)}, nil
	case err != nil || !state.Exited():
		return containerEnd{client.Code, fmt.Sprintf("%s could not run the container: %s", filepath.Base(c.Engine), a.tellingLine())}, nil
	}
	return containerEnd{state.ExitCode, describeMemoryKill(state, run.Memory)}, nil
}

// describeMemoryKill says that a container ran out of memory, if it did. Not every engine can tell that from another KILL.
func describeMemoryKill(state container.State, limit string) string {
	const killed = 128 + 9
	switch {
	case state.ExitCode == 0:
	case state.OOMKilled && limit == "":
		return "its container ran out of memory: the worker has no more"
	case state.OOMKilled:
		return "its container ran out of memory, at the limit of " + limit + "; raise the environment's memory"
	case state.ExitCode == killed && limit != "":
		return "its container was killed, most likely because it ran out of memory at the limit of " + limit + "; raise the environment's memory"
	}
	return ""
}

// logWriter adds to an attempt's log.
type logWriter struct{ a *Attempt }

func (w logWriter) Write(text []byte) (int, error) { return len(text), w.a.log().Append(text) }

// removeContainers stops and removes those that were started from an attempt's folder.
func (r *Runner) removeContainers(dir string) {
	entries, _ := os.ReadDir(dir) // without the folder, it has started none
	for _, entry := range entries {
		if record := filepath.Join(dir, entry.Name()); strings.HasSuffix(record, containerRecordEnd) {
			if c, ok := readContainerRecord(record); ok {
				_ = c.Stop(r.Grace) // removing it kills it
			}
			r.removeContainer(record)
		}
	}
}

func readContainerRecord(record string) (c container.Container, ok bool) {
	data, err := os.ReadFile(record)
	return c, err == nil && json.Unmarshal(data, &c) == nil
}

// removeContainer removes the container of a record, and reports whether it is gone.
func (r *Runner) removeContainer(record string) bool {
	c, ok := readContainerRecord(record)
	if !ok {
		return true
	}
	if err := c.Remove(); err != nil {
		r.Logger.Error("a container was not removed", "container", c.Name, "error", err)
		return false
	}
	_ = os.Remove(record) // at worst it is removed again
	return true
}
