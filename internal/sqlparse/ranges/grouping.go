package ranges

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

var (
	// otherAggregates are those beside which SQLite and MySQL let a bare column stand, and that the parser does not know.
	otherAggregates = lex.NewSet(`TOTAL JSON_GROUP_ARRAY JSON_GROUP_OBJECT JSONB_GROUP_ARRAY JSONB_GROUP_OBJECT JSON_ARRAYAGG JSON_OBJECTAGG
		BIT_AND BIT_OR BIT_XOR STD STDDEV_POP STDDEV_SAMP VAR_POP VAR_SAMP`)
	subtotalWords = lex.NewSet("ROLLUP CUBE SETS GROUPING")
)

func subtotals(sel *syntax.Select) (found bool) {
	for _, key := range sel.GroupBy.Terms {
		key.Walk(func(t *syntax.Term) { found = found || t.Kind == syntax.CallTerm && subtotalWords[t.Text] })
	}
	return found || sel.Subtotals
}

// keepLinks cuts the links of the sources' columns, but for those that keep rows apart in every group and window.
func (r *reader) keepLinks(sel *syntax.Select) {
	terms := slices.Concat(sel.Having.Terms, sel.Where.Terms)
	ordered := sel.Limited || sel.Hierarchy || subtotals(sel)
	for _, item := range sel.Items {
		terms = append(terms, item.Expr.Terms...)
		ordered = ordered || item.Assigns.Name.Text != "" || strings.Contains(item.Expr.Text, ":=")
	}
	var keySets [][]*syntax.Term
	grouped := sel.Aggregates
	for _, term := range terms {
		term.Walk(func(t *syntax.Term) {
			if t.Kind == syntax.WindowTerm {
				keySets = append(keySets, t.Args[1].Args)
			}
			grouped = grouped || t.Kind == syntax.CallTerm && otherAggregates[t.Text]
			ordered = ordered || t.Text == "ROWNUM" || t.Text == "ROWNUMBERINALLBLOCKS" || t.Text == "NEIGHBOR" || t.Text == "RUNNINGDIFFERENCE"
		})
	}
	if grouped {
		keySets = append(keySets, groupKeys(sel))
	}
	if ordered {
		keySets = append(keySets, nil)
	}
	for _, keys := range keySets {
		r.keepOnly(keys)
	}
}

func groupKeys(sel *syntax.Select) []*syntax.Term {
	keys := slices.Clone(sel.GroupBy.Terms)
	starred := slices.ContainsFunc(sel.Items, func(item syntax.Item) bool { return item.Star != nil })
	for i, item := range sel.Items {
		if sel.GroupsAll || !starred && slices.Contains(sel.GroupBy.Ordinals, i+1) {
			keys = append(keys, item.Expr.Terms...)
		}
	}
	return keys
}

func (r *reader) keepOnly(keys []*syntax.Term) {
	var kept []*column
	for _, key := range keys {
		// Engines differ on whether an alias or a column wins here.
		if key.Kind == syntax.ColumnTerm && (len(key.Name) > 1 || !slices.Contains(r.scope.aliases, key.Name[0].Key())) {
			kept = append(kept, r.column(key))
		}
	}
	columns := slices.Clone(r.scope.shared)
	for _, src := range r.scope.sources {
		columns = append(columns, src.columns...)
	}
	r.spend(len(columns) / 10)
	for _, c := range columns {
		if !slices.Contains(kept, c) {
			c.links = nil
		}
	}
}
