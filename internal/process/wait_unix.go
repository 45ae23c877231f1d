//go:build linux || darwin

package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"
)

// leftoverGrace is the time between TERM and KILL for what a process leaves.
const leftoverGrace = 2 * time.Second

// Process is a started program. It is safe for concurrent use, and holds nothing
// that needs closing.
type Process struct {
	path string // of its record
	id   string
	pid  int // the wrapper's, and so the number of the session and the group

	// Only for our own child: done is closed once exit and err are set.
	done    chan struct{}
	started time.Time
	exit    Exit
	err     error
}

// Wait returns the exit status, once the process has ended and so has whatever
// it left in its session, and its log is written. It returns ErrLost if there is
// no status; a *BackgroundError and ErrLogIncomplete come with the status. If ctx
// ends first, Wait returns ctx's error and the process carries on.
func (p *Process) Wait(ctx context.Context) (Exit, error) {
	if p.done != nil {
		select {
		case <-p.done:
			return p.exit, p.err
		case <-ctx.Done():
			return Exit{}, ctx.Err()
		}
	}
	// Only a parent can wait for a process, so this waits for its wrapper's lock.
	alive, err := p.alive()
	if alive && err == nil {
		released := make(chan error, 1)
		go func() { released <- awaitLock(p.path, syscall.LOCK_SH) }() // it cannot be cancelled, and ends with the process
		select {
		case err = <-released:
		case <-ctx.Done():
			return Exit{}, ctx.Err()
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Exit{}, err
	}
	return p.finish(ctx, nil, false)
}

// alive reports whether the wrapper still holds its lock.
func (p *Process) alive() (bool, error) {
	fd, err := open(p.path, syscall.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer closeFD(fd)
	locked, err := tryLock(fd, syscall.LOCK_SH)
	return !locked, err
}

// reap waits for our own child, whether or not anyone calls Wait.
func (p *Process) reap() {
	defer close(p.done)
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.pid, &status, 0, nil)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(p.pid, &status, 0, nil)
	}
	var exit *Exit
	if err == nil && status.Exited() {
		exit = &Exit{Code: status.ExitStatus()}
	}
	p.exit, p.err = p.finish(context.Background(), exit, true)
}

// finish ends what a dead wrapper left, and returns the outcome. Exit is the
// wrapper's own status, if we saw it: it stands in where the record could not be
// written. Recent says that the pid cannot have been reused yet.
func (p *Process) finish(ctx context.Context, exit *Exit, recent bool) (Exit, error) {
	r, err := readRecord(p.path)
	if err != nil && exit == nil {
		return Exit{}, err
	}
	if r.id != "" && r.pid == 0 {
		return Exit{}, fmt.Errorf("%w: its start could not be recorded in %s; is the disk full?", ErrNotStarted, p.path)
	}
	if r.exit != nil {
		exit = r.exit
	}

	t := &tree{process: p, owned: recent}
	switch {
	case r.over:
	case !r.killAt.IsZero(): // a Stop has sent TERM, and its grace still counts
		err = t.end(r.killAt)
	case exit == nil: // the program may still run, and must not overlap a retry
		err = t.stop(time.Now().Add(leftoverGrace))
	default:
		err = p.settleBackground(ctx, r, recent)
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return Exit{}, err
		}
	}
	logErr := p.finishLog()
	if exit == nil {
		return Exit{}, errors.Join(ErrLost, err)
	}
	if err == nil && !r.over {
		_ = appendRecord(p.path, "over", int64(1)) // at worst, its daemons are ended with it
	}
	return *exit, errors.Join(err, logErr)
}

// Stop sends TERM to the process and all its descendants, then KILL to those
// that outlast grace. It returns once all are gone, or names those that remain.
func (p *Process) Stop(grace time.Duration) error {
	killAt := time.Now().Add(grace)
	// Tells Wait not to cut the grace short. A full disk must not prevent a stop.
	_ = appendRecord(p.path, "kill", killAt.UnixMilli())
	if err := (&tree{process: p}).stop(killAt); err != nil {
		return err
	}
	_ = p.finishLog() // a process that was stopped has no outputs to miss
	return nil
}
