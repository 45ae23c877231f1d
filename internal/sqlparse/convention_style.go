package sqlparse

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// checkKeywords reports only a statement's first, since the rest are usually alike.
func (k *checker) checkKeywords(s Statement, keywords []lex.Token) {
	for _, t := range keywords {
		if word := s.Text[t.Start:t.End]; strings.ContainsFunc(word, unicode.IsLower) {
			k.report(RuleKeywordCase, s.Offset+t.Start, "write keywords in upper case: %s, not %s", strings.ToUpper(word), word)
			return
		}
	}
}

func (k *checker) checkAliases(s Statement, aliases []lex.Token) {
	for _, t := range aliases {
		// One Chinese character is a word.
		if name := lex.Unquote(s.Text[t.Start:t.End]); len(name) == 1 && unicode.IsLetter(rune(name[0])) {
			k.report(RuleShortAlias, s.Offset+t.Start, "the alias %s is one letter; choose one that says what it stands for", name)
		}
	}
}

func (k *checker) checkSelectList(s Statement, selection *syntax.Select) {
	if selection.Tested {
		return
	}
	seen := map[string]bool{}
	for _, item := range selection.Items {
		if item.Star != nil {
			k.report(RuleSelectStar, s.Offset+item.Offset, "name the columns instead of *, which changes when the table does")
		}
		names := item.Aliases
		if names == nil && item.Expr.Plain {
			names = []syntax.Ident{item.Expr.Name}
		}
		for _, name := range names {
			key := name.Key()
			if k.dialect == Postgres {
				key = name.Spelling()
			}
			if seen[key] && !selection.Unnamed {
				k.report(RuleDuplicateColumn, s.Offset+item.Offset, "the select list already has a column named %s", name.Text)
			}
			seen[key] = true
		}
	}
}

// checkIndentation wants each line of a subquery further in than the line that leads to it.
func (k *checker) checkIndentation(s Statement, subqueries []int) {
	if len(subqueries) == 0 || !k.wants(RuleNestedIndent) {
		return
	}
	opens := map[int]bool{}
	for _, offset := range subqueries {
		opens[offset] = true
	}
	const free = -1
	margins := []int{free} // for each open parenthesis, the indentation that a line must pass
	indent, end := s.Column-1, 0
	lexer := lex.New(s.Text, k.variant, lex.Lenient)
	for t := lexer.NextCode(); t.Kind != lex.EOF; end, t = t.End, lexer.NextCode() {
		text, margin, before := s.Text[t.Start:t.End], &margins[len(margins)-1], indent
		if i := strings.LastIndexAny(s.Text[end:t.Start], "\r\n"); i >= 0 {
			indent = width(s.Text[end+i+1 : t.Start])
			if indent <= *margin && text != ")" {
				k.report(RuleNestedIndent, s.Offset+t.Start, "indent a nested query further than the query around it")
				*margin = free
			}
		}
		switch {
		case opens[t.Start]:
			margins = append(margins, min(before, indent))
		case text == "(":
			margins = append(margins, free)
		case text == ")" && len(margins) > 1:
			margins = margins[:len(margins)-1]
		}
	}
}

func width(indentation string) int {
	const tab = 4
	return len(indentation) + (tab-1)*strings.Count(indentation, "\t")
}

// checkStepComments lets one comment serve a step and what prepares for it,
// such as a DROP before a CREATE.
func (k *checker) checkStepComments(steps []step) {
	if !k.wants(RuleStepComment) {
		return
	}
	end, described := 0, false
	for _, s := range steps {
		described = described || k.describesNext(k.script[end:s.Offset], end == 0)
		if s.works && !described {
			k.report(RuleStepComment, s.Offset, "say what this step does in a comment before it")
		}
		end, described = s.Offset+len(s.Text), described && !s.works
	}
}

// describesNext reports whether the text before a statement has a comment
// that belongs neither to the header nor to the end of the statement before.
func (k *checker) describesNext(gap string, first bool) bool {
	from := max(strings.IndexAny(gap, "\r\n"), 0)
	if first {
		from = k.header.end()
	}
	lexer := lex.New(gap, k.variant, lex.Lenient)
	for t := lexer.Next(); t.Kind != lex.EOF; t = lexer.Next() {
		if t.Kind == lex.Comment && t.Start >= from && hasWords(gap[t.Start:t.End]) {
			return true
		}
	}
	return false
}

// parameter matches ${name} and ${hivevar:name}, but not another task's ${task:key}.
var parameter = regexp.MustCompile(`\$\{ *(?:hivevar:|hiveconf:)?([\pL\pN_.-]+) *[|}]`)

func (k *checker) checkParameters() {
	if !k.wants(RuleParameterCase) {
		return
	}
	seen := map[string]bool{}
	check := func(offset int, name string) {
		if !seen[name] && (name != strings.ToLower(name) || strings.Contains(name, "-")) {
			seen[name] = true
			k.report(RuleParameterCase, offset, "name the parameter %s in lower_snake_case", name)
		}
	}
	lexer, end := lex.New(k.script, k.variant, lex.Lenient), -1
	for t := lexer.NextCode(); t.Kind != lex.EOF; t = lexer.NextCode() {
		text := k.script[t.Start:t.End]
		// @@name is the server's, and table@name a database link.
		if t.Kind == lex.Param && text[0] == '@' && text[1] != '@' && t.Start != end {
			check(t.Start, text)
		}
		for _, match := range parameter.FindAllStringSubmatchIndex(text, -1) {
			check(t.Start+match[0], text[match[2]:match[3]])
		}
		if t.Kind != lex.Symbol {
			end = t.End
		}
	}
}
