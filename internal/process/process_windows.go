package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// Process is a started program. Windows has no wrapper, so a process that ends
// while no worker watches is lost, and what it leaves running is not ended. Nor
// has it a relay, so the log's file has no bound.
type Process struct {
	path string // of its record
	pid  int
	done chan struct{} // closed once it has ended, and any status is recorded
}

// Start starts c at most once for the record at path, which it creates. If a
// program was started there before, Start attaches to it instead.
func Start(path string, c Command) (*Process, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return Attach(path)
	} else if err != nil {
		return nil, err
	}
	child, err := launch(c)
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	defer func() { _ = child.Release() }()
	handle, id := openProcess(child.Pid)
	_, _ = fmt.Fprintf(file, "id %s\npid %d\n", id, child.Pid) // it runs regardless; at worst it is lost
	_ = file.Close()
	return watch(path, child.Pid, handle), nil
}

func launch(c Command) (*os.Process, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("the command names no program")
	}
	log, err := os.OpenFile(cmp.Or(c.Log.Path, os.DevNull), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(lookPath(c), c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, append([]string{}, c.Env...), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	err = cmd.Start()
	return cmd.Process, err
}

// lookPath searches the command's own PATH, and leaves the rest to os/exec.
func lookPath(c Command) string {
	var folders []string
	for _, variable := range c.Env {
		if name, value, _ := strings.Cut(variable, "="); strings.EqualFold(name, "PATH") {
			folders = filepath.SplitList(value)
		}
	}
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, c.Args[0])); err == nil && filepath.Base(c.Args[0]) == c.Args[0] {
			return path
		}
	}
	return c.Args[0]
}

// Attach returns the process that was started for this record, running or
// ended, or ErrNotStarted if there is none.
func Attach(path string) (*Process, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotStarted
	}
	r, err := readRecord(path)
	if err != nil {
		return nil, err
	}
	handle, id := openProcess(r.pid)
	if handle != 0 && id != r.id {
		_ = windows.CloseHandle(handle)
		handle = 0
	}
	return watch(path, r.pid, handle), nil
}

// openProcess returns a handle, or 0, and the creation time that tells the
// process from others that had its pid.
func openProcess(pid int) (handle windows.Handle, id string) {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return 0, ""
	}
	var created, unused windows.Filetime
	_ = windows.GetProcessTimes(handle, &created, &unused, &unused, &unused)
	return handle, strconv.FormatInt(created.Nanoseconds(), 10)
}

func watch(path string, pid int, handle windows.Handle) *Process {
	p := &Process{path: path, pid: pid, done: make(chan struct{})}
	if handle == 0 {
		close(p.done)
		return p
	}
	go func() {
		defer close(p.done)
		var code uint32
		if _, err := windows.WaitForSingleObject(handle, windows.INFINITE); err == nil && windows.GetExitCodeProcess(handle, &code) == nil {
			_ = appendRecord(path, "exit", int64(code)) // Wait reports a missing status
		}
		_ = windows.CloseHandle(handle)
	}()
	return p
}

// Wait returns the exit status once the process has ended, or ErrLost if there
// is none. If ctx ends first, Wait returns ctx's error and the process carries on.
func (p *Process) Wait(ctx context.Context) (Exit, error) {
	select {
	case <-p.done:
	case <-ctx.Done():
		return Exit{}, ctx.Err()
	}
	r, err := readRecord(p.path)
	if r.exit == nil {
		return Exit{}, cmp.Or(err, ErrLost)
	}
	return *r.exit, nil
}

// Stop ends the process and its descendants. Windows has no TERM for them to
// handle, so they get no grace.
func (p *Process) Stop(time.Duration) error {
	select {
	case <-p.done:
		return nil
	default:
	}
	output, _ := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.pid)).CombinedOutput()
	select {
	case <-p.done:
		return nil
	case <-time.After(10 * time.Second):
		return fmt.Errorf("process %d survives taskkill: %s", p.pid, output)
	}
}
