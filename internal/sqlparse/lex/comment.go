package lex

import "strings"

// comment reads a comment, if one starts here.
func (l *Lexer) comment(t *Token) (Kind, bool) {
	switch c, next := l.at(0), l.at(1); {
	case c == '-' && next == '-' && l.dashesComment(),
		c == '#' && l.has(HashComments) && l.placeholder() == 0,
		c == '/' && next == '/' && l.has(SlashComments) && !l.inAddress():
		l.restOfLine()
	case c == '/' && next == '*':
		code := l.has(CodeComments) && (l.at(2) == '!' || l.at(2) == 'M' && l.at(3) == '!')
		l.blockComment(t)
		if code {
			return CodeComment, true
		}
	case c == '{' && l.mode == Lenient && (next == '%' || next == '#'):
		n := l.enclosed(string(next) + "}")
		l.pos += n
		return Comment, n > 0
	default:
		return EOF, false
	}
	return Comment, true
}

// dashesComment tells a comment from MySQL's 5--1. People leave the space out
// all the same, so a lenient lexer needs it only between two operands.
func (l *Lexer) dashesComment() bool {
	next := l.at(2)
	if !l.has(SpacedDashes) || next <= ' ' {
		return true
	}
	return l.mode == Lenient && (!l.afterValue() || !isDigit(next) && !isLetter(next) && next != '(')
}

func (l *Lexer) restOfLine() {
	for ; l.pos < len(l.src); l.pos++ {
		if c := l.src[l.pos]; c == '\n' || c == '\r' && (!l.has(LFComments) || l.at(1) == '\n') {
			return
		}
	}
}

func (l *Lexer) blockComment(t *Token) {
	if !l.has(NestedComments) {
		l.through(t, 2, "*/")
		return
	}
	for depth := 0; l.pos < len(l.src); {
		switch {
		case l.at(0) == '/' && l.at(1) == '*':
			depth++
			l.pos += 2
		case l.at(0) == '*' && l.at(1) == '/':
			l.pos += 2
			depth--
			if depth == 0 {
				return
			}
		default:
			l.pos++
		}
	}
	t.Unclosed = true
}

// maxPlaceholder bounds the search for a placeholder's end, so that a script
// full of openers is still read in linear time.
const maxPlaceholder = 512

// typedName ends ClickHouse's {name:Identifier}.
const typedName = ":Identifier"

// placeholder returns the size of the unexpanded reference that starts here, or 0.
func (l *Lexer) placeholder() int {
	if l.mode == Exact {
		return 0
	}
	switch c, next := l.at(0), l.at(1); {
	case c == '$' && next == '[':
		return l.enclosed("]")
	case c == '{' && next == '{':
		return l.enclosed("}}")
	case c == '$' && next == '{', c == '#' && next == '{':
		return l.braced()
	case c == '{':
		// Python's {name}, as opposed to a struct or a JDBC escape.
		n := 1
		for isLetter(l.at(n)) || isDigit(l.at(n)) || l.at(n) == '.' {
			n++
		}
		if strings.HasPrefix(l.src[l.pos+n:], typedName) {
			n += len(typedName)
		}
		if n > 1 && l.at(n) == '}' {
			return n + 1
		}
	}
	return 0
}

// enclosed returns the size of the text from a two-byte opener through its closer, or 0.
func (l *Lexer) enclosed(closer string) int {
	text := l.src[l.pos+2 : min(l.pos+maxPlaceholder, len(l.src))]
	if i := strings.Index(text, closer); i >= 0 {
		return 2 + i + len(closer)
	}
	return 0
}

// braced returns the size of a ${...} whose braces may nest, or 0.
func (l *Lexer) braced() int {
	depth := 0
	for n := 1; n < maxPlaceholder && l.pos+n < len(l.src); n++ {
		switch l.at(n) {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return n + 1
			}
		}
	}
	return 0
}

// inAddress tells the slashes of Snowflake's PUT file:///tmp/a.csv from a comment.
func (l *Lexer) inAddress() bool { return l.mode == Lenient && (l.at(-1) == ':' || l.at(-1) == '/') }
