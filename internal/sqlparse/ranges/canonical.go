package ranges

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// canonical spells a condition without its comments, qualifiers and quotes around names, in one
// case and spacing. spelling, if set, gives the constant for which a variable stands.
func canonical(text string, d sqlparse.Dialect, spelling func(string) string) string {
	var words []string
	lexer := lex.New(text, d, lex.Lenient)
	last, lastWord, qualifies := lex.Token{Start: -1, End: -1}, "", false
	for t := lexer.NextCode(); t.Kind != lex.EOF; last, t = t, lexer.NextCode() {
		word := text[t.Start:t.End]
		if t.Kind == lex.Word || t.Kind == lex.QuotedName || t.Kind == lex.Param {
			word = strings.ToLower(lex.Unquote(word))
			if spelling != nil && spelling(word) != "" {
				word = spelling(word)
			}
		}
		switch {
		case word == "." && qualifies:
			words = words[:len(words)-1]
		case t.Kind == lex.Symbol && last.End == t.Start && strings.Contains("<>=!|", word) && strings.Contains("<>=!|", lastWord):
			words[len(words)-1] += word
		default:
			words = append(words, word)
		}
		qualifies = (t.Kind == lex.Word || t.Kind == lex.QuotedName) && lastWord != "from" && lastWord != "join"
		lastWord = word
	}
	var out strings.Builder
	for i, word := range words {
		if i > 0 && word != ")" && word != "," && words[i-1] != "(" && (word != "(" || spaced[words[i-1]] || !isWord(words[i-1])) {
			out.WriteByte(' ')
		}
		out.WriteString(word)
	}
	return out.String()
}

var spaced = lex.NewSet("in and or not exists from where select")

func isWord(word string) bool { return word != "" && 'a' <= word[0] && word[0] <= 'z' }

const maxSlice = 300

// sliceOf joins conditions in one order. A long text is cut, and ends in a digest that keeps it apart from others.
func sliceOf(conditions ...string) string {
	conditions = slices.DeleteFunc(slices.Clone(conditions), func(c string) bool { return c == "" })
	slices.Sort(conditions)
	text := strings.Join(slices.Compact(conditions), " and ")
	if len(text) <= maxSlice {
		return text
	}
	digest := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s... %x", strings.ToValidUTF8(text[:maxSlice], ""), digest[:8])
}
