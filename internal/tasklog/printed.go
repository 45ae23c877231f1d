package tasklog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

const (
	opening, closing = "{setValue(", ")}"
	// longestAssignment is twice what a task's outputs may take.
	longestAssignment = 512 << 10
)

// ErrTooLong says that a printed output is too large to be read.
var ErrTooLong = errors.New("a printed output is too large")

// savedFile holds the last assignment to each key, once the log has overflowed.
func (l Log) savedFile() string { return l.Path + ".printed" }

// tooLongFile exists if what overflowed held an assignment that was too long.
func (l Log) tooLongFile() string { return l.Path + ".too-long" }

// Printed tells set of each ${setValue(key=value)} for one of the log's Outputs.
// The last call for a key has its final value, also if that was cut from the log.
func (l Log) Printed(set func(key, value string)) error {
	if len(l.Outputs) == 0 {
		return nil
	}
	startErr := l.scanFile(l.Path, set)
	pieces, err := l.pieces()
	if err != nil || len(pieces) == 0 {
		return errors.Join(startErr, err)
	}
	end, _, err := l.End()
	if err != nil {
		return err
	}
	endErr := l.scan(bytes.NewReader(end), set)
	savedErr := l.scanFile(l.savedFile(), set)
	if _, err := os.Stat(l.tooLongFile()); err == nil {
		return ErrTooLong
	}
	return errors.Join(startErr, endErr, savedErr)
}

func (l Log) scanFile(path string, set func(key, value string)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(l.scan(file, set), file.Close())
}

func (l Log) scan(text io.Reader, set func(key, value string)) error {
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, 32<<10), longestAssignment)
	scanner.Split(scanAssignments)
	for scanner.Scan() {
		key, value, ok := strings.Cut(scanner.Text(), "=")
		key = strings.TrimSpace(key)
		if ok && slices.Contains(l.Outputs, key) {
			set(key, value)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return ErrTooLong
	}
	return scanner.Err()
}

// scanAssignments splits out what stands between ${setValue( or #{setValue( and the next )}.
func scanAssignments(data []byte, atEOF bool) (advance int, assignment []byte, err error) {
	for from := 0; ; {
		found := bytes.Index(data[from:], []byte(opening))
		if found < 0 {
			return max(len(data)-len(opening), 0), nil, nil
		}
		start := from + found
		from = start + len(opening)
		if start == 0 || data[start-1] != '$' && data[start-1] != '#' {
			continue
		}
		if length := bytes.Index(data[from:], []byte(closing)); length >= 0 {
			return from + length + len(closing), data[from : from+length], nil
		}
		if atEOF {
			return len(data), nil, nil
		}
		return start - 1, nil, nil
	}
}

// Record appends all that a process writes to the log, and saves its printed
// outputs if the log has overflowed. It reads to the end even if the log cannot
// be written, so that the process is neither blocked nor killed.
func (l Log) Record(pipe io.Reader) error {
	// The large buffers are made only once there is output, so that thousands of quiet processes cost little.
	first := make([]byte, 512)
	n, err := io.ReadAtLeast(pipe, first, 1)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return err
	}
	output := io.MultiReader(bytes.NewReader(first[:n]), pipe)
	writer := &patientWriter{log: l}
	latest := map[string]string{}
	var scanErr error
	if len(l.Outputs) > 0 {
		scanErr = l.scan(io.TeeReader(output, writer), func(key, value string) { latest[key] = value })
	}
	if _, err := io.Copy(writer, output); err != nil {
		return err
	}
	pieces, err := l.pieces()
	if err != nil || writer.err != nil || len(pieces) == 0 {
		return errors.Join(writer.err, err)
	}
	if errors.Is(scanErr, ErrTooLong) {
		return os.WriteFile(l.tooLongFile(), nil, 0o600)
	}
	var saved []byte
	for key, value := range latest {
		saved = append(saved, "$"+opening+key+"="+value+closing+"\n"...)
	}
	_, _, err = appendUpTo(l.savedFile(), saved, func(int64) int64 { return int64(len(saved)) })
	return errors.Join(scanErr, err)
}

// patientWriter appends to a log, and keeps its first error to itself.
type patientWriter struct {
	log Log
	err error
}

func (w *patientWriter) Write(data []byte) (int, error) {
	if err := w.log.Append(data); w.err == nil {
		w.err = err
	}
	return len(data), nil
}
