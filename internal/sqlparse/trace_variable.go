package sqlparse

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// variable is where the value of an SQL variable came from.
type variable struct {
	from  origins
	reads *reads
}

// variablesWith returns the variables among which a name is kept.
func (t *tracer) variablesWith(name syntax.Ident) map[string]variable {
	if t.dialect == SparkSQL || t.dialect == ANSI || t.dialect != SQLServer && strings.HasPrefix(name.Text, "@") {
		return t.session
	}
	return t.locals
}

func (t *tracer) store(target syntax.Variable, from origins, rd *reads) {
	if target.Name.Text == "" {
		return
	}
	variables, key := t.variablesWith(target.Name), target.Name.Key()
	if old, ok := variables[key]; ok && target.Conditional {
		from, rd = t.union(old.from, from), &reads{uses: []*reads{old.reads, rd}}
	}
	variables[key] = variable{from, rd}
}

func (t *tracer) recall(name syntax.Ident, rd *reads) origins {
	v, ok := t.variablesWith(name)[name.Key()]
	if ok {
		rd.uses = append(rd.uses, v.reads)
	}
	return v.from
}
