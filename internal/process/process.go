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
	"syscall"
)

var (
	// ErrNotStarted means that the program never ran, so it is safe to start.
	ErrNotStarted = errors.New("the process was not started")
	// ErrLost means that the process is gone and left no exit status, as after a
	// reboot. What it did is unknown.
	ErrLost = errors.New("the process was lost: it ended without an exit status")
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
	// Log is the file that standard output and error append to; "" discards them.
	Log string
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
