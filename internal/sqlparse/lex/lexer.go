package lex

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const byteOrderMark = '\uFEFF'

// Mode says how closely the lexer follows the dialect.
type Mode bool

const (
	// Exact reads text as the server will, for SQL that is about to run.
	Exact Mode = false
	// Lenient also takes unexpanded placeholders, and other dialects' habits
	// where they can mean nothing else.
	Lenient Mode = true
)

// Lexer reads tokens one by one. It accepts any input. A copy of a Lexer reads
// on without moving the original.
type Lexer struct {
	src      string
	pos      int
	features Feature
	mode     Mode
	// continues is set after E'text', whose escapes carry over to a string
	// that continues it on the next line.
	continues bool
}

// New returns a lexer at the start of src.
func New(src string, d Dialect, mode Mode) Lexer {
	f := features[d]
	if mode == Lenient {
		f = (f | Backticks | DigitNames) &^ LFComments
		if d == ANSI {
			f |= DollarQuotes | HashNames
		}
	}
	return Lexer{src: src, features: f, mode: mode}
}

// Seek moves to an offset, from which the next token is read.
func (l *Lexer) Seek(offset int) { l.pos, l.continues = offset, false }

// NextCode returns the next token that is not a comment.
func (l *Lexer) NextCode() Token {
	for {
		if t := l.Next(); t.Kind != Comment {
			return t
		}
	}
}

// Next returns the next token, and at the end one of kind EOF.
func (l *Lexer) Next() Token {
	l.skipSpace()
	t := Token{Start: l.pos}
	if l.pos < len(l.src) {
		t.Kind = l.scan(&t)
	}
	t.End = l.pos
	if t.Kind != Comment {
		l.continues = t.Kind == String && t.Escapes
	}
	return t
}

func (l *Lexer) scan(t *Token) Kind {
	if kind, ok := l.comment(t); ok {
		return kind
	}
	if kind, ok := l.quoted(t); ok {
		return kind
	}
	c := l.at(0)
	switch {
	case isDigit(c), c == '.' && isDigit(l.at(1)) && !l.afterValue():
		return l.number()
	case c == '#' && l.has(HashNames):
		for l.at(0) == '#' {
			l.pos++
		}
		l.word()
		return Word
	case c != '$' && l.nameChar() > 0:
		l.word()
		return Word
	}
	if n := l.placeholder(); n > 0 {
		l.pos += n
		l.word()
		if l.pos == t.Start+n {
			return Placeholder
		}
		return Word
	}
	return l.symbol()
}

func (l *Lexer) symbol() Kind {
	c, next := l.at(0), l.at(1)
	_, size := utf8.DecodeRuneInString(l.src[l.pos:])
	l.pos += size
	switch {
	case c == '?':
		l.digits()
		return Param
	case c == '@' && next == '@' && isLetter(l.at(1)):
		l.pos++
		fallthrough
	case (c == '@' || c == '$') && l.nameChar() > 0:
		l.word()
		return Param
	case c == '=' && l.at(-2) == '<': // <=> holds no arrow
	case c == ':' && (next == ':' || next == '='), next == '>' && (c == '-' || c == '=' || c == '|'):
		l.pos++
	}
	return Symbol
}

func (l *Lexer) word() {
	for {
		if c := l.at(0); isLetter(c) || isDigit(c) {
			l.pos++
		} else if n := l.placeholder(); n > 0 {
			l.pos += n
		} else if n := l.nameChar(); n > 0 {
			l.pos += n
		} else {
			return
		}
	}
}

func (l *Lexer) number() Kind {
	start, member := l.pos, l.at(-1) == '.' && l.at(0) != '.'
	l.digits()
	whole := member || l.at(0) != '.'
	if !whole {
		l.pos++
		l.digits()
	}
	if sign := l.at(1); l.at(0)|0x20 == 'e' && (isDigit(sign) || (sign == '+' || sign == '-') && isDigit(l.at(2))) {
		l.pos += 2
		l.digits()
	}
	end := l.pos
	if l.at(0) == '$' && l.placeholder() == 0 {
		return Number
	}
	l.word()
	switch suffix := strings.ToUpper(l.src[end:l.pos]); {
	case suffix == "", suffix == "BD", len(suffix) == 1 && strings.Contains("LSYDF", suffix):
	case l.src[start:end] == "0" && strings.Contains("XBO", suffix[:1]):
	case !l.has(DigitNames) && suffix[0] == '_', !member && strings.Trim(suffix, "_0123456789") == "":
	case whole && l.has(DigitNames):
		return Word
	default:
		l.pos = end
	}
	return Number
}

func (l *Lexer) digits() {
	for isDigit(l.at(0)) {
		l.pos++
	}
}

func (l *Lexer) skipSpace() {
	for l.pos < len(l.src) {
		if c := l.src[l.pos]; c < utf8.RuneSelf {
			if !isSpace(c) {
				return
			}
			l.pos++
			continue
		}
		r, size := utf8.DecodeRuneInString(l.src[l.pos:])
		if !isWideSpace(r) {
			return
		}
		l.pos += size
	}
}

// nameChar returns the size of the next character if a name may hold it.
func (l *Lexer) nameChar() int {
	if c := l.at(0); c < utf8.RuneSelf {
		if isLetter(c) || isDigit(c) || c == '$' {
			return 1
		}
		return 0
	}
	r, size := utf8.DecodeRuneInString(l.src[l.pos:])
	if isWideSpace(r) || unicode.IsPunct(r) {
		return 0
	}
	return size
}

// afterValue tells the dot of t.1 from that of .1.
func (l *Lexer) afterValue() bool {
	c := l.at(-1)
	return isLetter(c) || isDigit(c) || c >= utf8.RuneSelf || strings.IndexByte(")]}`\"", c) >= 0
}

// at returns the byte at a distance from the position, or 0 outside the source.
func (l *Lexer) at(distance int) byte {
	if i := l.pos + distance; uint(i) < uint(len(l.src)) {
		return l.src[i]
	}
	return 0
}

func (l *Lexer) has(f Feature) bool { return l.features&f != 0 }

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }
func isSpace(c byte) bool  { return c == ' ' || '\t' <= c && c <= '\r' }

func isWideSpace(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark || r == '\u200B' }
