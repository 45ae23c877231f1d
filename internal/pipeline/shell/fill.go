package shell

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Value is what goes into a hole.
type Value struct {
	Text string
	// Words is not nil for a list. It stands in for Text where the hole is a
	// bare argument.
	Words []string
}

var (
	harmless = regexp.MustCompile(`^[\pL\pN _.,:/+@%=-]*$`)
	integer  = regexp.MustCompile(`^-?[0-9]+$`)
)

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

// Quote returns text as one word of a POSIX shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Fill returns the script with values in its holes, by index. A hole without
// one keeps its text. Errors never quote a value.
func (s *Script) Fill(values map[int]Value) (string, error) {
	f := filler{Script: s, variables: map[string]string{}, unquoted: map[*heredoc]bool{}}
	texts := make([]string, len(s.parts))
	for hole, part := range s.parts {
		if value, ok := values[hole]; ok && s.Live(hole) {
			var err error
			if texts[hole], err = f.fill(s.places[hole], value); err != nil {
				return "", fmt.Errorf("%s: %w", part.Text, err)
			}
		}
	}
	var edits []edit
	for h := range f.unquoted {
		edits = append(edits, s.unquote(h)...)
	}
	var out strings.Builder
	for rest := applyEdits(s.masked, edits); ; {
		before, hole, after, found := s.cutMarker(rest)
		out.WriteString(before)
		if !found {
			break
		}
		switch _, filled := values[hole]; {
		case filled && s.Live(hole):
			out.WriteString(texts[hole])
		case f.unquoted[s.places[hole].heredoc]:
			out.WriteString(escapeBody.Replace(s.parts[hole].Text))
		default:
			out.WriteString(s.parts[hole].Text)
		}
		rest = after
	}
	script, start := out.String(), 0
	if strings.HasPrefix(script, "#!") {
		start = strings.IndexByte(script, '\n') + 1
	}
	return script[:start] + f.prelude.String() + script[start:], nil
}

type filler struct {
	*Script
	prelude    strings.Builder
	variables  map[string]string // by value
	hasNewline bool
	unquoted   map[*heredoc]bool
}

func (f *filler) fill(p place, value Value) (string, error) {
	words := []string{value.Text}
	if p.splits && value.Words != nil {
		words = slices.Clone(value.Words)
	}
	digits := strings.TrimSpace(value.Text)
	before := f.masked[:p.offset]
	_, _, after, _ := f.cutMarker(f.masked[p.offset:])
	// After $name or a backslash, text in place would be read as more of the same.
	joins := strings.HasSuffix(strings.TrimRight(before, nameCharacters), "$") || strings.HasSuffix(before, `\`)
	switch {
	case p.err != nil:
		return "", p.err
	case slices.ContainsFunc(words, func(word string) bool { return strings.ContainsRune(word, 0) }):
		return "", errors.New("its value holds a NUL byte, which a shell cannot carry")
	case p.integer && !integer.MatchString(digits):
		return "", errors.New("the shell reads it as arithmetic here, so its value must be a whole number")
	case p.integer && joins:
		return f.variable(digits), nil
	case p.integer && p.grouped && digits[0] == '-':
		return "(" + digits + ")", nil
	case p.integer:
		return digits, nil
	case p.quoting == bare && !joins && integer.MatchString(value.Text) && (strings.HasSuffix(before, "..") || strings.HasPrefix(after, "..")):
		return value.Text, nil // {1..5} does not expand with quotes in it
	}
	for i, word := range words {
		words[i] = f.word(p, word, joins)
	}
	return strings.Join(words, " "), nil
}

func (f *filler) word(p place, text string, joins bool) string {
	endsHeredoc := slices.ContainsFunc(f.heredocs, func(h *heredoc) bool { return strings.Contains(h.delimiter, text) })
	if harmless.MatchString(text) && !joins && !endsHeredoc {
		switch p.quoting {
		case bare:
			return Quote(text)
		case singleQuotes, doubleQuotes, inHeredoc:
			return text
		}
	}
	variable := f.variable(text)
	switch p.quoting {
	case singleQuotes:
		return `'"` + variable + `"'`
	case dollarQuotes:
		return `'"` + variable + `"$'`
	case doubleQuotes:
		return variable
	case inHeredoc:
		if p.heredoc.quoted {
			f.unquoted[p.heredoc] = true
		}
		return variable
	default:
		return `"` + variable + `"`
	}
}

// variable returns an expansion that yields text. Its assignment takes no line
// of its own, even if text has line breaks.
func (f *filler) variable(text string) string {
	name, ok := f.variables[text]
	if !ok {
		name = f.prefix + strconv.Itoa(len(f.variables)+1)
		f.variables[text] = name
		newline := f.prefix + "nl"
		if strings.Contains(text, "\n") && !f.hasNewline {
			f.hasNewline = true
			fmt.Fprintf(&f.prelude, `%[1]s=$(printf '\n.'); %[1]s=${%[1]s%%.}; `, newline)
		}
		fmt.Fprintf(&f.prelude, "%s=%s; ", name, strings.ReplaceAll(Quote(text), "\n", `'"$`+newline+`"'`))
	}
	return "${" + name + "}"
}
