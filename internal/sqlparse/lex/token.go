package lex

import (
	"strings"
	"unicode/utf8"
)

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	EOF         Kind = iota
	Word             // a keyword or an unquoted name, which may hold placeholders: orders_${day}
	QuotedName       // with its quotes
	String           // with its prefix and quotes
	Number           // 1, 1.5e3, 0xFF, 10L
	Param            // ?, $1, @name
	Placeholder      // ${name}, $[yyyyMMdd] or {{ name }} on its own
	Symbol           // one character, or one of :: := -> => |>
	Comment          // with its markers, without the line break
	CodeComment      // a comment that the server runs
)

// Token is a range of bytes in the source.
type Token struct {
	Start, End int
	Kind       Kind
	// Escapes is set on quoted text within which a backslash escapes.
	Escapes bool
	// Unclosed is set on quoted text or a comment that the source ends within.
	Unclosed bool
}

// Upper returns s with its ASCII letters in upper case. Offsets into s hold
// for the result, so a script is converted once and keywords are slices of it.
func Upper(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for i := range len(s) {
		c := s[i]
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		b.WriteByte(c)
	}
	return b.String()
}

// Unquote returns the content of a quoted name or string, with doubled quotes
// made single. Backslashes stay. Other text is returned as it is.
func Unquote(text string) string {
	if len(text) < 2 {
		return text
	}
	switch closer := text[len(text)-1:]; text[0] {
	case '\'', '"', '`', '[':
		return strings.ReplaceAll(text[1:len(text)-1], closer+closer, closer)
	case '$':
		if tag := DollarTag(text); tag != "" && len(text) >= 2*len(tag) {
			return text[len(tag) : len(text)-len(tag)]
		}
	}
	return text
}

// Locator turns offsets into lines and columns. Asked in rising order, it
// reads the source once in all.
type Locator struct {
	src          string
	offset       int
	line, column int // from 0
}

// NewLocator returns a Locator for src.
func NewLocator(src string) *Locator { return &Locator{src: src} }

// Locate returns the line and column of an offset, both from 1. Columns count
// characters.
func (l *Locator) Locate(offset int) (line, column int) {
	if offset < l.offset {
		*l = Locator{src: l.src}
	}
	for l.offset < min(offset, len(l.src)) {
		r, size := utf8.DecodeRuneInString(l.src[l.offset:])
		l.offset += size
		switch {
		case r == '\n', r == '\r' && !strings.HasPrefix(l.src[l.offset:], "\n"):
			l.line, l.column = l.line+1, 0
		case r != byteOrderMark:
			l.column++
		}
	}
	return l.line + 1, l.column + 1
}
