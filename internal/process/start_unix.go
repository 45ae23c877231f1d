//go:build linux || darwin

package process

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

// Start starts c at most once for the record at path, which it creates. If a
// program was started there before, by this process or an earlier one, Start
// attaches to it instead. After an error, this call has started nothing.
//
// The starter locks the record and hands the lock to the wrapper by forking, so
// at every instant either the lock is held, or the record says truly whether
// the program ran. The kernel frees the lock when the wrapper dies, which makes
// it a sign of life that reused pids, zombies and reboots cannot fake.
func Start(path string, c Command) (*Process, error) {
	fd, err := open(path, syscall.O_RDWR|syscall.O_CREAT|syscall.O_APPEND)
	if err != nil {
		return nil, err
	}
	defer closeFD(fd)

	r, err := awaitRecord(fd, path, syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	if r.pid != 0 {
		return &Process{path: path, id: r.id, pid: r.pid}, nil
	}
	return launch(fd, path, c)
}

// Attach returns the process that was started for this record, running or
// ended, or ErrNotStarted if there is none.
func Attach(path string) (*Process, error) {
	fd, err := open(path, syscall.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotStarted
	} else if err != nil {
		return nil, err
	}
	defer closeFD(fd)

	r, err := awaitRecord(fd, path, syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	if r.pid == 0 {
		return nil, ErrNotStarted
	}
	return &Process{path: path, id: r.id, pid: r.pid}, nil
}

// awaitRecord waits out a start that is under way. If the record that it returns has
// no pid, nothing was started, and fd holds the lock.
func awaitRecord(fd int, path string, lock int) (record, error) {
	deadline := time.Now().Add(time.Minute)
	for pause := time.Millisecond; time.Now().Before(deadline); pause = sleep(pause) {
		locked, err := tryLock(fd, lock)
		if err != nil {
			return record{}, fmt.Errorf("lock %s: %w", path, err)
		}
		var stat syscall.Stat_t
		if locked && syscall.Fstat(fd, &stat) == nil && stat.Size == 0 {
			return record{}, nil // the usual case
		}
		if r, err := readRecord(path); err != nil || locked || r.pid != 0 {
			return r, err
		}
	}
	return record{}, fmt.Errorf("another start holds %s and makes no progress", path)
}

var devNull = sync.OnceValues(func() (int, error) { return open(os.DevNull, syscall.O_RDWR) })

// launch starts the wrapper, which inherits the locked record.
func launch(recordFD int, path string, c Command) (*Process, error) {
	id := rand.Text()
	args, env, err := wrap(c, id)
	if err != nil {
		return nil, err
	}
	input, err := devNull()
	if err != nil {
		return nil, err
	}
	// This write finds a full disk now, and claims the block that the wrapper will
	// write to. It starts a new line, in case an earlier try was cut short.
	facts := fmt.Sprintf("\nid %s\ngrace %d\nrelayed %t\ninterrupts %t\n", id, c.Grace.Milliseconds(), c.Log.Path != "", c.Interrupts)
	if _, err := syscall.Write(recordFD, []byte(facts)); err != nil {
		return nil, &fs.PathError{Op: "write", Path: path, Err: err}
	}
	output, errorOutput := input, input
	if c.Log.Path != "" {
		output, err = openLog(path, relayRequest{id, c.Log})
		if err != nil {
			return nil, fmt.Errorf("hand the log to its relay: %w", err)
		}
		defer closeFD(output)
		// ssh and others make their standard error non-blocking. If standard output
		// shared that flag, the tee of "ssh host job | tee" would fail on a full pipe.
		errorOutput, err = open(fmt.Sprint("/dev/fd/", output), syscall.O_WRONLY|syscall.O_NONBLOCK)
		if err == nil {
			defer closeFD(errorOutput)
			err = syscall.SetNonblock(errorOutput, false)
		}
		if err != nil {
			errorOutput = output
		}
	}
	pid, err := syscall.ForkExec(args[0], args, &syscall.ProcAttr{
		Dir:   c.Dir,
		Env:   env,
		Files: []uintptr{uintptr(input), uintptr(output), uintptr(errorOutput), uintptr(recordFD)},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, explainLaunch(c, err)
	}
	p := &Process{path: path, id: id, pid: pid, done: make(chan struct{}), started: time.Now()}
	go p.reap()
	return p, nil
}

func explainLaunch(c Command, err error) error {
	if errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf(
			"start %s: its arguments and environment are larger than the system allows; pass large values in a file: %w",
			c.Args[0],
			err,
		)
	}
	if c.Dir != "" {
		if _, statErr := os.Stat(c.Dir + "/."); statErr != nil {
			return fmt.Errorf("start %s: working folder %s: %w", c.Args[0], c.Dir, errors.Unwrap(statErr))
		}
	}
	return fmt.Errorf("start %s under %s: %w", c.Args[0], shell, err)
}

// open spares the several system calls with which os.OpenFile sets up polling.
func open(path string, flags int) (int, error) {
	for {
		fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, 0o600)
		if err == nil {
			return fd, nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return -1, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func closeFD(fd int) { _ = syscall.Close(fd) }

func tryLock(fd, how int) (bool, error) {
	err := syscall.Flock(fd, how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return false, nil
	}
	return err == nil, err
}

const longestPause = 100 * time.Millisecond

// sleep pauses between two looks at something, and returns the next pause.
func sleep(pause time.Duration) time.Duration {
	time.Sleep(pause)
	return min(2*pause, longestPause)
}
