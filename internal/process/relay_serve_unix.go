//go:build linux || darwin

package process

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/tideway-dev/tideway/internal/tasklog"
)

// The relay is a copy of this program that records the pipes of a worker's
// processes in their logs. A process cannot be given the log's file, which
// opening /dev/stderr would truncate and which nothing would bound; nor a pipe
// to its worker, which it must outlive. The relay ends when its worker has gone
// and its last pipe is closed.
const (
	relayName = "tideway-log"
	// largestPipe is the most that a pipe holds, unless its system was set otherwise.
	largestPipe = 1 << 20
	// finishPoll is how often the relay looks whether to stop waiting for a pipe.
	finishPoll = 20 * time.Millisecond
)

// relayRequest asks the relay to record a pipe. On the socket, its length comes
// first, in four bytes that carry the descriptors of a recording.
type relayRequest struct {
	ID  string // the process's
	Log tasklog.Log
}

// Whichever program starts processes, a test too, must be able to act as their relay.
func init() {
	if len(os.Args) == 1 && os.Args[0] == relayName {
		serveRelay()
		os.Exit(0)
	}
}

func serveRelay() {
	// The processes may be sent the same signal, and still have something to say.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	socket, err := net.FileConn(os.Stdin)
	if err != nil {
		return
	}
	var recordings sync.WaitGroup
	for {
		next, err := receive(socket.(*net.UnixConn))
		if err != nil {
			break
		}
		recordings.Go(next.run)
	}
	// A worker that is still there then starts another relay.
	_ = errors.Join(socket.Close(), os.Stdin.Close())
	recordings.Wait()
}

// recording is the relay's work for one process.
type recording struct {
	relayRequest
	pipe   int // which does not block
	record int // the process's, to append to
	// lock is held until the recording is done. Its file is empty, and grows when no more is to be waited for.
	lock int
}

func receive(socket *net.UnixConn) (*recording, error) {
	var length [4]byte
	control := make([]byte, syscall.CmsgSpace(3*4))
	n, controlSize, _, _, err := socket.ReadMsgUnix(length[:], control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:controlSize])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("an order came without descriptors")
	}
	fds, _ := syscall.ParseUnixRights(&messages[0]) // after an error, there are none
	r := &recording{}
	if n == len(length) && len(fds) == 3 {
		r.pipe, r.record, r.lock = fds[0], fds[1], fds[2]
		order := make([]byte, binary.BigEndian.Uint32(length[:]))
		if _, err := io.ReadFull(socket, order); err == nil && json.Unmarshal(order, &r.relayRequest) == nil {
			return r, nil
		}
	}
	for _, fd := range fds {
		closeFD(fd)
	}
	return nil, errors.New("an order was cut short")
}

func (r *recording) run() {
	input := &pipeReader{fd: r.pipe, file: os.NewFile(uintptr(r.pipe), "pipe")}
	recorded, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		r.awaitFinish(recorded)
		_ = input.file.SetReadDeadline(time.Now()) // a pipe takes deadlines
	}()
	if r.Log.Record(input) == nil {
		_, _ = syscall.Write(r.record, []byte("logged "+r.ID+"\n")) // without it, the log counts as incomplete
	}
	_ = syscall.Flock(r.lock, syscall.LOCK_UN)
	close(recorded)
	<-watched
	closeFD(r.lock)
	closeFD(r.record)

	// A daemon that holds the pipe would be killed by its next write if nothing read it.
	_ = input.file.SetReadDeadline(time.Time{})
	_, _ = io.Copy(io.Discard, input.file)
	_ = input.file.Close()
}

// awaitFinish returns when the pipe has ended, or no more is to be waited for.
func (r *recording) awaitFinish(recorded <-chan struct{}) {
	// A wait for a lock takes a thread, which a short process is not worth.
	select {
	case <-recorded:
		return
	case <-time.After(finishPoll):
	}
	// Waiting for the wrapper's lock only spares the polling while the process lives.
	if syscall.Flock(r.record, syscall.LOCK_SH) == nil {
		_ = syscall.Flock(r.record, syscall.LOCK_UN)
	}
	var file syscall.Stat_t
	for syscall.Fstat(r.lock, &file) == nil && file.Size == 0 && file.Nlink > 0 {
		select {
		case <-recorded:
			return
		case <-time.After(finishPoll):
		}
	}
}

// pipeReader reads a pipe. After the file's deadline, it reads only what the pipe already holds.
type pipeReader struct {
	fd      int
	file    *os.File
	overdue bool
	late    int // bytes read since the deadline
}

func (r *pipeReader) Read(into []byte) (int, error) {
	if !r.overdue {
		n, err := r.file.Read(into)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		r.overdue = true
	}
	if r.late >= largestPipe {
		return 0, io.EOF
	}
	n, err := syscall.Read(r.fd, into)
	if n == 0 || errors.Is(err, syscall.EAGAIN) {
		r.late = largestPipe
		return 0, io.EOF
	} else if err != nil {
		return 0, err
	}
	r.late += n
	return n, nil
}
