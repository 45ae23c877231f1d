package lineage

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Statement is SQL from the log of another system.
type Statement struct {
	SQL      string    `json:"sql"`
	Time     time.Time `json:"time,omitzero" doc:"When it ran. Default: now."`
	Job      string    `json:"job,omitempty" maxLength:"500" doc:"Who ran it. Default: a job named after what it writes."`
	Database string    `json:"database,omitempty" maxLength:"200" doc:"Replaces the database in the address."`
	Line     int       `json:"line,omitempty" doc:"Its place in the log, for messages."`
}

// LogReader finds the statements in a log, line by line.
type LogReader struct {
	pattern *regexp.Regexp
	line    int
	open    *Statement // it may go on in the next line
	rest    strings.Builder
}

// NewLogReader reads JSON Lines or, given a pattern, the lines that match it.
func NewLogReader(pattern string) (*LogReader, error) {
	if pattern == "" {
		return &LogReader{}, nil
	}
	compiled, err := regexp.Compile(pattern)
	if err == nil && compiled.SubexpIndex("sql") < 0 {
		err = errors.New("the pattern needs a group named sql, as in 'statement: (?P<sql>.*)'")
	}
	return &LogReader{pattern: compiled}, err
}

// Feed takes the next line, and gives the statement that it completes, if any.
// Under a pattern, an indented line continues the statement before it.
func (l *LogReader) Feed(line string) (*Statement, error) {
	l.line++
	line = strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n")
	if strings.TrimSpace(line) == "" {
		return nil, nil
	} else if l.pattern == nil {
		return l.fromJSON(line)
	}
	match := l.pattern.FindStringSubmatch(line)
	if match == nil && l.open != nil && (line[0] == ' ' || line[0] == '\t') {
		l.rest.WriteString("\n" + line)
		return nil, nil
	}
	done := l.Flush()
	if match == nil {
		return done, nil
	}
	var err error
	l.open, err = l.statement(func(name string) string { return append([]string{""}, match...)[l.pattern.SubexpIndex(name)+1] })
	return done, err
}

// Flush gives the statement that was still open.
func (l *LogReader) Flush() *Statement {
	done := l.open
	if l.open = nil; done != nil {
		done.SQL += l.rest.String()
	}
	l.rest.Reset()
	return done
}

func (l *LogReader) fromJSON(line string) (*Statement, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(line), &fields); err != nil {
		return nil, fmt.Errorf("line %d is not a JSON object; for a log of plain text, give a pattern", l.line)
	}
	text := func(key string) (value string) {
		_ = json.Unmarshal(fields[key], &value) // what is not text is not ours
		return value
	}
	known := map[string]string{
		"sql": cmp.Or(text("sql"), text("query"), text("statement")), "time": cmp.Or(text("time"), text("timestamp"), unixTime(fields["time"]), unixTime(fields["timestamp"])),
		"job": text("job"), "database": cmp.Or(text("database"), text("db")),
	}
	if known["sql"] == "" {
		return nil, fmt.Errorf("line %d has no text under sql, query or statement", l.line)
	}
	return l.statement(func(name string) string { return known[name] })
}

// unixTime reads seconds since 1970, or thousandths of them down to nanoseconds, which their size tells apart.
// Any other number, such as a duration, gives nothing.
func unixTime(raw json.RawMessage) string {
	number, _ := strconv.ParseFloat(string(raw), 64)
	for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
		if seconds := number / perSecond; 1e9 <= seconds && seconds < 1e10 {
			return time.UnixMilli(int64(math.Round(seconds * 1e3))).UTC().Format(time.RFC3339Nano)
		}
	}
	return ""
}

func (l *LogReader) statement(field func(name string) string) (*Statement, error) {
	s := &Statement{SQL: field("sql"), Time: ParseTime(field("time")), Job: field("job"), Database: field("database"), Line: l.line}
	if field("time") != "" && s.Time.IsZero() {
		return nil, fmt.Errorf("line %d: %q is not a time such as 2027-03-01 02:00:00+08:00", l.line, field("time"))
	}
	return s, nil
}
