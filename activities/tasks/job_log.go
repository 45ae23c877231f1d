package tasks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
)

// logFindings are what a tool's log has said of its job.
type logFindings struct {
	job           *job
	attempt       *activities.Attempt
	ids, signs    []string
	link, failure string
	killed        bool // a signal ended the tool, so it has not had its say
}

func (s *logFindings) read(lines []byte) {
	find := func(pattern *regexp.Regexp) (found []string) {
		if pattern != nil {
			for _, match := range pattern.FindAllSubmatch(lines, -1) {
				found = append(found, string(slices.Concat(match[1:]...)))
			}
		}
		return found
	}
	if complaints := find(s.job.failurePattern); len(complaints) > 0 && s.failure == "" {
		s.failure = complaints[0]
	}
	for _, sign := range find(s.job.signPattern) {
		if !slices.Contains(s.signs, sign) {
			s.signs = append(s.signs, sign)
		}
	}
	link := s.link
	if links := find(s.job.linkPattern); len(links) > 0 {
		link = links[len(links)-1]
	}
	s.record(link, find(s.job.idPattern)...)
}

// record shows the job's id and link on its attempt.
func (s *logFindings) record(link string, ids ...string) {
	var note api.Note
	for _, id := range ids {
		if id != "" && !slices.Contains(s.ids, id) {
			s.ids, note.Remote = append(s.ids, id), id
		}
	}
	if link != s.link && strings.HasPrefix(link, "http") {
		s.link, note.Link = link, link
	}
	// These fail only if the attempt is no longer wanted.
	if tag := s.attempt.Spec.Memo[submitted]; tag != "" && note.Remote != "" {
		_ = s.attempt.Remember(loggedID(tag, note.Remote), note.Remote)
	}
	if note.Remote != "" || note.Link != "" {
		_ = s.attempt.Note(note)
	}
}
