package sqlparse

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// checkDestruction checks a statement that is, or lies within, s.
func (k *checker) checkDestruction(s Statement, inner syntax.Statement) {
	switch inner := inner.(type) {
	case *syntax.Drop:
		for _, name := range inner.Tables {
			if !inner.View && !inner.Temporary && !k.table(name).temporary {
				k.drops = append(k.drops, drop{s.Offset + inner.Offset, k.table(name).name})
			}
		}
	case *syntax.Update:
		if inner.Where.Text == "" && k.anyPermanent(inner.Tables[:1]) {
			k.report(RuleMissingWhere, s.Offset+inner.Offset, "UPDATE has no WHERE, so it may change every row")
		}
	case *syntax.Delete:
		if inner.Where.Text == "" && !inner.Partitioned && k.anyPermanent(inner.Targets) {
			k.report(RuleMissingWhere, s.Offset+inner.Offset, "DELETE has no WHERE, so it may remove every row")
		}
	}
}

type drop struct {
	offset int
	table  string
}

// checkDrops reports the tables that the script drops, but for those that it also makes.
func (k *checker) checkDrops() {
	made := map[string]bool{}
	for _, w := range k.result.Writes {
		made[w.Table] = made[w.Table] || w.Operation == OpCreate || w.Operation == OpRename
	}
	for _, d := range k.drops {
		if !made[d.table] && !k.everTemporary[d.table] {
			k.report(RuleDropTable, d.offset, "DROP TABLE destroys %s; use a temporary table, or replace the rows instead", d.table)
		}
	}
}

func (k *checker) anyPermanent(sources []syntax.Source) bool {
	return slices.ContainsFunc(sources, func(s syntax.Source) bool { return s.Table != nil && !k.table(s.Table).temporary })
}

// checkFullScan looks at all the selects of a statement: a filter in any will do.
func (k *checker) checkFullScan(s Statement, selects []*syntax.Select) {
	if !k.wants(RuleFullScan) || slices.ContainsFunc(selects, k.filters) ||
		!slices.ContainsFunc(selects, func(s *syntax.Select) bool { return k.anyPermanent(s.From) }) {
		return
	}
	for _, selection := range selects {
		tables := 0
		for _, source := range selection.From {
			if source.Function == nil {
				tables++
			}
		}
		if tables > 1 || tables == 1 && selection.Aggregates {
			k.report(
				RuleFullScan,
				s.Offset+selection.Offset,
				"the query joins or aggregates with no filter at all, so it likely scans whole tables",
			)
			return
		}
	}
}

// filters does not count WHERE 1 = 1, and counts a join's comparison with a constant.
func (k *checker) filters(s *syntax.Select) bool {
	return !s.Where.Constant() || !s.Having.Constant() || k.holds(s.Where.Text, lex.Placeholder) ||
		slices.ContainsFunc(s.From, func(source syntax.Source) bool {
			return !source.On.Constant() && k.holds(source.On.Text, lex.Placeholder, lex.String, lex.Number, lex.Param)
		})
}

func (k *checker) holds(text string, kinds ...lex.Kind) bool {
	lexer := lex.New(text, k.variant, lex.Lenient)
	for t := lexer.Next(); t.Kind != lex.EOF; t = lexer.Next() {
		if slices.Contains(kinds, t.Kind) {
			return true
		}
	}
	return false
}

// checkBackups takes for a backup any copy of a table's columns, unchanged, to
// another permanent table or a file. A table that the script made needs none.
func (k *checker) checkBackups(s Statement, writes []Write) {
	for _, w := range writes {
		if w.Operation == OpCreate {
			k.backedUp[w.Table] = true
		}
		if w.Operation == OpCreateView || w.Operation == OpUpdate {
			continue
		}
		for _, c := range w.Columns {
			for _, source := range c.Sources {
				if c.Identity && source.Table != w.Table {
					k.backedUp[source.Table] = true
				}
			}
		}
	}
	for _, w := range writes {
		if (w.Operation == OpUpdate || w.Operation == OpDelete) && w.Table != "" && !k.backedUp[w.Table] {
			k.report(
				RuleMissingBackup,
				s.Offset,
				"copy the rows of %s to a backup table before this %s",
				w.Table,
				strings.ToUpper(string(w.Operation)),
			)
		}
	}
}

// checkTransaction counts only the writes that a rollback could undo.
func (k *checker) checkTransaction(steps []step, wrapped bool) {
	if !k.wants(RuleMissingTransaction) {
		return
	}
	open := wrapped && !slices.ContainsFunc(steps, func(s step) bool { return s.ControlsTransaction(k.dialect) })
	manual := false // autocommit is off
	writes, exposed := 0, -1
	for _, s := range steps {
		controls := s.ControlsTransaction(k.dialect)
		if head := s.head(k.dialect); controls && head.is("SET") {
			manual = head.has("0", "OFF", "FALSE")
		} else if controls {
			open = head.is("BEGIN", "START", "XA START", "XA BEGIN") && !s.mentions(k.dialect, "COMMIT") || head.has("CHAIN") && !head.has("NO")
		}
		if s.writes && s.Transactional(k.dialect) {
			writes++
			if exposed < 0 && !open && !manual && !controls {
				exposed = s.Offset
			}
		}
	}
	if writes > 1 && exposed >= 0 {
		k.report(
			RuleMissingTransaction,
			exposed,
			"this is one of %d writes, and is outside a transaction, so a failure leaves the work half done",
			writes,
		)
	}
}

func changesRows(w Write) bool {
	return w.Table != "" && w.Operation != OpCreateView && (w.Operation != OpCreate || len(w.Inputs) > 0 && len(w.Columns) > 0)
}

func doesWork(s syntax.Statement) bool {
	switch s := s.(type) {
	case *syntax.Query, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Merge, *syntax.Refresh, *syntax.Call:
		return true
	case *syntax.Create:
		return s.Query != nil
	}
	return false
}
