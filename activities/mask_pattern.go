package activities

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// pattern finds a text however its characters were escaped. Encoders disagree
// on which characters to escape, so each character is matched on its own.
type pattern struct {
	// parts holds, for each part of the text in turn, the ways to write it.
	parts [][][]byte
	// longest is the length of the longest match.
	longest int
}

func newPattern(text string) pattern {
	var p pattern
	known := map[string][][]byte{}
	for text != "" {
		size := len(text) - len(strings.TrimLeftFunc(text, neverEscaped))
		if size > 0 {
			p.parts = append(p.parts, [][]byte{[]byte(text[:size])})
		} else {
			_, size = utf8.DecodeRuneInString(text)
			if known[text[:size]] == nil {
				known[text[:size]] = spellings(text[:size])
			}
			p.parts = append(p.parts, known[text[:size]])
		}
		p.longest += len(p.parts[len(p.parts)-1][0])
		text = text[size:]
	}
	return p
}

func neverEscaped(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_'
}

// namedEscapes are those of C and its heirs, of shells, SQL, CSV, forms, HTML and terminals.
var namedEscapes = map[string][]string{
	"\n": {`\n`, "\r\n", `\r\n`}, "\r": {`\r`}, "\t": {`\t`}, "\b": {`\b`}, "\f": {`\f`}, "\a": {`\a`}, "\v": {`\v`}, "\x1b": {`\e`, `\E`},
	"'": {`''`, `'\''`, `'"'"'`, "&apos;"}, `"`: {`""`, "&quot;"}, "$": {"$$"}, "%": {"%%"}, "`": {"``"}, " ": {"+", "%2B"},
	"&": {"&amp;"}, "<": {"&lt;"}, ">": {"&gt;"},
}

// requoters quote text that was quoted before, as when a shell traces a command that holds JSON.
var requoters = []*strings.Replacer{
	strings.NewReplacer(`\`, `\\`, `"`, `\"`),
	strings.NewReplacer(`\`, `\\`, `'`, `\'`),
	strings.NewReplacer(`'`, `'\''`),
	strings.NewReplacer(`'`, `'"'"'`),
}

// spellings lists the ways to write one character, the longest first.
func spellings(char string) [][]byte {
	r, _ := utf8.DecodeRuneInString(char)
	once := append([]string{char, `\` + char, fmt.Sprintf("&#%d;", r), fmt.Sprintf("&#%03d;", r)}, namedEscapes[char]...)
	for _, x := range []string{"x", "X"} { // hexadecimal digits in either case
		once = append(once,
			formatEach(`\u%04`+x, utf16.Encode([]rune{r})), fmt.Sprintf(`\U%08`+x, r), fmt.Sprintf(`\x%02`+x, r), fmt.Sprintf("&#x%"+x+";", r),
			formatEach(`\x%02`+x, []byte(char)), formatEach("%%%02"+x, []byte(char)), formatEach("%%25%02"+x, []byte(char)))
	}
	once = append(once, formatEach(`\%03o`, []byte(char)))

	var all [][]byte
	for _, spelling := range once {
		all = append(all, []byte(spelling))
		for _, requoter := range requoters {
			all = append(all, []byte(requoter.Replace(spelling)))
		}
	}
	slices.SortFunc(all, func(a, b []byte) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return bytes.Compare(a, b)
	})
	return slices.CompactFunc(all, bytes.Equal)
}

func formatEach[Unit byte | uint16](format string, units []Unit) string {
	var text []byte
	for _, unit := range units {
		text = fmt.Appendf(text, format, unit)
	}
	return string(text)
}

// find appends the matches in data to spans. It also gives where the first
// match begins that more data could complete or lengthen, or else len(data).
func (p pattern) find(spans []span, data []byte) (_ []span, unfinished int) {
	unfinished = len(data)
	var opens [256]bool
	for _, spelling := range p.parts[0] {
		opens[spelling[0]] = true
	}
	for start := 0; start < len(data); start++ {
		if first := p.parts[0]; len(first) == 1 { // the usual case, which needs no look at each byte
			if found := bytes.Index(data[start:], first[0]); found >= 0 {
				start += found
			} else {
				start = max(start, len(data)-len(first[0]))
			}
		}
		if !opens[data[start]] {
			continue
		}
		length, open := p.match(data[start:])
		if length > 0 {
			spans = append(spans, span{start, start + length})
		}
		if open {
			unfinished = min(unfinished, start)
		}
	}
	return spans, unfinished
}

// match gives the length of the longest match at the start of data, or 0, and whether data ends within a possible one.
func (p pattern) match(data []byte) (length int, open bool) {
	ends, next := make([]int, 1, 8), make([]int, 0, 8)
	for _, part := range p.parts {
		for _, at := range ends {
			rest := data[at:]
			for _, spelling := range part {
				if len(rest) < len(spelling) {
					open = open || bytes.HasPrefix(spelling, rest)
				} else if rest[0] == spelling[0] && bytes.HasPrefix(rest, spelling) && !slices.Contains(next, at+len(spelling)) {
					next = append(next, at+len(spelling))
				}
			}
		}
		if len(next) == 0 {
			return 0, open
		}
		ends, next = next, ends[:0]
	}
	return slices.Max(ends), open
}
