//go:build linux || darwin

package process

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// relayTimeout is how long the relay may take to write what a pipe holds.
const relayTimeout = time.Minute

// relayLock names the file that the relay keeps locked until it is done with a record's process.
func relayLock(record string) string { return record + ".relay" }

// ourRelay is the one that this process has started, if any.
var ourRelay relayClient

type relayClient struct {
	mu     sync.Mutex
	socket *net.UnixConn
	pid    int
}

// openLog returns the writing end of a pipe that the relay records.
func openLog(record string, order relayRequest) (int, error) {
	receipt, err := open(record, syscall.O_WRONLY|syscall.O_APPEND)
	if err != nil {
		return 0, err
	}
	defer closeFD(receipt)
	lock, err := open(relayLock(record), syscall.O_RDONLY|syscall.O_CREAT)
	if err != nil {
		return 0, err
	}
	defer closeFD(lock)
	if err := syscall.Flock(lock, syscall.LOCK_SH); err != nil {
		return 0, err
	}
	ends, err := privatePair(func(ends *[2]int) error { return syscall.Pipe(ends[:]) })
	if err != nil {
		return 0, err
	}
	read, write := ends[0], ends[1]
	defer closeFD(read)
	// A program that runs as another user, as under sudo, may then open /dev/stderr too.
	_ = syscall.Fchmod(write, 0o622)
	err = syscall.SetNonblock(read, true)
	if err == nil {
		err = ourRelay.send(order, read, receipt, lock)
	}
	if err != nil {
		closeFD(write)
		return 0, err
	}
	return write, nil
}

// privatePair makes two descriptors that no child inherits by accident.
func privatePair(create func(ends *[2]int) error) (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := create(&ends); err != nil {
		return ends, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return ends, nil
}

// send gives the relay an order. It starts the relay if there is none, or if the last has died.
func (c *relayClient) send(order relayRequest, fds ...int) error {
	body, err := json.Marshal(order)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.socket != nil && c.write(body, fds) == nil {
		return nil
	}
	if err := c.start(); err != nil {
		return err
	}
	return c.write(body, fds)
}

func (c *relayClient) write(body []byte, fds []int) error {
	_ = c.socket.SetWriteDeadline(time.Now().Add(relayTimeout)) // a socket takes deadlines
	length := binary.BigEndian.AppendUint32(nil, uint32(len(body)))
	_, _, err := c.socket.WriteMsgUnix(length, syscall.UnixRights(fds...), nil)
	if err == nil {
		_, err = c.socket.Write(body)
	}
	if err != nil {
		_ = c.socket.Close()
		c.socket = nil
	}
	return err
}

// start starts the relay in a session of its own, where no signal for the worker or for a process's tree reaches it.
func (c *relayClient) start() (err error) {
	program := "/proc/self/exe" // which still works once an upgrade has replaced the file
	if runtime.GOOS != "linux" {
		program, err = os.Executable()
		if err != nil {
			return err
		}
	}
	ends, err := privatePair(func(ends *[2]int) (err error) {
		*ends, err = syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
		return err
	})
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "relay"), os.NewFile(uintptr(ends[1]), "worker")
	defer func() { _ = errors.Join(ours.Close(), theirs.Close()) }()
	socket, err := net.FileConn(ours)
	if err != nil {
		return err
	}
	relay := &exec.Cmd{
		Path: program, Args: []string{relayName}, Env: []string{}, Dir: "/", Stdin: theirs, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := relay.Start(); err != nil {
		return errors.Join(err, socket.Close())
	}
	c.socket, c.pid = socket.(*net.UnixConn), relay.Process.Pid
	go func() { _ = relay.Wait() }() // each record says how its log fared
	return nil
}

// finishLog returns once all that the ended process wrote is in its log.
func (p *Process) finishLog() error {
	r, err := readRecord(p.path)
	if err != nil || !r.relayed || r.logged {
		return err
	}
	released := make(chan error, 1)
	go func() { released <- awaitLock(relayLock(p.path), syscall.LOCK_EX) }()
	// A daemon may hold the pipe open. Growing the file in this way needs no room on the disk.
	hurry := time.AfterFunc(20*time.Millisecond, func() { _ = os.Truncate(relayLock(p.path), 1) })
	defer hurry.Stop()
	select {
	case err = <-released:
	case <-time.After(relayTimeout):
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r, err = readRecord(p.path)
	if err == nil && !r.logged {
		return ErrLogIncomplete
	}
	return err
}

// awaitLock returns when a file's lock can be had.
func awaitLock(path string, how int) error {
	fd, err := open(path, syscall.O_RDWR)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	for {
		if err := syscall.Flock(fd, how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
