package sqlparse

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// Rule is the id of an SQL convention.
type Rule string

// The rules.
const (
	RuleHeaderComment      Rule = "header-comment"
	RuleHeaderTables       Rule = "header-tables"
	RuleStepComment        Rule = "step-comment"
	RuleNestedIndent       Rule = "nested-indent"
	RuleFullScan           Rule = "full-scan"
	RuleShortAlias         Rule = "short-alias"
	RuleDuplicateColumn    Rule = "duplicate-column"
	RuleParameterCase      Rule = "parameter-case"
	RuleKeywordCase        Rule = "keyword-case"
	RuleSelectStar         Rule = "select-star"
	RuleDropTable          Rule = "drop-table"
	RuleMissingWhere       Rule = "missing-where"
	RuleMissingBackup      Rule = "missing-backup"
	RuleMissingTransaction Rule = "missing-transaction"
	RuleUnreadable         Rule = "unreadable-sql"
	RuleBrokenSQL          Rule = "broken-sql"
	// RuleUnknownColumn takes more than one script, and so is checked by UnknownColumns.
	RuleUnknownColumn Rule = "unknown-column"
)

// Rules lists every rule.
func Rules() []Rule {
	return []Rule{
		RuleHeaderComment, RuleHeaderTables, RuleStepComment, RuleNestedIndent, RuleFullScan, RuleShortAlias,
		RuleDuplicateColumn, RuleParameterCase, RuleKeywordCase, RuleSelectStar, RuleDropTable, RuleMissingWhere,
		RuleMissingBackup, RuleMissingTransaction, RuleUnreadable, RuleBrokenSQL, RuleUnknownColumn,
	}
}

// OnByDefault reports whether breaking the rule can destroy a table's data, or keeps the script from running.
func (r Rule) OnByDefault() bool {
	return r == RuleDropTable || r == RuleMissingWhere || r == RuleBrokenSQL || r == RuleUnknownColumn
}

// Finding is a place where a script breaks a rule.
type Finding struct {
	Offset  int // in bytes
	Rule    Rule
	Message string
}

// Conventions says what a script is checked for.
type Conventions struct {
	Rules []Rule
	// Wrapped is set if the script runs in one transaction unless it controls its own.
	Wrapped bool
	// Direct is set if its statements go straight to the database, with no command-line client to read them.
	Direct bool
}

// maxFindings is how often one rule is reported in one script.
const maxFindings = 100

// Check returns the places, in order, where a script breaks the rules. The
// script may hold references that have not been expanded.
func (c Conventions) Check(script string, d Dialect) []Finding {
	k := &checker{
		tracer: newTracer(d, nil), script: script, header: readHeader(script, d),
		allowance: map[Rule]int{}, backedUp: map[string]bool{},
	}
	for _, rule := range c.Rules {
		k.allowance[rule] = maxFindings
	}
	parser := syntax.NewParser(d)
	var steps []step
	for _, s := range split(script, d, lex.Lenient) {
		steps = append(steps, k.checkStatement(parser, s))
		if c.Direct {
			k.checkClientCommand(s)
		}
	}
	k.checkDrops()
	k.checkHeader()
	k.checkHeaderTables()
	k.checkStepComments(steps)
	k.checkParameters()
	k.checkTransaction(steps, c.Wrapped)
	slices.SortStableFunc(k.findings, func(a, b Finding) int { return cmp.Compare(a.Offset, b.Offset) })
	return slices.Compact(k.findings)
}

// checker traces a script as it checks it, to know which tables are temporary.
type checker struct {
	*tracer
	script    string
	header    header
	allowance map[Rule]int // how many more findings each rule may have
	findings  []Finding
	backedUp  map[string]bool
	drops     []drop
}

// step is what the rules that span statements need to know of one.
type step struct {
	Statement
	works  bool // it queries, or writes rows
	writes bool // to a permanent table
}

func (k *checker) checkStatement(parser *syntax.Parser, s Statement) step {
	var notes syntax.Notes
	parsed := parser.Parse(s.Text, &notes)
	if parsed.Err != nil {
		k.report(RuleUnreadable, s.Offset+parsed.Err.Offset, "the statement cannot be read, so it is not fully checked: %s", parsed.Err.Message)
	}
	k.checkBroken(s, parsed.Err)
	k.checkKeywords(s, notes.Keywords)
	k.checkAliases(s, notes.Aliases)
	k.checkIndentation(s, notes.Nested)
	for _, selection := range notes.Selects {
		k.checkSelectList(s, selection)
	}
	if parsed.Err == nil {
		k.checkFullScan(s, notes.Selects)
	}
	for _, inner := range notes.Statements {
		k.checkDestruction(s, inner)
	}

	before := len(k.result.Writes)
	k.follow(s, parsed)
	writes := k.result.Writes[before:]
	k.checkBackups(s, writes)
	return step{
		Statement: s,
		works:     parsed.Err != nil || slices.ContainsFunc(notes.Statements, doesWork),
		writes:    slices.ContainsFunc(writes, changesRows),
	}
}

func (k *checker) wants(rule Rule) bool { return k.allowance[rule] > 0 }

func (k *checker) report(rule Rule, offset int, format string, args ...any) {
	if k.wants(rule) {
		k.allowance[rule]--
		k.findings = append(k.findings, Finding{offset, rule, fmt.Sprintf(format, args...)})
	}
}
