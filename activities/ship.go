package activities

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	shipInterval = 200 * time.Millisecond
	shipChunk    = 1 << 20
)

// shipper copies an attempt's log to the server, masked. It notes how far it
// has come, and the server writes by offset, so a restart leaves no gap or repeat.
type shipper struct {
	*attempt
	read, written int64 // masking makes these differ
}

// shipLog sends the log as it grows. The returned function sends the rest.
func (a *attempt) shipLog(ctx context.Context) (finish func()) {
	s := &shipper{attempt: a}
	if a.spec.Resumed {
		s.recall()
	}
	send := func(final bool) {
		if err := s.send(final); err != nil && a.runner.alive.Err() == nil {
			a.runner.Logger.Error("a task's log was not sent", "task", a.ref.Label(), "error", err)
		}
	}
	stop := func() {}
	// Secret outputs are known only at the end, so such a log waits until then.
	if len(a.spec.Task.SecretOutputs) == 0 {
		stop = every(shipInterval, func() { send(false) })
	}
	return func() {
		stop()
		if ctx.Err() == nil || mustEnd(ctx) {
			send(true)
		}
	}
}

func (s *shipper) recall() {
	data, err := os.ReadFile(s.path(shippedFile))
	if err == nil {
		_, err = fmt.Sscanf(string(data), "%d %d\n", &s.read, &s.written)
	}
	if err != nil {
		s.read, s.written = 0, 0 // sending it all again gives the same log
	}
}

func (s *shipper) send(final bool) (err error) {
	info, err := os.Stat(s.path(logFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() <= s.read {
		return nil
	} else if err != nil {
		return err
	}
	file, err := os.Open(s.path(logFile))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	buffer := make([]byte, min(info.Size()-s.read, shipChunk))
	for s.read < info.Size() {
		n, err := file.ReadAt(buffer, s.read)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		masked, consumed := s.secrets.stream(buffer[:n], final && s.read+int64(n) >= info.Size())
		if consumed == 0 && n == shipChunk { // nothing but overlapping secrets
			masked, consumed = s.secrets.stream(buffer, true)
		}
		if consumed == 0 {
			break
		}
		r := s.runner
		if err := tell(r.alive, r.Logger, func() error { return r.Host.WriteLog(r.alive, s.ref, s.written, masked) }); err != nil {
			return err
		}
		s.read, s.written = s.read+int64(consumed), s.written+int64(len(masked))
	}
	if final {
		return nil
	}
	return os.WriteFile(s.path(shippedFile), fmt.Appendf(nil, "%d %d\n", s.read, s.written), 0o600)
}
