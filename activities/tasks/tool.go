package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/phrase"
)

// tool is an outside program.
type tool struct {
	name string
	// home is the variable that names its installation. Without it, the PATH is searched.
	home string
	// folder is where it lies in there. Default: bin.
	folder string
	// python marks a script that is run by $PYTHON_LAUNCHER, if that is set.
	python bool
	// install, if set, says how to get it.
	install string
}

// notFoundStatus is how a shell exits when it has no such program.
const notFoundStatus = 127

func (t tool) missing(cause error) error {
	where := "put it on the PATH of the worker or of the task's environment"
	if t.home != "" {
		where = "set " + t.home + " on the worker or in the task's environment, or put it on the PATH"
	}
	return fmt.Errorf("%s was not found; %s (%w)", t.name, cmp.Or(t.install, where), cause)
}

func onlyShellKnows(a *activities.Attempt) bool {
	return a.Spec.Environment.Setup != "" || a.InContainer()
}

// toolCommand gives the command line that runs a tool.
func toolCommand(a *activities.Attempt, t tool, args []string) ([]string, error) {
	folder := cmp.Or(t.folder, "bin")
	if onlyShellKnows(a) {
		// The set-up or the image may say where the tool is, so only the shell can tell.
		script := `set -- "` + t.name + `" "$@"; `
		if t.home != "" {
			script = fmt.Sprintf(`set -- "${%s:+$%[1]s/%s/}%s" "$@"; `, t.home, folder, t.name)
		}
		if t.python {
			script += `[ -z "$PYTHON_LAUNCHER" ] || set -- "$PYTHON_LAUNCHER" "$@"; `
		}
		return slices.Concat([]string{"sh", "-c", script + `exec "$@"`, t.name}, args), nil
	}
	home, err := a.Variable(t.home)
	if home == "" || err != nil {
		return slices.Concat([]string{t.name}, args), err
	}
	program := []string{filepath.FromSlash(path.Join(home, folder, t.name))}
	launcher, _ := a.Variable("PYTHON_LAUNCHER") // its error would have come with home
	if t.python && launcher != "" {
		program = slices.Insert(program, 0, launcher)
	}
	return append(program, args...), nil
}

// execTool runs a tool as the attempt's supervised process.
func execTool(ctx context.Context, a *activities.Attempt, t tool, args []string, variables ...string) (status int, err error) {
	command, err := toolCommand(a, t, args)
	if err != nil {
		return 0, err
	}
	exit, err := a.ExecStatus(ctx, command, variables...)
	switch {
	case errors.Is(err, exec.ErrNotFound),
		errors.Is(err, fs.ErrNotExist) && !a.StartedProcess() && command[0] != t.name && !onlyShellKnows(a):
		return 0, t.missing(err)
	case err != nil:
		return 0, err
	case exit.Code == notFoundStatus && onlyShellKnows(a):
		return exit.Code, t.missing(exit.Err())
	case exit.Code != 0:
		return exit.Code, fmt.Errorf("%s: %w", t.name, exit.Err())
	}
	return 0, nil
}

// askTimeout bounds a question to a cluster, whose clients retry for many minutes.
const askTimeout = 90 * time.Second

// askTool runs a tool briefly in the task's environment, and gives what it printed.
// Unlike the attempt's own processes, it runs afresh each time.
func askTool(ctx context.Context, a *activities.Attempt, t tool, args []string, variables ...string) (string, error) {
	command, err := toolCommand(a, t, args)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answer, err := a.Capture(ctx, command, variables)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", t.missing(err)
	case err != nil:
		return answer, fmt.Errorf("%s: %w: %s", t.name, err, a.Excerpt(phrase.LastLine(answer), 300))
	}
	return answer, nil
}

// property writes a line of a Java properties file in ASCII, since tools differ on such a file's encoding.
func property(name, value string) string {
	escape := func(text string) string {
		var out strings.Builder
		for _, unit := range utf16.Encode([]rune(text)) {
			if unit <= ' ' || unit > '~' || strings.ContainsRune(`\=:#!`, rune(unit)) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			} else {
				out.WriteRune(rune(unit))
			}
		}
		return out.String()
	}
	return escape(name) + "=" + escape(value) + "\n"
}
