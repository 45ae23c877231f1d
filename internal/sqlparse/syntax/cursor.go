package syntax

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// token returns the token at a distance from the current one, or EOF.
func (p *Parser) token(distance int) lex.Token {
	if i := p.pos + distance; uint(i) < uint(len(p.tokens)) {
		return p.tokens[i]
	}
	return p.tokens[len(p.tokens)-1]
}

// key returns a token's text in upper case. Quoted text keeps its quotes, so
// it never equals a keyword.
func (p *Parser) key(distance int) string {
	t := p.token(distance)
	return p.upper[t.Start:t.End]
}

func (p *Parser) kind(distance int) lex.Kind { return p.token(distance).Kind }

func (p *Parser) atEOF() bool { return p.kind(0) == lex.EOF }

func (p *Parser) atEnd() bool { return p.atEOF() || p.at(";") }

// at reports whether the next tokens are the given ones.
func (p *Parser) at(keys ...string) bool {
	for i, key := range keys {
		if p.key(i) != key {
			return false
		}
	}
	return true
}

// ahead makes a test one token further on.
func (p *Parser) ahead(test func() bool) bool {
	start := p.pos
	p.advance()
	result := test()
	p.pos = start
	return result
}

// accept takes the given tokens if they all come next.
func (p *Parser) accept(keys ...string) bool {
	if !p.at(keys...) {
		return false
	}
	for range keys {
		p.keyword()
	}
	return true
}

// acceptAny takes one token if it is among the given ones.
func (p *Parser) acceptAny(keys ...string) bool {
	found := slices.Contains(keys, p.key(0))
	if found {
		p.keyword()
	}
	return found
}

// acceptAll takes tokens for as long as they are in the set.
func (p *Parser) acceptAll(set lex.Set) {
	for set[p.key(0)] {
		p.keyword()
	}
}

func (p *Parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			p.expected(key)
		}
	}
}

// keyword takes the current token, which is known to be syntax and not a name.
func (p *Parser) keyword() {
	if p.notes != nil && p.kind(0) == lex.Word {
		p.notes.Keywords = append(p.notes.Keywords, p.token(0))
	}
	p.advance()
}

func (p *Parser) advance() { p.pos = min(p.pos+1, len(p.tokens)-1) }

// past returns the distance to the token after the one at a distance, or
// after its partner if it opens a bracket.
func (p *Parser) past(distance int) int {
	if i := p.pos + distance; i < len(p.closers) {
		return p.closers[i] - p.pos + 1
	}
	return distance + 1
}

// skip passes one token, or one pair of brackets with their content.
func (p *Parser) skip() {
	last := p.pos + p.past(0) - 1
	if last > p.pos && p.tokens[last].Kind == lex.EOF {
		p.fail("the bracket is never closed")
	}
	p.pos = last
	p.advance()
}

// skipParens passes a pair of parentheses, if one comes next.
func (p *Parser) skipParens() {
	if p.at("(") {
		p.skip()
	}
}

// skipUntil passes tokens up to one in the set, a closing parenthesis or the end.
func (p *Parser) skipUntil(stops lex.Set) {
	for !p.atEnd() && !p.at(")") && !stops[p.key(0)] {
		p.skip()
	}
}

// textFrom returns the source from the token at an index through the last one taken.
func (p *Parser) textFrom(index int) string {
	if p.pos <= index {
		return ""
	}
	return p.src[p.tokens[index].Start:p.tokens[p.pos-1].End]
}

// touches reports whether nothing separates the token at a distance from the one before.
func (p *Parser) touches(distance int) bool {
	return p.token(distance-1).End == p.token(distance).Start
}

func (p *Parser) startsLine() bool {
	return p.pos > 0 && strings.ContainsAny(p.src[p.token(-1).End:p.token(0).Start], "\r\n")
}

// list parses entries that commas separate.
func (p *Parser) list(entry func()) {
	for entry(); p.accept(","); {
		entry()
	}
}

// parenList parses a list in parentheses, which may be empty or end in a comma.
func (p *Parser) parenList(entry func()) {
	p.expect("(")
	for !p.at(")") {
		entry()
		if !p.accept(",") {
			break
		}
	}
	p.expect(")")
}
