package lex

import (
	"strings"
	"unicode/utf8"
)

// quoted reads a string or a quoted name, if one starts here.
func (l *Lexer) quoted(t *Token) (Kind, bool) {
	switch c := l.at(0); {
	case l.has(TripleStrings) && l.triple(t):
		return String, true
	case c == '\'', c == '"' && l.has(DoubleStrings):
		l.delimited(t, c, l.has(Backslashes) || l.continues)
		return String, true
	case c == '"', c == '`' && l.has(Backticks):
		l.delimited(t, c, l.has(NameBackslashes))
		return QuotedName, true
	case c == '[' && l.has(Brackets):
		l.delimited(t, ']', false)
		return QuotedName, true
	case c == '$' && l.has(DollarQuotes):
		if tag := DollarTag(l.src[l.pos:]); tag != "" {
			l.through(t, len(tag), tag)
			return String, true
		}
	case isLetter(c):
		return String, l.prefixed(t)
	}
	return EOF, false
}

// prefixed reads a string that starts with letters, such as N'text'.
func (l *Lexer) prefixed(t *Token) bool {
	letter, quote := l.at(0)|0x20, l.at(1)
	switch {
	case letter == 'r' && l.has(RawStrings) && (quote == '\'' || quote == '"'):
		l.through(t, 2, string(quote))
	case letter == 'n' && quote|0x20 == 'q' && l.at(2) == '\'' && l.has(QStrings):
		l.through(t, 4, QCloser(l.at(3)))
	case letter == 'u' && quote == '&' && l.at(2) == '\'':
		l.pos += 2
		l.delimited(t, '\'', l.has(Backslashes))
	case quote != '\'':
		return false
	case letter == 'q' && l.has(QStrings):
		l.through(t, 3, QCloser(l.at(2)))
	case letter == 'e' && (l.has(EscapeStrings) || l.mode == Lenient):
		l.pos++
		l.delimited(t, quote, true)
	case letter == 'n', letter == 'x', letter == 'b':
		l.pos++
		l.delimited(t, quote, l.has(Backslashes))
	default:
		return false
	}
	return true
}

// delimited reads up to a closer that is neither doubled nor escaped.
func (l *Lexer) delimited(t *Token, closer byte, escapes bool) {
	t.Escapes = escapes
	for l.pos++; l.pos < len(l.src); l.pos++ {
		switch c := l.src[l.pos]; {
		case c == '\\' && escapes, c == closer && l.at(1) == closer:
			l.pos++
		case c == closer:
			l.pos++
			return
		}
	}
	l.pos, t.Unclosed = len(l.src), true
}

// through skips an opener of the given size, and reads through the first closer.
func (l *Lexer) through(t *Token, opener int, closer string) {
	l.pos = min(l.pos+opener, len(l.src))
	if i := strings.Index(l.src[l.pos:], closer); i >= 0 {
		l.pos += i + len(closer)
		return
	}
	l.pos, t.Unclosed = len(l.src), true
}

// DollarTag returns the $tag$ that s starts with, or "".
func DollarTag(s string) string {
	if !strings.HasPrefix(s, "$") {
		return ""
	}
	for i := 1; i < len(s); i++ {
		switch c := s[i]; {
		case c == '$':
			return s[:i+1]
		case !isLetter(c) && c < utf8.RuneSelf && (i == 1 || !isDigit(c)):
			return ""
		}
	}
	return ""
}

// QCloser returns what ends Oracle's q'...' string, given the character after
// its opening quote.
func QCloser(opener byte) string {
	if i := strings.IndexByte("[({<", opener); i >= 0 {
		opener = "])}>"[i]
	}
	return string([]byte{opener, '\''})
}

// triple reads a string in three quotes, if one starts here.
func (l *Lexer) triple(t *Token) bool {
	prefix := 0
	for prefix < 2 && (l.at(prefix)|0x20 == 'r' || l.at(prefix)|0x20 == 'b') {
		prefix++
	}
	quote := l.at(prefix)
	if quote != '\'' && quote != '"' || l.at(prefix+1) != quote || l.at(prefix+2) != quote {
		return false
	}
	t.Escapes = true
	for l.pos += prefix + 3; l.pos < len(l.src); l.pos++ {
		if l.at(0) == '\\' {
			l.pos++
		} else if l.at(0) == quote && l.at(1) == quote && l.at(2) == quote {
			l.pos += 3
			return true
		}
	}
	l.pos, t.Unclosed = len(l.src), true
	return true
}
