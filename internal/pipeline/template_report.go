package pipeline

import (
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// usePlace is a task, or a list of them, in one use of a template.
type usePlace struct {
	binding *binding
	at      *document.Node
}

// inside has each problem that is reported name a place in a template and the uses that lead to it, until leave is called.
func (r *reporter) inside(b *binding, at *document.Node) (leave func()) {
	before := r.use
	r.use = usePlace{b, at}
	return func() { r.use = before }
}

// explain adds to a message the template and the place of each use, from the innermost.
func (u usePlace) explain(message string) string {
	if u.binding == nil {
		return message
	}
	var steps []string
	for b := u.binding; b != nil; b = b.outer {
		if b.template == nil {
			continue
		}
		where := ""
		if steps == nil {
			where = " at " + place(u.at)
		}
		steps = append(steps, fmt.Sprintf("in template %q%s, used as %q at %s", b.template.name, where, b.use, place(b.at)))
	}
	if steps == nil {
		return shortName(message)
	}
	return shortName(message) + " (" + strings.Join(steps, ", ") + ")"
}

func place(n *document.Node) string { return fmt.Sprintf("%s:%d:%d", n.File(), n.Line, n.Column) }
