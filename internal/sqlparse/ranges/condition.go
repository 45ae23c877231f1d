package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// condition is a WHERE, an ON or a HAVING.
type condition struct {
	*reader
	clause *syntax.Expr
	parts  []*syntax.Term // all must be true
	// right is the source that an ON joins. A side that is kept gives its rows even where the condition is false.
	right                 *source
	keepsLeft, keepsRight bool
	// blind is set where it is not known which rows the condition drops.
	blind bool
	// onWallClock takes a time with an offset only as it is written.
	onWallClock bool

	// limited lists the columns on which it has set limits, and shown has the column of each part that is only a limit.
	limited []*column
	shown   map[*syntax.Term]*column
	// contradicted says that a limit has left no value, so that the limits say too little.
	contradicted bool
}

func (s *session) condition(sc *scope, clause *syntax.Expr) *condition {
	c := &condition{reader: s.reader(sc), clause: clause, shown: map[*syntax.Term]*column{}}
	for _, t := range clause.Terms {
		c.add(t)
	}
	return c
}

func (c *condition) add(t *syntax.Term) {
	if !t.Is("AND") {
		c.parts = append(c.parts, t)
		return
	}
	for _, arg := range t.Args {
		c.add(arg)
	}
}

// equate adds that two columns are equal, as USING does.
func (c *condition) equate(left, right *column) {
	a, b := &syntax.Term{Kind: syntax.ColumnTerm}, &syntax.Term{Kind: syntax.ColumnTerm}
	c.columns[a], c.columns[b] = left, right
	c.add(&syntax.Term{Kind: syntax.OperatorTerm, Text: "=", Args: []*syntax.Term{a, b}, Source: "using " + left.name})
}

func (c *condition) onRight(col *column) bool {
	return c.right != nil && slices.Contains(c.right.columns, col)
}

// drops reports whether the condition takes away the rows of a column's side for which it is false.
func (c *condition) drops(col *column) bool {
	if c.foreign[col] || c.blind {
		return false
	}
	if !c.keepsLeft && !c.keepsRight {
		return true
	}
	if c.onRight(col) {
		return !c.keepsRight
	}
	return !c.keepsLeft
}

// narrow sets the limits on the columns whose rows it drops. Those on other columns hold only within the condition.
func (c *condition) narrow() {
	before := map[*column]value{}
	for range 2 {
		for _, part := range c.parts {
			found := c.limits(part, false)
			for _, l := range found.all {
				if _, seen := before[l.column]; !seen {
					before[l.column] = l.column.value
				}
				if c.drops(l.column) && !slices.Contains(c.limited, l.column) {
					c.limited = append(c.limited, l.column)
				}
				c.contradicted = c.contradicted || l.column.value.excludes(l.value)
				l.column.value = l.column.value.and(l.value)
			}
			if found.exact && c.drops(found.all[0].column) {
				c.shown[part] = found.all[0].column
			}
		}
		if len(before) == 0 {
			return
		}
	}
	for col, old := range before {
		if !c.drops(col) {
			col.value = old
		}
	}
}

// push takes its limits to the scans.
func (c *condition) push() {
	for _, col := range c.limited {
		c.spend(len(col.links))
		for _, l := range col.links {
			l.scan.narrow(dates.Of(l.base, col.value.spans.Spans...))
		}
	}
}

// tie lets a later filter on a column reach the scans of one that is equal to it.
func (c *condition) tie() {
	gained := map[*column][]link{}
	for _, part := range c.parts {
		if c.blind || !part.Is("=") {
			continue
		}
		a, b := c.plain(part.Args[0]), c.plain(part.Args[1])
		if a == nil || b == nil {
			continue
		}
		if c.foreign[b] {
			a, b = b, a
		}
		switch outer := c.keepsLeft || c.keepsRight; {
		case c.foreign[a] && c.drops(b):
			gained[a] = append(gained[a], b.links...)
		case !c.foreign[a] && (!outer || c.onRight(a) != c.onRight(b)):
			gained[a], gained[b] = append(gained[a], b.links...), append(gained[b], a.links...)
		}
	}
	for col, links := range gained {
		c.spend(len(col.links) * len(links) / 10)
		col.links = union(col.links, links)
	}
}

// notePicks marks how the condition chooses among the rows of each scan.
func (c *condition) notePicks() {
	for _, part := range c.parts {
		m := c.mentions(part)
		if c.shown[part] == nil && len(m.columns) == 1 && len(m.results) == 0 {
			m.dated = m.dated && c.mentionsDate(part)
		}
		c.notePick(m, c.shown[part])
		if tied := c.ties(part, m); tied != nil {
			markJoined(tied)
		}
		for _, col := range m.columns {
			for _, from := range col.from {
				from.filtered = true
			}
			// Its limit may say much less than a condition that could not be read.
			if c.shown[part] == nil && (m.dated || m.byClock) && c.drops(col) && len(c.limits(part, false).all) == 0 {
				col.value.loose = true
			}
		}
	}
}

// mentionsDate reports whether a condition on one column has a date of its own, unlike day IS NOT NULL.
func (c *condition) mentionsDate(part *syntax.Term) (found bool) {
	part.Walk(func(t *syntax.Term) { found = found || t.Kind == syntax.StringTerm || t.Kind == syntax.NumberTerm })
	return found
}

// ties lists the scans whose rows a part chooses by the rows of others.
func (c *condition) ties(part *syntax.Term, m mentions) (tied []*scan) {
	part.Walk(func(t *syntax.Term) {
		tests := t.Is("IN") || t.Kind == syntax.CallTerm && (t.Text == "EXISTS" || t.Text == "ANY")
		if !tests || len(t.Args) == 0 || c.queries[t.Args[len(t.Args)-1].Query] == nil {
			return
		}
		tied = slices.Concat(tied, c.queries[t.Args[len(t.Args)-1].Query].scans, c.scope.scans())
	})
	part.Walk(func(t *syntax.Term) {
		if t.Kind == syntax.VariableTerm { // it is one value, wherever it came from
			m.columns = slices.DeleteFunc(slices.Clone(m.columns), func(col *column) bool { return col == c.column(t) })
		}
	})
	several := slices.ContainsFunc(m.columns, func(col *column) bool {
		return len(col.from) > 0 && len(m.columns[0].from) > 0 && col.from[0] != m.columns[0].from[0]
	})
	// Columns whose tables cannot be told may be of two.
	several = several || len(m.columns) > 1 && len(c.scope.sources) > 1 && m.columns[0].name == ""
	for _, col := range m.columns {
		if several && !c.foreign[col] && (c.blind || c.drops(col) || c.keepsLeft && c.keepsRight) {
			tied = append(tied, col.from...)
		}
	}
	return tied
}

// never reports whether the condition is written so as to be false, as 1 = 0 is.
func (c *condition) never() bool {
	return slices.ContainsFunc(c.parts, func(t *syntax.Term) bool {
		truth, constant := truthOf(t)
		return constant && !truth
	})
}

// truthOf reads TRUE, FALSE, 1 = 1 and 1 = 0.
func truthOf(t *syntax.Term) (truth, constant bool) {
	isDigit := func(t *syntax.Term) bool { return t.Kind == syntax.NumberTerm && len(t.Text) == 1 }
	switch {
	case t.Kind == syntax.WordTerm:
		return t.Text == "TRUE", t.Text == "TRUE" || t.Text == "FALSE"
	case isDigit(t):
		return t.Text != "0", true
	case (t.Is("=") || t.Is("<>")) && isDigit(t.Args[0]) && isDigit(t.Args[1]):
		return (t.Args[0].Text == t.Args[1].Text) == t.Is("="), true
	}
	return false, false
}

// filter applies the joins and the WHERE of one select, which come in that order, and gives the scans of their subqueries.
func filter(conditions ...*condition) (scans []*scan) {
	// What a later condition says of a column also narrows what an earlier one joins to it.
	narrow := func() {
		for _, c := range slices.Backward(conditions) {
			c.narrow()
		}
		for _, c := range conditions {
			c.narrow()
		}
	}
	narrow()
	for _, c := range conditions {
		c.subqueries(c.clause)
	}
	narrow()
	inner := true
	for _, c := range conditions {
		c.push()
		c.notePicks()
		scans, inner = append(scans, c.scans...), inner && !c.keepsLeft && !c.keepsRight
	}
	for _, c := range conditions {
		c.tie()
	}
	for _, c := range slices.Backward(conditions) {
		if inner {
			c.tie()
		}
	}
	if last := conditions[len(conditions)-1]; last.right == nil {
		last.push()
	}
	return scans
}
