package tasks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// script is rendered SQL, cut into statements.
type script struct {
	name, text string // name is its file or field, or empty for a task's own script
	statements []sqlparse.Statement
	// rows is how many rows the statements on each line wrote, once they have run.
	rows map[int]int64
}

func newScript(name, text string, dialect sqlparse.Dialect) script {
	return script{name, text, slices.DeleteFunc(sqlparse.Split(text, dialect), sqlparse.OnlyDisplays), map[int]int64{}}
}

func statementsOf(scripts []script) (all []sqlparse.Statement) {
	for _, s := range scripts {
		all = append(all, s.statements...)
	}
	return all
}

// scriptSeparator ends a script's last statement, even after a line comment.
const scriptSeparator = "\n;\n"

func joinScripts(scripts []script) string {
	texts := make([]string, len(scripts))
	for i, s := range scripts {
		texts[i] = s.text
	}
	return strings.Join(texts, scriptSeparator)
}

func (s script) place(line int) string {
	return strings.TrimPrefix(fmt.Sprintf("%s, line %d", s.name, line), ", ")
}
