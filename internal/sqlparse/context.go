package sqlparse

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// Hole is the byte range of a reference in a script. Its own text is not read as SQL.
type Hole struct{ Start, End int }

// ContextKind says what surrounds a hole.
type ContextKind int

// The kinds of context.
const (
	Bare         ContextKind = iota // where a value may stand
	InString                        // within a string
	InIdentifier                    // within a quoted name
	InName                          // joined to a name or a dot
	InComment                       // within a comment
)

// Context knows how to write a value into one hole so that it stays data.
type Context struct {
	Kind ContextKind

	dialect Dialect
	text    string // the hole's own
	refusal error  // why no value is safe here
	// before and after are the script's text on each side, up to the next
	// hole. more says that a hole does come next.
	before, after string
	more          bool

	quote     byte     // closes the quotes around the hole, and can be escaped
	escapes   bool     // a backslash escapes within those quotes
	closers   []string // end the raw strings around the hole, and cannot be escaped
	wordsOnly bool     // the text around is not SQL that we can escape for
	joined    bool     // InName: it touches a name, not only a dot
	anchored  bool     // InName: the name has text of its own, so the value may be empty
}

// filler stands for a hole while the script is lexed. It is part of a name,
// and starts no string.
const filler = "_"

// maxBodyDepth bounds the nesting of routine bodies within routine bodies.
const maxBodyDepth = 8

// Contexts returns the context of each hole. Holes must lie within the script,
// and not overlap.
func Contexts(script string, holes []Hole, d Dialect) []Context {
	contexts := make([]Context, len(holes))
	order := make([]int, len(holes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(holes[a].Start, holes[b].Start) })

	var masked strings.Builder
	spots := make([]spot, len(holes))
	from := 0
	for n, i := range order {
		h, until := holes[i], len(script)
		if n+1 < len(order) {
			until = holes[order[n+1]].Start
		}
		contexts[i] = Context{
			dialect: d, text: script[h.Start:h.End],
			before: script[from:h.Start], after: script[h.End:until], more: n+1 < len(order),
		}
		masked.WriteString(contexts[i].before)
		spots[n] = spot{masked.Len(), &contexts[i]}
		masked.WriteString(filler)
		from = h.End
	}
	masked.WriteString(script[from:])
	classify(masked.String(), 0, spots, d)
	return contexts
}

// spot is where a hole's filler stands in the masked script.
type spot struct {
	at int
	*Context
}

// classify fills in the spots of the code that runs from an offset to the end of src.
func classify(src string, from int, spots []spot, d Dialect) {
	lexer := lex.New(src, d, lex.Exact)
	lexer.Seek(from)
	bodies := bodyFinder{src: src, lexer: &lexer}
	for len(spots) > 0 {
		t := lexer.Next()
		text := src[t.Start:t.End]
		n := 0
		for n < len(spots) && (spots[n].at < t.End || t.Kind == lex.EOF) {
			n++
		}
		here := spots[:n]
		spots = spots[n:]
		switch {
		case n == 0:
		case t.Kind == lex.Comment, t.Kind == lex.CodeComment:
			for _, s := range here {
				s.Kind = InComment
			}
		case t.Kind == lex.String:
			classifyString(src, t, here, d, bodies.kindOf(text, d))
		case t.Kind == lex.QuotedName:
			classifyQuoted(src, t, here, InIdentifier)
		default:
			classifyCode(src, from, t, here)
		}
		if t.Kind != lex.Comment {
			bodies.read(text)
		}
	}
}

func classifyString(src string, t lex.Token, spots []spot, d Dialect, body bodyKind) {
	text := src[t.Start:t.End]
	prefix := strings.ToUpper(text[:max(strings.IndexAny(text, `'"`), 0)])
	opener, closer := len(prefix)+1, ""
	switch {
	case text[0] == '$':
		closer = lex.DollarTag(text)
		opener = len(closer)
	case prefix == "R":
		closer = text[1:2]
	case prefix == "Q", prefix == "NQ":
		closer = lex.QCloser(text[opener])
		opener++
	default:
		classifyQuoted(src, t, spots, InString)
		for _, s := range spots {
			s.escapes = s.escapes || prefix == "U&"
			s.wordsOnly = s.wordsOnly || prefix == "X" || prefix == "B" || body != notBody
		}
		return
	}
	start, end := t.Start+opener, t.End
	if !t.Unclosed {
		end -= len(closer)
	}
	sound := len(spots[0].closers) < maxBodyDepth && spots[0].at >= start && spots[len(spots)-1].at < end
	for _, s := range spots {
		s.Kind = InString
		s.closers = append(s.closers, closer)
		s.before = tail(s.before, s.at-start)
		s.wordsOnly = s.wordsOnly || body == foreignBody
		if !sound {
			s.refusal = errors.New("a reference cannot be part of a quoting tag, or stand within so many nested bodies")
		}
	}
	if sound && body == sqlBody {
		classify(src[:end], start, spots, d)
	}
}

func classifyQuoted(src string, t lex.Token, spots []spot, kind ContextKind) {
	quote := src[t.Start+strings.IndexAny(src[t.Start:t.End], "'\"`[")]
	for _, s := range spots {
		s.Kind, s.quote, s.escapes = kind, quote, t.Escapes
		if quote == '[' {
			s.quote = ']'
			if s.dialect == SQLite {
				s.quote, s.closers = 0, append(s.closers, "]")
			}
		}
		if backslashes := len(s.before) - len(strings.TrimRight(s.before, `\`)); t.Escapes && backslashes%2 == 1 {
			s.refusal = errors.New(`the backslash before the reference would escape its value; write \\ for a backslash`)
		}
	}
}

// classifyCode handles the spots of a word, a number or a parameter.
func classifyCode(src string, from int, t lex.Token, spots []spot) {
	text := src[t.Start:t.End]
	previous, _ := utf8.DecodeLastRuneInString(src[from:t.Start])
	next, _ := utf8.DecodeRuneInString(src[t.End:])
	joined := text != filler || isNameRune(previous)
	// Whether a quote or a tag opens a string depends on the name before it.
	unsafe := joined && (next == '\'' || next == '"' || next == '&' && strings.HasPrefix(src[t.End:], "&'")) ||
		spots[0].dialect.Has(lex.DollarQuotes) && (strings.Contains(text, "$") || next == '$')
	for _, s := range spots {
		s.Kind, s.joined, s.anchored = Bare, joined, len(text) > len(spots)
		if joined || previous == '.' || next == '.' {
			s.Kind = InName
		}
		if unsafe || s.Kind == InName && next == '\'' {
			s.refusal = errors.New("the reference is part of a name that touches a quote or a $; put a space between them")
		}
	}
}

func isNameRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// tail returns the last n bytes of s, or as many as there are.
func tail(s string, n int) string { return s[len(s)-max(0, min(n, len(s))):] }
