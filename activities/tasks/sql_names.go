package tasks

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// namePart is a word, or a quoted name that holds nothing which any dialect reads as its end.
const namePart = `([\p{L}\p{N}_][\p{L}\p{N}_$]*|"` + quotedText + `"|` + "`" + quotedText + "`" + `|\[` + quotedText + `\])`

const quotedText = `[\p{L}\p{N}_ .-]+`

var sqlName = textFormat{regexp.MustCompile(`^` + namePart + `(\.` + namePart + `)*$`), "a name such as orders or sales.orders"}

// plainName lets through only what cannot be more than a name in SQL.
func plainName(name string, previewing bool) (string, error) {
	if name != "" && name != "*" && !previewing && !sqlName.MatchString(name) {
		return "", fmt.Errorf("%q is not %s", name, sqlName.want)
	}
	return name, nil
}

// sqlName expands the name of a table, a column or a routine.
func (r *renderer) sqlName(name pipeline.Text) string {
	return r.keep(plainName(r.text(name), r.Previewing()))
}

// oneQuery expands a single statement, and leaves it fit to stand inside another.
func (r *renderer) oneQuery(query pipeline.SQLScript, dialect sqlparse.Dialect) string {
	statements := sqlparse.Split(r.sql(query, "", dialect), dialect)
	if len(statements) != 1 {
		r.fail(errors.New("a query must be exactly one statement"))
		return ""
	}
	return statements[0].Text
}
