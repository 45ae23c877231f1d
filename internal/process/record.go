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
	id     string    // tells the process from a later one with its pid
	pid    int       // 0 until it has started
	exit   *Exit     // nil until it has ended
	killAt time.Time // when the grace of a Stop ends; zero if there was none
}

func readRecord(path string) (record, error) {
	var r record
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
			r.id = value
		case !complete || err != nil: // cut short by a full disk
		case key == "pid":
			r.pid = int(number)
		case key == "exit":
			r.exit = &Exit{Code: int(number)}
		case key == "kill":
			r.killAt = time.UnixMilli(number)
		}
	}
	return r, nil
}

func appendRecord(path, key string, value int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s %d\n", key, value)
	return errors.Join(err, file.Close())
}
