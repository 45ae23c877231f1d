package ranges

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generator writes random SQL over relations that all have the columns day, ship, k and v.
type generator struct {
	*rand.Rand
	postgres bool
	names    int
	// tables are the names in scope: tables, views and common table expressions.
	tables []string
}

const firstDay, dayCount = 8, 5

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *generator) literal() string { return fmt.Sprintf("'2027-03-%02d'", firstDay+g.IntN(dayCount)) }

func (g *generator) date() string {
	if g.postgres {
		return "DATE " + g.literal()
	}
	return g.literal()
}

func (g *generator) shift(date string) string {
	n := g.IntN(5) - 2
	if g.postgres {
		return fmt.Sprintf(g.pick("(%s + %d)", "(%s - %d)", "(%s + INTERVAL '%d day')::date"), date, n)
	}
	return fmt.Sprintf("date(%s, '%d day')", date, n)
}

func (g *generator) dateColumn(aliases []string) string {
	return g.pick(aliases...) + g.pick(".day", ".day", ".day", ".ship")
}

func (g *generator) dateValue(aliases []string) string {
	switch g.IntN(10) {
	case 0:
		return g.shift(g.date())
	case 1:
		return g.shift(g.dateColumn(aliases))
	case 2, 3:
		return g.dateColumn(aliases)
	case 4:
		return fmt.Sprintf("coalesce(%s, %s)", g.dateColumn(aliases), g.date())
	}
	return g.date()
}

func (g *generator) condition(aliases []string, depth int) string {
	column := g.dateColumn(aliases)
	switch n := g.IntN(24); {
	case n < 4 && depth > 0:
		return "(" + g.condition(aliases, depth-1) + " AND " + g.condition(aliases, depth-1) + ")"
	case n < 6 && depth > 0:
		return "(" + g.condition(aliases, depth-1) + " OR " + g.condition(aliases, depth-1) + ")"
	case n < 7 && depth > 0:
		return "NOT (" + g.condition(aliases, depth-1) + ")"
	case n < 10 && depth > 0:
		return g.subquery(column, aliases, depth-1)
	case n == 10:
		return column + g.pick(" IS NULL", " IS NOT NULL", " IS NOT DISTINCT FROM "+g.dateValue(aliases))
	case n == 11:
		return g.pick(aliases...) + g.pick(".k = 1", ".v > 3", ".k IS NULL")
	case n < 14:
		return column + g.pick(" ", " ", " NOT ") + "BETWEEN " + g.dateValue(aliases) + " AND " + g.dateValue(aliases)
	case n == 14:
		return column + g.pick(" ", " ", " NOT ") + "IN (" + g.date() + ", " + g.dateValue(aliases) + ")"
	case n == 15:
		return g.dateValue(aliases) + g.pick(" = ", " < ", " >= ") + column
	}
	return column + g.pick(" = ", " = ", " = ", " < ", " <= ", " > ", " >= ", " <> ") + g.dateValue(aliases)
}

func (g *generator) subquery(column string, outer []string, depth int) string {
	alias := g.name("s")
	rest := " FROM " + g.source(
		depth,
	) + " " + alias + " WHERE " + g.link(
		outer,
		alias,
	) + " AND " + g.condition(
		append([]string{alias}, outer...),
		depth,
	)
	if g.IntN(3) == 0 {
		rest = " FROM " + g.source(depth) + " " + alias + " WHERE " + g.condition([]string{alias}, depth)
	}
	switch g.IntN(3) {
	case 0:
		return g.pick("", "NOT ") + "EXISTS (SELECT 1" + rest + ")"
	case 1:
		return column + g.pick(" ", " ", " NOT ") + "IN (SELECT " + alias + ".day" + rest + ")"
	}
	return column + g.pick(" = ", " > ", " <= ") + "(SELECT " + g.pick("max(", "min(") + alias + ".day)" + rest + ")"
}

func (g *generator) link(left []string, right string) string {
	if g.IntN(4) == 0 {
		return g.pick(left...) + ".k = " + right + ".k"
	}
	return g.dateColumn(left) + " = " + g.dateColumn([]string{right})
}

func (g *generator) source(depth int) string {
	if depth > 0 && g.IntN(2) == 0 {
		return "(" + g.query(depth-1) + ")"
	}
	return g.pick(g.tables...)
}

func (g *generator) from(depth int) (clause string, aliases []string) {
	aliases = []string{g.name("x")}
	clause = g.source(depth) + " " + aliases[0]
	for range g.IntN(5) / 2 {
		alias := g.name("x")
		source, added := g.source(depth)+" "+alias, []string{alias}
		if g.IntN(8) == 0 {
			added = append(added, g.name("x"))
			source = fmt.Sprintf(
				"(%s %s JOIN %s %s ON %s)",
				source,
				g.pick("", "LEFT", "RIGHT"),
				g.pick(g.tables...),
				added[1],
				g.on(added[:1], added[1:], 0),
			)
		}
		clause += g.pick(" ", " ", " LEFT ", " LEFT ", " RIGHT ", " FULL ") + "JOIN " + source + " ON " + g.on(aliases, added, depth)
		aliases = append(aliases, added...)
	}
	return clause, aliases
}

func (g *generator) on(left, right []string, depth int) string {
	on := g.link(left, g.pick(right...))
	for range g.IntN(3) {
		on += " AND " + g.pick(g.condition(append(right[:len(right):len(right)], left...), min(depth, 1)), g.link(left, right[0]))
	}
	return on
}

func (g *generator) where(aliases []string, depth int) string {
	var conditions []string
	for range g.IntN(5) / 2 {
		conditions = append(conditions, g.condition(aliases, depth))
	}
	if conditions == nil {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

func (g *generator) query(depth int) string {
	switch n := g.IntN(16); {
	case n == 0 && depth > 0:
		return g.selection(depth-1) + g.pick(" UNION ", " UNION ALL ", " EXCEPT ", " INTERSECT ") + g.selection(depth-1)
	case n == 1:
		return g.selection(depth) + " ORDER BY 1, 2, 3, 4 LIMIT 4"
	case n == 2 && depth > 0:
		name, definition := g.name("c"), g.query(depth-1)
		defer func(tables []string) { g.tables = tables }(g.tables)
		g.tables = append(g.tables[:len(g.tables):len(g.tables)], name, name, name)
		return "WITH " + name + " AS (" + definition + ") " + g.selection(depth)
	case n == 3 && depth > 0:
		name := g.name("r")
		return fmt.Sprintf(
			"WITH RECURSIVE %[1]s AS (SELECT * FROM %[2]s UNION SELECT %[3]s, ship, k + 1, v FROM %[1]s WHERE k < 2) SELECT * FROM %[1]s%[4]s",
			name,
			g.pick("a", "b"),
			g.shift("day"),
			g.where([]string{name}, 0),
		)
	case n == 4:
		x, y := g.name("x"), g.name("x")
		return fmt.Sprintf("SELECT day, %[1]s.ship, %[2]s.k, %[1]s.v FROM %[3]s %[1]s %[5]s JOIN %[4]s %[2]s USING (day)%[6]s", x, y,
			g.source(depth), g.source(depth), g.pick("", "LEFT", "RIGHT", "FULL"), g.pick(g.where([]string{x, y}, 0), " WHERE day <= "+g.date()))
	}
	return g.selection(depth)
}

func (g *generator) selection(depth int) string {
	from, aliases := g.from(depth)
	rest := " FROM " + from + g.where(aliases, depth)
	x := g.pick(aliases...)
	day, ship, k, v := g.dateColumn(aliases), g.pick(g.dateColumn(aliases), g.dateValue(aliases)), g.pick(aliases...)+".k", x+".v"
	switch g.IntN(12) {
	case 0:
		return "SELECT " + x + ".*" + rest
	case 1:
		rest += " GROUP BY " + g.pick(day, "1") + g.pick("", " HAVING "+day+" >= "+g.date(), " HAVING count(*) > 1")
		ship, k, v = "max("+ship+")", "min("+k+")", "sum("+v+")"
	case 2:
		rest += " GROUP BY " + k
		day, ship, v = "max("+day+")", "min("+ship+")", "count(*)"
	case 3:
		v = fmt.Sprintf("sum(%s) OVER (%s ORDER BY %s)", v, g.pick("", "PARTITION BY "+k, "PARTITION BY "+day), g.dateColumn(aliases))
	case 4:
		alias := g.name("s")
		v = fmt.Sprintf("(SELECT sum(%[1]s.v) FROM %[2]s %[1]s WHERE %[3]s)", alias, g.source(depth), g.on(aliases, []string{alias}, 0))
	case 5:
		day = g.dateValue(aliases)
	case 6:
		if g.postgres {
			rest += " GROUP BY ROLLUP (" + day + ")"
			ship, k, v = "max("+ship+")", "min("+k+")", "sum("+v+")"
		}
	}
	return fmt.Sprintf("SELECT %s%s AS day, %s AS ship, %s AS k, %s AS v%s", g.pick("", "", "DISTINCT "), day, ship, k, v, rest)
}

// write changes t or u, whose key is (day, k).
func (g *generator) write() string {
	rows := "SELECT * FROM (" + g.query(1) + ") q WHERE " + g.condition([]string{"q"}, 1)
	// One row for each key.
	keyed := "SELECT day, max(ship) AS ship, k, sum(v) AS v FROM (" + rows + ") z WHERE day IS NOT NULL AND k IS NOT NULL GROUP BY day, k"
	value := g.pick("7", "t.v + 1", "t.k", "coalesce(t.v, 1)")
	switch date := g.date(); g.IntN(9) {
	case 0:
		return "DELETE FROM t" + g.where([]string{"t"}, 2)
	case 1:
		return "INSERT INTO t " + rows
	case 2:
		return fmt.Sprintf(
			"DELETE FROM t WHERE day %s %s; INSERT INTO t %s AND q.day %s %s",
			g.pick("=", ">=", "<="),
			date,
			rows,
			g.pick("=", "=", ">="),
			date,
		)
	case 3:
		return "UPDATE t SET " + g.pick("v = "+value, "day = "+g.dateValue([]string{"t"})) + g.where([]string{"t"}, 2)
	case 4:
		return "UPDATE t SET v = " + g.pick(value, "1") + " FROM (" + rows + ") s WHERE " + g.on([]string{"t"}, []string{"s"}, 0)
	case 5:
		return "INSERT INTO u " + keyed + " ON CONFLICT (day, k) DO " + g.pick(
			"NOTHING",
			"UPDATE SET v = excluded.v",
			"UPDATE SET v = u.v + 1, ship = excluded.ship",
		)
	case 6:
		return "CREATE TEMP TABLE w AS " + g.query(
			1,
		) + g.pick(
			"; ",
			"; DELETE FROM w"+g.where([]string{"w"}, 1)+"; ",
			"; INSERT INTO w "+rows+"; ",
		) +
			"INSERT INTO t SELECT * FROM w" + g.where(
			[]string{"w"},
			0,
		) + "; DROP TABLE w"
	case 7:
		return "DELETE FROM b" + g.pick(
			"",
			" WHERE day = "+date,
		) + "; INSERT INTO b SELECT * FROM a WHERE day = " + date + "; INSERT INTO t " + rows
	}
	if !g.postgres {
		return "REPLACE INTO u " + keyed
	}
	return "MERGE INTO u USING (" + keyed + ") s ON u.day = s.day AND u.k = s.k" + g.pick("", " AND "+g.condition([]string{"u", "s"}, 0)) +
		" WHEN MATCHED THEN " + g.pick("DELETE", "UPDATE SET v = s.v", "UPDATE SET ship = s.ship") +
		g.pick("", " WHEN NOT MATCHED THEN INSERT VALUES (s.day, s.ship, s.k + 10, s.v)")
}
