package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// The severities of a Diagnostic.
const (
	SeverityError   = "error"
	SeverityWarning = "warning"
)

// Diagnostic is one problem in a project's files.
type Diagnostic struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
	Severity string `json:"severity"`
	Rule     string `json:"rule"`
	Message  string `json:"message"`
}

// String returns file:line:column: message.
func (d Diagnostic) String() string {
	return fmt.Sprintf("%s:%d:%d: %s", d.File, d.Line, d.Column, d.Message)
}

// Diagnostics are ordered by file and position.
type Diagnostics []Diagnostic

// HasErrors reports whether any is more than a warning.
func (ds Diagnostics) HasErrors() bool {
	return slices.ContainsFunc(ds, func(d Diagnostic) bool { return d.Severity == SeverityError })
}

// Error lists the diagnostics a line each, and marks the warnings.
func (ds Diagnostics) Error() string {
	lines := make([]string, len(ds))
	for i, d := range ds {
		if d.Severity == SeverityWarning {
			d.Message = "warning: " + d.Message
		}
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// Suggest returns `; did you mean "x"?` for the known word closest to word, or
// nothing if none is close.
func Suggest(word string, known []string) string {
	if best := closest(word, known); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}

func closest(word string, known []string) string {
	length := utf8.RuneCountInString(word)
	if length > maxNameLength {
		return ""
	}
	lower := strings.ToLower(word)
	best, tooFar := "", min((length+1)/3, 3)+1
	for _, candidate := range known {
		if gap := utf8.RuneCountInString(candidate) - length; max(gap, -gap) >= tooFar || candidate == word {
			continue
		}
		other := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(lower, other)
		if distance == 2 && sameLetters(lower, other) {
			distance = 1 // two letters swapped are one slip
		}
		if distance < tooFar {
			best, tooFar = candidate, distance
		}
	}
	return best
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}

// suggestOrList is Suggest, falling back on the choices when they are few.
func suggestOrList(word string, known []string) string {
	if hint := Suggest(word, known); hint != "" || len(known) == 0 || len(known) > 12 {
		return hint
	}
	return "; choose from " + strings.Join(known, ", ")
}

// abridge joins names, leaving out the middle of a long series.
func abridge(names []string, separator string) string {
	const ends = 20
	if len(names) > 2*ends+1 {
		names = slices.Concat(names[:ends], []string{fmt.Sprintf("(%d more)", len(names)-2*ends)}, names[len(names)-ends:])
	}
	return strings.Join(names, separator)
}
