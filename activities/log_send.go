package activities

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
)

const (
	logInterval = 200 * time.Millisecond
	logChunk    = 1 << 20

	cutNotice = "\n[tideway: the log is cut here, since it has passed --max-log or a disk is nearly full; its end is kept]\n"
)

// logSender copies an attempt's log to the server, masked. It notes how far it
// has come, and the server writes by offset, so a restart leaves no gap or repeat.
type logSender struct {
	*Attempt
	read, written int64 // masking makes these differ
	toldCut       bool
	refusedAt     time.Time // when the server last had no room
}

// sendLog sends the log as it grows. The returned function sends the rest.
func (a *Attempt) sendLog(ctx context.Context) (finish func()) {
	s := &logSender{Attempt: a}
	if a.Spec.Resumed {
		s.loadProgress()
	}
	report := func(err error) {
		if err != nil && a.runner.alive.Err() == nil {
			a.runner.Logger.Error("a task's log was not sent", "task", a.Ref.Label(), "error", err)
		}
	}
	stop := func() {}
	// Secret outputs are known only at the end, so such a log waits until then.
	if len(a.Spec.Task.SecretOutputs) == 0 {
		stop = a.followLog(func() { report(s.sendSoFar()) })
	}
	return func() {
		stop()
		if ctx.Err() == nil || MustEnd(ctx) {
			report(s.sendRest())
		}
	}
}

func (s *logSender) loadProgress() {
	data, err := os.ReadFile(s.PrivatePath(shippedFile))
	if err == nil {
		_, err = fmt.Sscanf(string(data), "%d %d\n", &s.read, &s.written)
	}
	if err != nil {
		s.read, s.written = 0, 0 // sending it all again gives the same log
	}
}

func noRoom(err error) bool { return api.KindOf(err) == api.ErrorNoRoom }

// write ends the server's log with data, after what was sent of the log's start.
func (s *logSender) write(data []byte, closing bool) error {
	r := s.runner
	piece := api.LogPiece{Ref: s.Ref, Offset: s.written, Data: data, Closing: closing}
	return retrySend(r.alive, r.Logger, func() error { return r.Server.WriteLog(r.alive, piece) })
}

// sendSoFar sends what is new of a log that is still growing.
func (s *logSender) sendSoFar() error {
	if time.Since(s.refusedAt) < 5*time.Second {
		return nil
	}
	before, cut := s.read, s.log().Cut()
	err := s.sendStart()
	if noRoom(err) {
		s.refusedAt, err = time.Now(), nil
	}
	if err != nil {
		return err
	}
	if s.read > before {
		s.toldCut = false // what was sent has replaced the notice
		progress := fmt.Appendf(nil, "%d %d\n", s.read, s.written)
		if err := os.WriteFile(s.PrivatePath(shippedFile), progress, 0o600); err != nil {
			return fmt.Errorf("note how much was sent: %w", err)
		}
	}
	if !cut || s.toldCut {
		return nil
	}
	s.toldCut = true
	return s.write([]byte(cutNotice), true)
}

// sendStart sends what it can of the log's first file. It holds back an end that could begin a secret.
func (s *logSender) sendStart() (err error) {
	file, err := os.Open(s.PrivatePath(logFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	// Only a process that has no relay writes past the limit.
	size = min(size, s.log().StartLimit())
	buffer := make([]byte, max(min(size-s.read, logChunk), 0))
	for s.read < size {
		chunk := buffer[:min(size-s.read, logChunk)]
		if _, err := file.ReadAt(chunk, s.read); err != nil {
			return err
		}
		masked, consumed := s.secrets.stream(chunk, false)
		if consumed == 0 && len(chunk) == logChunk { // nothing but overlapping secrets
			masked, consumed = s.secrets.stream(chunk, true)
		}
		if consumed == 0 {
			break
		}
		err := s.write(masked, false)
		if noRoom(err) && s.read == 0 && len(chunk) > files.ScarceLog { // a short start is taken regardless
			size = files.ScarceLog / 2
			continue
		} else if err != nil {
			return err
		}
		s.read, s.written = s.read+int64(consumed), s.written+int64(len(masked))
	}
	return nil
}

// sendRest completes the server's log. Where some must be left out, it says so and sends the end.
func (s *logSender) sendRest() error {
	if err := s.sendStart(); err != nil && !noRoom(err) {
		return err
	}
	end, offset, err := s.log().End()
	total := offset + int64(len(end))
	if err != nil || s.read >= total {
		return err
	}
	var masked []byte
	if offset > s.read {
		masked = s.secrets.afterGap(end)
	} else {
		masked, _ = s.secrets.stream(end[s.read-offset:], true)
		if err := s.write(masked, true); !noRoom(err) {
			return err
		}
	}
	// A server that is short of room takes only a shorter end.
	for _, room := range []int{len(masked), files.ShortLog - 512, files.ScarceLog - 512} {
		kept := fromLineStart(masked[max(len(masked)-room, 0):])
		missing := humanize.IBytes(uint64(max(total-s.read-int64(len(kept)), 0)))
		err = s.write(fmt.Appendf(nil, "%s[tideway: about %s are left out]\n%s", cutNotice, missing, kept), true)
		if !noRoom(err) {
			break
		}
	}
	return err
}

// fromLineStart drops the broken line that text begins with, unless that is most of it.
func fromLineStart(text []byte) []byte {
	return text[bytes.IndexByte(text[:len(text)/2], '\n')+1:]
}
