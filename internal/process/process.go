// Package process runs programs that outlive the worker that started them.
//
// Each process has a record, in one file. Whoever knows its path can attach to
// the process, wait for its exit status and stop it, and a program is started at
// most once for a record, however its starter dies. Nothing is synced to disk,
// so a loss of power may forget a start: where a start is known to have been
// tried before a reboot, call Attach and not Start.
package process

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/tideway-dev/tideway/internal/tasklog"
)

var (
	// ErrNotStarted means that the program never ran, so it is safe to start.
	ErrNotStarted = errors.New("the process was not started")
	// ErrLost means that the process is gone and left no exit status, as after a
	// reboot. What it did is unknown.
	ErrLost = errors.New("the process was lost: it ended without an exit status")
	// ErrLogIncomplete means that some of what the process wrote is not in its log.
	ErrLogIncomplete = errors.New("its log could not be written whole, so printed outputs may be missing; is the worker's disk full?")
)

// Command is a program to run. Its standard input is empty.
type Command struct {
	// Args is the program and its arguments. A bare name is looked up in Env's
	// PATH, or in ours if Env has none. A relative path starts at Dir.
	Args []string
	// Dir is the working folder; "" is ours.
	Dir string
	// Env is the whole environment, as name=value. Of two equal names the last
	// wins. On Unix, PWD and a variable that marks the process's tree are added.
	Env []string
	// Log takes standard output and error; without a path, they are discarded.
	Log tasklog.Log
	// Grace is how long the program's background work may go on after it has exited.
	Grace time.Duration
	// Interrupts has a stop send INT in the place of TERM.
	Interrupts bool
}

// BackgroundError says that a program exited before its background work had ended, and that this was killed.
type BackgroundError struct {
	Left  []string // the first few processes
	Grace time.Duration
}

func (e *BackgroundError) Error() string {
	return fmt.Sprintf("it left background work that still ran %s after it had exited, and was ended unfinished: %s; "+
		"end the script with `wait` to let that finish, or start it with `setsid` to leave it running", e.Grace, strings.Join(e.Left, ", "))
}

// Exit is how a process ended.
type Exit struct {
	// Code is the exit status, or, as in a shell, 128 plus the number of the
	// signal that killed it.
	Code int
}

// Err returns nil for success, and otherwise says how the process ended.
func (e Exit) Err() error {
	switch signal := e.Code - 128; {
	case e.Code == 0:
		return nil
	case 0 < signal && signal < 32 && runtime.GOOS != "windows":
		return fmt.Errorf("killed by signal %d (%s)", signal, syscall.Signal(signal))
	}
	return fmt.Errorf("exit status %d", e.Code)
}
