package pipeline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/shell"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

var shellVariable = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$|^[0-9]+$`)

// ownSegments scans source code, and drops the references that are not ours.
func (s *Scope) ownSegments(source string) (segments []segment, err error) {
	isTask := func(name string) bool {
		result, failure := s.result(name)
		if failure != nil {
			err = failure
		}
		return result != nil
	}
	segments = keepOwn(scan(source), s.in.Params, isTask)
	return segments, err
}

// keepOwn returns segments with the references that are not ours turned to text.
func keepOwn(segments []segment, params Values, isTask func(string) bool) []segment {
	own := slices.Clone(segments)
	for i, segment := range own {
		if segment.ref != nil && !segment.ref.inSource(params, isTask) {
			own[i].ref = nil
		}
	}
	return own
}

// shellParts gives the shell's parser a hole for each reference. A stranger's
// ${a.b} gets one too, which stays unfilled, because the parser would refuse it.
func shellParts(segments []segment) []shell.Part {
	parts := make([]shell.Part, len(segments))
	for i, segment := range segments {
		parts[i] = shell.Part{Text: segment.text, Hole: segment.ref != nil}
		if ref := readReference(segment.text); ref != nil && ref.source == segment.text && ref.foreignToShell() {
			parts[i].Hole = true
		}
	}
	return parts
}

// foreignToShell reports whether a shell would call r a bad substitution.
func (r *reference) foreignToShell() bool {
	name, _, _ := strings.Cut(r.name, "-") // ${name-default} is the shell's own
	return r.name != "" && r.name != "-" && (!shellVariable.MatchString(name) || (len(r.filters) > 0 && r.key == "" && name == r.name))
}

// Shell returns a complete script, with its line numbers kept, in which every
// value arrives byte for byte as data. A script whose #! line names something
// other than a shell is treated as Python is.
func (s *Scope) Shell(source ShellScript) (string, error) {
	if interpreter, isShell := shell.Interpreter(string(source)); !isShell {
		return s.code(string(source), interpreter)
	}
	segments, err := s.ownSegments(string(source))
	if err != nil {
		return "", err
	}
	segments, err = s.pasteSnippets(segments)
	if err != nil {
		return "", err
	}
	parts := shellParts(segments)
	script, syntaxErr := shell.Parse(parts)

	// Code that is pasted on purpose may change what surrounds the other values.
	// A time expression is its author's own text, and may be pasted too.
	pasted, values := false, false
	for i, segment := range segments {
		switch {
		case segment.ref == nil:
		case !segment.ref.has("raw") && (syntaxErr == nil || segment.ref.clock == ""):
			values = true
		case syntaxErr != nil || script.Live(i):
			r, err := s.present(segment.ref, sqlparse.ANSI)
			if err != nil {
				return "", err
			}
			if !r.standIn {
				parts[i], pasted = shell.Part{Text: r.String()}, true
			}
		}
	}
	if !values {
		var out strings.Builder
		for _, part := range parts {
			out.WriteString(part.Text)
		}
		return out.String(), nil
	}
	if pasted {
		script, syntaxErr = shell.Parse(parts)
	}
	if syntaxErr != nil {
		return "", fmt.Errorf("cannot place values in a script that does not parse: %w", syntaxErr)
	}
	return s.fillShell(script, segments)
}

// pasteSnippets replaces the |raw references to snippets, and leaves the others,
// which a preview shows as written. One that fails may yet turn out to be in a comment.
func (s *Scope) pasteSnippets(segments []segment) (_ []segment, err error) {
	isSnippet := func(i int) bool {
		r, err := s.present(segments[i].ref, sqlparse.ANSI)
		return err == nil && r.isSnippet()
	}
	for slices.ContainsFunc(segments, func(part segment) bool { return part.ref != nil && part.ref.has("raw") }) {
		script, syntaxErr := shell.Parse(shellParts(segments))
		live := func(i int) bool { return (syntaxErr != nil || script.Live(i)) && isSnippet(i) }
		var pasted bool
		segments, pasted, err = s.paste(segments, sqlparse.ANSI, live)
		if err != nil || !pasted {
			break
		}
	}
	return segments, err
}

func (s *Scope) fillShell(script *shell.Script, segments []segment) (string, error) {
	values := map[int]shell.Value{}
	for i, segment := range segments {
		ref := segment.ref
		if ref == nil || ref.has("raw") || !script.Live(i) {
			continue
		}
		dialect := sqlparse.ANSI
		if ref.has("sql") || ref.has("id") {
			dialect = commandDialect(script.Command(i))
		}
		r, err := s.present(ref, dialect)
		if err != nil {
			return "", err
		} else if r.unknown() && r.IsText() && lone(scan(r.text)) != nil {
			continue // in a preview, a value that is not known stays as written
		}
		value := shell.Value{Text: r.String()}
		if r.kind == listKind {
			value.Words = r.words()
		}
		values[i] = value
		for _, word := range r.words() { // as `set -x` would print it
			if strings.Contains(word, "'") {
				s.conceal(r, shell.Quote(word))
			}
		}
	}
	return script.Fill(values)
}

// Python returns source with its |raw references pasted in. Any other
// reference to a known value is an error.
func (s *Scope) Python(source PythonScript) (string, error) { return s.code(string(source), "Python") }

func (s *Scope) code(source, language string) (string, error) {
	segments, err := s.ownSegments(source)
	if err != nil {
		return "", err
	}
	for _, segment := range segments {
		if ref := segment.ref; ref != nil && !ref.fitForCode() {
			return "", ref.errorf("%s", inCodeProblem(language))
		}
	}
	r, err := s.join(segments, sqlparse.ANSI, nil)
	return r.text, err
}

// fitForCode reports whether r may be pasted into a language that we cannot
// quote for. A time expression may: its text is its author's own.
func (r *reference) fitForCode() bool { return r.clock != "" || r.has("raw") }
