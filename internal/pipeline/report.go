package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// reporter collects diagnostics. A node may be met many times, through aliases
// and defaults, but each of its problems is kept once.
type reporter struct {
	found map[Diagnostic]bool
	// failures counts every report of an error, so that a caller can tell
	// whether a step went well.
	failures int
	compared int // words looked at for suggestions
	// use is the use of a template whose tasks are being read, if any.
	use usePlace
}

func (r *reporter) add(d Diagnostic) {
	if d.Severity == SeverityError {
		r.failures++
	}
	d.Message = r.use.explain(d.Message)
	r.found[d] = true
}

// within reports a problem at a byte of a scalar's text.
func (r *reporter) within(n *document.Node, offset int, severity, rule, message string) {
	line, column := n.Position(offset)
	r.add(Diagnostic{n.File(), line, column, severity, rule, message})
}

func (r *reporter) errorf(n *document.Node, rule, format string, args ...any) {
	r.add(Diagnostic{n.File(), n.Line, n.Column, SeverityError, rule, fmt.Sprintf(format, args...)})
}

func (r *reporter) warnf(n *document.Node, rule, format string, args ...any) {
	r.add(Diagnostic{n.File(), n.Line, n.Column, SeverityWarning, rule, fmt.Sprintf(format, args...)})
}

// fileErrorf reports a problem with a file as a whole.
func (r *reporter) fileErrorf(file, rule, format string, args ...any) {
	r.add(Diagnostic{file, 1, 1, SeverityError, rule, fmt.Sprintf(format, args...)})
}

// suggest is Suggest for choices that may be many. It gives up after a while,
// so that thousands of mistakes among thousands of names stay quick to report.
func (r *reporter) suggest(word string, choices func() []string) string {
	const maxComparisons = 1_000_000
	if r.compared > maxComparisons {
		return ""
	}
	known := choices()
	r.compared += len(known)
	return Suggest(word, known)
}

func (r *reporter) sorted() Diagnostics {
	var all Diagnostics
	for d := range r.found {
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return all
}

// keyOf returns the node of a map's key, for problems with the key itself.
func keyOf(n *document.Node, key string) *document.Node {
	if entry, ok := n.Entry(key); ok {
		return entry.Key
	}
	return n
}

func entriesOf(n *document.Node) []document.Entry {
	if n == nil {
		return nil
	}
	return n.Entries
}
