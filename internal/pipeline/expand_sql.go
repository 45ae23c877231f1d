package pipeline

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// sqlContexts returns what surrounds each segment that is a reference.
func sqlContexts(segments []segment, dialect sqlparse.Dialect) []sqlparse.Context {
	var script strings.Builder
	var holes []sqlparse.Hole
	for _, segment := range segments {
		if segment.ref != nil {
			holes = append(holes, sqlparse.Hole{Start: script.Len(), End: script.Len() + len(segment.text)})
		}
		script.WriteString(segment.text)
	}
	contexts := make([]sqlparse.Context, len(segments))
	if len(holes) == 0 {
		return contexts
	}
	found := sqlparse.Contexts(script.String(), holes, dialect)
	for i, segment := range segments {
		if segment.ref != nil {
			contexts[i], found = found[0], found[1:]
		}
	}
	return contexts
}

// SQL returns a script in which every value is data in the given dialect.
func (s *Scope) SQL(script SQLScript, dialect sqlparse.Dialect) (string, error) {
	segments := scan(string(script))
	contexts := sqlContexts(segments, dialect)

	// Code that is pasted on purpose may change what surrounds the other values.
	pasted := false
	for i, part := range segments {
		if part.ref != nil && part.ref.has("raw") && contexts[i].Kind != sqlparse.InComment {
			r, err := s.present(part.ref, dialect)
			if err != nil {
				return "", err
			}
			segments[i], pasted = segment{text: r.String()}, true
		}
	}
	if pasted {
		contexts = sqlContexts(segments, dialect)
	}

	var out strings.Builder
	for i, segment := range segments {
		text := segment.text
		if segment.ref != nil && contexts[i].Kind != sqlparse.InComment {
			var err error
			if text, err = s.sqlValue(*segment.ref, contexts[i], dialect); err != nil {
				return "", err
			}
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

func (s *Scope) sqlValue(ref reference, context sqlparse.Context, dialect sqlparse.Dialect) (string, error) {
	// In SQL itself, a last filter of id or sql says what the value is here,
	// rather than quoting it for a language nested further in.
	write, bare := context.Value, context.Kind == sqlparse.Bare
	isName := false
	if n := len(ref.filters) - 1; n >= 0 && ref.filters[n].name == "id" {
		write, isName, ref.filters = context.Identifier, true, ref.filters[:n]
	} else if n >= 0 && ref.filters[n].name == "sql" && bare {
		write = func(text string) (string, error) { return sqlparse.Literal(text, dialect), nil }
		ref.filters = ref.filters[:n]
	}
	r, err := s.resolve(&ref, dialect)
	switch {
	case err != nil:
		return "", err
	case r.unknown() && r.IsText():
		return r.text, nil
	case r.IsNull() && (!bare || isName):
		return "", ref.errorf("%w", errNull)
	}
	values, isList := r.List()
	if !isList || !bare {
		values = []Value{r.Value}
	}
	if isName && (len(values) == 0 || slices.ContainsFunc(values, Value.IsNull)) {
		return "", ref.errorf("it holds no name")
	} else if len(values) == 0 {
		return "NULL", nil // IN (NULL) matches nothing, where IN () does not parse
	}
	texts := make([]string, len(values))
	for i, value := range values {
		if value.IsNull() {
			texts[i] = "NULL"
		} else if texts[i], err = write(value.String()); err != nil {
			return "", ref.errorf("%w", err)
		}
		s.conceal(r, texts[i])
	}
	return strings.Join(texts, ", "), nil
}
