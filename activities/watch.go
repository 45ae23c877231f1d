package activities

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
)

// watchLog shows the attempt's log to read, from its start and in whole lines,
// as it grows. The returned function shows the rest.
func (a *attempt) watchLog(read func(lines []byte)) (finish func()) {
	var offset int64
	buffer := make([]byte, 64<<10)
	look := func() {
		file, err := os.Open(a.path(logFile))
		if err != nil {
			return // nothing is logged yet
		}
		defer func() { _ = file.Close() }()
		for {
			n, _ := file.ReadAt(buffer, offset) // a short read is the log's present end
			if end := bytes.LastIndexByte(buffer[:n], '\n') + 1; end > 0 || n < len(buffer) {
				n = end
			}
			if n == 0 {
				return
			}
			read(buffer[:n])
			offset += int64(n)
		}
	}
	stop := every(shipInterval, look)
	return func() {
		stop()
		look()
		end, start, _ := a.log().End() // what cannot be read shows nothing
		if rest := end[min(max(offset-start, 0), int64(len(end))):]; len(rest) > 0 {
			read(rest)
		}
	}
}

// causeLine is how Java, Python, Hive and Spark SQL begin the line that says what went wrong.
var causeLine = regexp.MustCompile(
	`(?m)(?:^|> )(?:Exception in thread "main" |Caused by: |FAILED: |Error: |Error in query: )(.+)|^((?:[\w.]+(?:Exception|Error): |\[[A-Z_.]{8,}\] ).+)`,
)

// loggedCause picks the last such line of the log, which is otherwise buried under a stack trace.
func (a *attempt) loggedCause() string {
	if len(a.spec.Task.SecretOutputs) > 0 {
		return "" // the log is not safe to quote until those are known
	}
	end, _, _ := a.log().End() // a log that cannot be read names no cause
	if a.log().Cut() {
		end = a.secrets.afterGap(end)
	}
	causes := causeLine.FindAllSubmatch(end[max(len(end)-64<<10, 0):], -1)
	if len(causes) == 0 {
		return ""
	}
	return string(bytes.Join(causes[len(causes)-1][1:], nil))
}

// sightings are what a tool's log has said of its job.
type sightings struct {
	job             *job
	attempt         *attempt
	ids             []string
	link, complaint string
	killed          bool // a signal ended the tool, so it has not had its say
}

func (s *sightings) read(lines []byte) {
	find := func(pattern *regexp.Regexp) (found []string) {
		if pattern != nil {
			for _, match := range pattern.FindAllSubmatch(lines, -1) {
				found = append(found, string(slices.Concat(match[1:]...)))
			}
		}
		return found
	}
	if complaints := find(s.job.complaint); len(complaints) > 0 && s.complaint == "" {
		s.complaint = complaints[0]
	}
	link := s.link
	if links := find(s.job.link); len(links) > 0 {
		link = links[len(links)-1]
	}
	s.saw(link, find(s.job.id)...)
}

// saw shows the job's id and link on its attempt.
func (s *sightings) saw(link string, ids ...string) {
	var note api.Note
	for _, id := range ids {
		if id != "" && !slices.Contains(s.ids, id) {
			s.ids, note.Remote = append(s.ids, id), id
		}
	}
	if link != s.link && strings.HasPrefix(link, "http") {
		s.link, note.Link = link, link
	}
	if note.Remote != "" || note.Link != "" {
		_ = s.attempt.note(note) // it fails only if the attempt is no longer wanted
	}
}
