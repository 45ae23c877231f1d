package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
)

// record is what is known of a process. Its file only grows, by a line of
// "key value" for each fact, so a shell can write it and no writer needs a lock.
type record struct {
	id         string    // tells the process from a later one with its pid
	pid        int       // 0 until it has started
	exit       *Exit     // nil until it has ended
	killAt     time.Time // when the grace of a Stop ends; zero if there was none
	interrupts bool      // it is stopped by INT

	grace   time.Duration // for background work
	left    []string      // the background work that outlasted it
	relayed bool          // its output goes through the relay
	logged  bool          // the relay has written everything
	over    bool          // Wait has seen it, and all that it left, end
}

func readRecord(path string) (record, error) {
	r := record{grace: 10 * time.Second}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	for line := range strings.Lines(string(data)) {
		line, complete := strings.CutSuffix(line, "\n")
		key, value, _ := strings.Cut(line, " ")
		number, err := strconv.ParseInt(value, 10, 64)
		switch {
		case key == "id":
			r.id, r.logged = value, false
		case key == "relayed":
			r.relayed = value == "true"
		case key == "interrupts":
			r.interrupts = value == "true"
		case key == "logged": // that of a start which failed may come late
			r.logged = r.logged || value == r.id
		case key == "left":
			r.left = append(r.left, value)
		case !complete || err != nil: // cut short by a full disk
		case key == "pid":
			r.pid = int(number)
		case key == "exit":
			r.exit = &Exit{Code: int(number)}
		case key == "kill":
			r.killAt = time.UnixMilli(number)
		case key == "grace":
			r.grace = time.Duration(number) * time.Millisecond
		case key == "over":
			r.over = true
		}
	}
	return r, nil
}

// Exited reports whether the program has ended by now, whether or not anyone has seen that.
func (p *Process) Exited() bool {
	r, _ := readRecord(p.path) // without a record, nothing is known to have ended
	return r.exit != nil
}

// Over reports whether a Wait has seen the process end. Whatever still runs then is a daemon, left on purpose.
func (p *Process) Over() bool {
	r, _ := readRecord(p.path) // without a record, nothing is known to be over
	return r.over
}

func appendRecord[Value int64 | string](path, key string, value Value) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s %v\n", key, value)
	return errors.Join(err, file.Close())
}
