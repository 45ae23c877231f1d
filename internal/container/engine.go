package container

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/phrase"
)

// answerTimeout bounds a call that an engine should answer at once.
const answerTimeout = time.Minute

// ErrAbsent means that the engine has no such container.
var ErrAbsent = errors.New("there is no such container")

// State is how a container stands.
type State struct {
	// Status is such as created, running or exited.
	Status    string
	Running   bool
	ExitCode  int
	OOMKilled bool
}

// Exited reports whether the container's program ran, and has ended.
func (s State) Exited() bool { return s.Status == "exited" || s.Status == "stopped" }

func (c Container) ask(ctx context.Context, args ...string) ([]byte, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, c.Engine, args...)
	command.Stderr, command.WaitDelay = &complaint, time.Second
	answer, err := command.Output()
	if err == nil {
		return answer, nil
	}
	if strings.Contains(strings.ToLower(complaint.String()), "no such container") {
		return nil, ErrAbsent
	}
	return nil, fmt.Errorf("%s %s: %w: %s", c.Engine, args[0], err, phrase.LastLine(complaint.String()))
}

// Inspect asks how the container stands.
func (c Container) Inspect(ctx context.Context) (State, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	answer, err := c.ask(ctx, "container", "inspect", "--format={{json .State}}", c.Name)
	if err != nil {
		return State{}, err
	}
	var state State
	if err := json.Unmarshal(answer, &state); err != nil {
		return State{}, fmt.Errorf("read the state of container %s: %w", c.Name, err)
	}
	return state, nil
}

// HasImage reports whether the engine has an image without pulling it.
func (c Container) HasImage(ctx context.Context, image string) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := c.ask(ctx, "image", "inspect", "--format={{.Id}}", "--", image)
	return err == nil
}

// HasShell reports whether an image can run sh.
func (c Container) HasShell(ctx context.Context, r Run) bool {
	_, err := c.ask(ctx, "run", "--rm", "--network=none", "--pull="+cmp.Or(r.Pull, "missing"), "--entrypoint=sh", "--", r.Image, "-c", ":")
	return err == nil
}

// Follow writes the container's whole log, and returns its state once it has ended.
func (c Container) Follow(ctx context.Context, log io.Writer) (State, error) {
	command := exec.CommandContext(ctx, c.Engine, "logs", "--follow", c.Name)
	command.Stdout, command.Stderr, command.WaitDelay = log, log, time.Second
	if err := command.Run(); err != nil {
		return State{}, fmt.Errorf("read the log of container %s: %w", c.Name, err)
	}
	if _, err := c.ask(ctx, "wait", c.Name); err != nil {
		return State{}, err
	}
	return c.Inspect(ctx)
}

// Stop sends TERM, and KILL after grace. A container that is not there counts as stopped.
func (c Container) Stop(grace time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), grace+answerTimeout)
	defer cancel()
	_, err := c.ask(ctx, "stop", "-t", strconv.Itoa(int(math.Ceil(grace.Seconds()))), c.Name)
	if errors.Is(err, ErrAbsent) {
		return nil
	}
	return err
}

// Remove removes the container, running or not, with its anonymous volumes.
func (c Container) Remove() error {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	_, err := c.ask(ctx, "rm", "--force", "--volumes", c.Name)
	if errors.Is(err, ErrAbsent) {
		return nil
	}
	return err
}
