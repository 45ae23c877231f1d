package sqlparse

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// The parser does not know all of any dialect, so that it gives up is no proof. Only what no dialect allows is reported.
var (
	commonKeywords = strings.Fields(`SELECT INSERT UPDATE DELETE CREATE TRUNCATE MERGE ALTER DROP WITH FROM WHERE GROUP ORDER HAVING
		JOIN INNER OUTER LEFT RIGHT CROSS UNION VALUES INTO TABLE VIEW DISTINCT BETWEEN LIMIT EXISTS USING CASE WHEN THEN ELSE
		OVERWRITE PARTITION REPLACE COMMIT BEGIN`)
	// nearKeywords are words of SQL that are one slip from a common keyword.
	nearKeywords = lex.NewSet(
		"VALUE TABLES TABLET GROUPS VIEWS AFTER CAST EXIST EXITS PARTITIONS STABLE ELSIF ELSEIF WIDTH ROUTER INT INFO LIMITS",
	)
	beforeNames = lex.NewSet(". FROM JOIN INTO EXECUTE")
	queryVerbs  = lex.NewSet("SELECT INSERT UPDATE DELETE MERGE WITH CREATE")
	// rareVerbs start statements of PostgreSQL or SQLite that the parser does not read.
	rareVerbs = lex.NewSet("WAIT REPACK RETURN")
	// wantsOperand must be followed by a value, and startsNoOperand cannot begin one.
	wantsOperand    = lex.NewSet(", WHERE AND OR HAVING")
	startsNoOperand = lex.NewSet(", FROM WHERE HAVING UNION")
	cannotEnd       = lex.NewSet(", WHERE AND OR FROM JOIN = + BY AS")
	// holdsNoStatement and startsStatement are openings, of which the second cannot stand within the first.
	holdsNoStatement = []string{
		"SELECT", "INSERT", "UPDATE", "DELETE", "ALTER TABLE", "CREATE TABLE", "CREATE VIEW", "CREATE OR REPLACE VIEW", "CREATE INDEX",
		"CREATE UNIQUE INDEX", "CREATE MATERIALIZED VIEW", "CREATE TEMP TABLE", "CREATE TEMPORARY TABLE",
	}
	startsStatement = []string{
		"CREATE TABLE", "CREATE VIEW", "CREATE OR", "CREATE INDEX", "CREATE UNIQUE", "CREATE MATERIALIZED", "CREATE TEMP", "CREATE TEMPORARY",
		"DROP TABLE", "ALTER TABLE", "INSERT INTO", "DELETE FROM", "TRUNCATE TABLE",
	}
	needSemicolons = []Dialect{Postgres, SQLite, MySQL, Hive, SparkSQL, Trino, DuckDB}
	// strictCommas are the dialects that allow no comma at the end of a list.
	strictCommas = []Dialect{Postgres, SQLite, MySQL, Hive, SparkSQL, Trino, SQLServer, Oracle}
)

// checkBroken reports a statement that no database would run.
func (k *checker) checkBroken(s Statement, failure *syntax.Error) {
	if !k.wants(RuleBrokenSQL) || strings.Contains(s.Text, "|raw") || strings.Contains(s.Text, "| raw") {
		return // what is pasted in may complete it
	}
	var tokens []lex.Token
	lexer := lex.New(s.Text, k.variant, lex.Lenient)
	for t := lexer.NextCode(); t.Kind != lex.EOF; t = lexer.NextCode() {
		tokens = append(tokens, t)
	}
	upper := lex.Upper(s.Text)
	words := make(phrase, len(tokens))
	for i, t := range tokens {
		words[i] = upper[t.Start:t.End]
	}
	if slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, `\`) }) {
		return // a client's command may cut it into several
	}
	at, problem := -1, ""
	if i := k.runOn(s, tokens, words); i > 0 {
		at, problem = i, "a semicolon is missing before "+words[i]
	} else if failure != nil {
		at, problem = k.misspelt(tokens, words, failure)
	}
	// Without a connection the dialect is a guess, and so is where a quote ends.
	if at < 0 && queryVerbs[words.at(0)] && k.variant != ANSI {
		at, problem = k.incomplete(tokens, words)
	}
	if at >= 0 {
		k.report(RuleBrokenSQL, s.Offset+tokens[at].Start, "%s", problem)
	}
}

// runOn finds a line that starts a statement, within one that can hold no other. It returns 0 if there is none.
func (k *checker) runOn(s Statement, tokens []lex.Token, words phrase) int {
	short := words.is("DROP", "TRUNCATE")
	if !slices.Contains(needSemicolons, k.variant) ||
		!short && !words.is(holdsNoStatement...) && (k.variant != Postgres || !words.is("SET")) {
		return 0
	}
	depth := 0
	for i := 1; i < len(words); i++ {
		switch rest := words[i:]; {
		case words[i] == "(":
			depth++
		case words[i] == ")":
			depth--
		case depth != 0 || !strings.Contains(s.Text[tokens[i-1].End:tokens[i].Start], "\n"):
		case rest.is("INSERT INTO") && (k.variant == Hive || k.variant == SparkSQL || words[:i].has("WITH")) && !short: // it may be part of this one
		case rest.is(startsStatement...), short && rest.is("CREATE", "SELECT", "DROP VIEW", "DROP SCHEMA"):
			return i
		}
	}
	return 0
}

// misspelt looks, where the parser gave up, for a word that is nearly a keyword. It may have been taken for an alias.
func (k *checker) misspelt(tokens []lex.Token, words phrase, failure *syntax.Error) (at int, problem string) {
	stop := slices.IndexFunc(tokens, func(t lex.Token) bool { return t.Start >= failure.Offset })
	if stop < 0 {
		stop = len(tokens)
	}
	suspects := []int{stop, stop - 1}
	if words.at(0) == "CREATE" && strings.HasPrefix(failure.Message, "expected TABLE") {
		suspects = []int{1}
	}
	for _, i := range suspects {
		word := words.at(max(i, 0))
		if i < 0 || i >= len(tokens) || tokens[i].Kind != lex.Word || nearKeywords[word] || slices.Contains(commonKeywords, word) ||
			words.at(i+1) == "." || i > 0 && beforeNames[words[i-1]] {
			continue
		}
		if j := slices.IndexFunc(commonKeywords, func(keyword string) bool { return oneSlip(word, keyword) }); j >= 0 {
			return i, word + " is not a word of SQL here; did you mean " + commonKeywords[j] + "?"
		}
	}
	knowsAllVerbs := k.variant == Postgres || k.variant == SQLite
	if stop == 0 && len(tokens) > 0 && knowsAllVerbs && tokens[0].Kind == lex.Word && !rareVerbs[words[0]] &&
		!strings.Contains(words[0], "$") {
		return 0, "no statement starts with " + words[0] + "; if it belongs to the one before, remove the semicolon"
	}
	return -1, ""
}

// oneSlip reports whether a word is another with one letter added, lost or changed, or with two swapped.
func oneSlip(word, keyword string) bool {
	if len(word) < 3 || len(word) > len(keyword)+1 {
		return false
	}
	for i := range len(word) - 1 {
		if word[:i]+word[i+1:i+2]+word[i:i+1]+word[i+2:] == keyword {
			return true
		}
	}
	return levenshtein.ComputeDistance(word, keyword) == 1
}

// incomplete looks for a quote or a parenthesis that lacks its partner, and for a missing operand.
func (k *checker) incomplete(tokens []lex.Token, words phrase) (at int, problem string) {
	var open []int
	for i, word := range words {
		next, named := words.at(i+1), i > 0 && (words[i-1] == "." || words[i-1] == "AS")
		switch {
		case tokens[i].Unclosed:
			return i, "the quote is never closed"
		case word == "FORMAT" && k.variant == ClickHouse: // rows may follow, in any form
			return -1, ""
		case word == "(":
			open = append(open, i)
		case word == ")" && len(open) == 0:
			return i, "this parenthesis closes nothing"
		case word == ")":
			open = open[:len(open)-1]
		case named:
		case word == "," && (startsNoOperand[next] || next == ")") && slices.Contains(strictCommas, k.variant):
			return i, "nothing follows this comma before " + next + "; remove it"
		case word != "," && wantsOperand[word] && next != "," && (startsNoOperand[next] || next == "AND" || next == "OR") && words.at(i+2) != "(":
			return i, word + " needs a condition before " + next
		case next == "" && cannotEnd[word] && word != ",":
			return i, "the statement ends after " + word
		}
	}
	if len(open) > 0 {
		return open[len(open)-1], "this parenthesis is never closed"
	}
	return -1, ""
}
