package ranges

import (
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// reader reads expressions within one scope.
type reader struct {
	*session
	scope   *scope
	columns map[*syntax.Term]*column
	// foreign has the columns that are of an enclosing query, or are variables.
	foreign map[*column]bool
	queries map[*syntax.Query]*relation
	// scans are those of its subqueries and variables.
	scans []*scan
}

func (s *session) reader(sc *scope) *reader {
	return &reader{
		session: s, scope: sc,
		columns: map[*syntax.Term]*column{}, foreign: map[*column]bool{}, queries: map[*syntax.Query]*relation{},
	}
}

// column gives what a column's or a variable's term means.
func (r *reader) column(t *syntax.Term) *column {
	if c := r.columns[t]; c != nil {
		return c
	}
	var c *column
	local := false
	// Where a variable and a column share a name, most engines take the column.
	if t.Kind == syntax.VariableTerm && (r.dialect == sqlparse.MySQL || !r.scope.surelyHas(t.Name[0].Key())) {
		v := r.recall(t.Name)
		c, r.scans = v.columns[0], append(r.scans, v.scans...)
	} else {
		c, local = r.resolve(r.scope, t.Name)
	}
	r.columns[t], r.foreign[c] = c, !local
	return c
}

// plain gives the column that a term is, or nil. A cast to the type that it has changes nothing.
func (r *reader) plain(t *syntax.Term) *column {
	if t.Kind == syntax.ColumnTerm {
		return r.column(t)
	}
	if t.Kind != syntax.CastTerm || t.Args[0].Kind != syntax.ColumnTerm {
		return nil
	}
	c := r.column(t.Args[0])
	if c.ofText && (t.Text == "TEXT" || t.Text == "STRING") || c.ofDays && t.Text == "DATE" && r.dialect != sqlparse.SQLite {
		return c
	}
	return nil
}

// subqueries follows those of some expressions.
func (r *reader) subqueries(expressions ...*syntax.Expr) {
	for _, e := range expressions {
		for _, sub := range e.Subqueries {
			if r.queries[sub.Query] == nil {
				rows := r.query(sub.Query, r.scope)
				r.queries[sub.Query], r.scans = rows, append(r.scans, rows.scans...)
			}
		}
	}
}

// mentions is what a term is made of.
type mentions struct {
	columns []*column
	// results are the columns that its subqueries give.
	results []*column
	// dated says that it depends on a date literal, and byClock on the present time.
	dated, byClock bool
}

var (
	todayWords = lex.NewSet("CURRENT_DATE CURDATE UTC_DATE TODAY YESTERDAY TOMORROW")
	nowWords   = lex.NewSet(
		`NOW CURRENT_TIMESTAMP LOCALTIMESTAMP UTC_TIMESTAMP SYSDATE SYSTIMESTAMP GETDATE GETUTCDATE SYSDATETIME SYSUTCDATETIME
		SYSDATETIMEOFFSET CLOCK_TIMESTAMP STATEMENT_TIMESTAMP TRANSACTION_TIMESTAMP NOW64 GET_CURRENT_TIMESTAMP`,
	)
	// nowWithoutArguments are the functions that take the present time if they are given none.
	nowWithoutArguments = lex.NewSet("UNIX_TIMESTAMP UNIXEPOCH DATE DATETIME JULIANDAY")
	yearLiteral         = regexp.MustCompile(`^20\d\d$`)
	yearWord            = regexp.MustCompile(`(?i)year|yr\b|%Y|yyyy`)
)

func (r *reader) goesByClock(t *syntax.Term) bool {
	switch t.Kind {
	case syntax.WordTerm:
		return todayWords[t.Text] || nowWords[t.Text]
	case syntax.StringTerm:
		word := strings.ToUpper(t.Text)
		return word == "NOW" && r.dialect == sqlparse.SQLite || r.dialect == sqlparse.Postgres && (word == "NOW" || todayWords[word])
	case syntax.CallTerm:
		return todayWords[t.Text] || nowWords[t.Text] || len(t.Args) == 0 && nowWithoutArguments[t.Text] ||
			len(t.Args) == 1 && (t.Text == "AGE" || t.Text == "STRFTIME")
	}
	return false
}

func (r *reader) mentions(term *syntax.Term) (m mentions) {
	year := false
	add := func(c *column) {
		// A column with a last date is as good as a literal, as in date(b.ts) = a.day AND a.day = '2027-03-01'.
		m.dated, m.byClock = m.dated || c.dated || hasLastDate(c.value), m.byClock || c.byClock
	}
	term.Walk(func(t *syntax.Term) {
		r.spend(0)
		m.byClock = m.byClock || r.goesByClock(t)
		switch t.Kind {
		case syntax.StringTerm, syntax.NumberTerm:
			m.dated, year = m.dated || dateLike.MatchString(t.Text), year || yearLiteral.MatchString(t.Text)
		case syntax.CallTerm:
			m.dated = m.dated || strings.HasPrefix(t.Text, "MAKE_DATE") || t.Text == "DATEFROMPARTS"
		case syntax.ColumnTerm, syntax.VariableTerm:
			m.columns = append(m.columns, r.column(t))
			add(r.column(t))
			m.dated = m.dated || t.Name.Last().Quoted && dateLike.MatchString(t.Name.Last().Text) // to SQLite it is a string
		case syntax.QueryTerm:
			if rows := r.queries[t.Query]; rows != nil {
				m.results = append(m.results, rows.columns...)
				for _, c := range rows.columns {
					add(c)
				}
			}
		}
	})
	m.dated = m.dated || year && yearWord.MatchString(term.Source)
	return m
}

func (m mentions) scans() (scans []*scan) {
	for _, list := range [][]*column{m.columns, m.results} {
		for _, c := range list {
			scans = union(scans, c.from)
		}
	}
	return scans
}

// computed gives the column that a term makes, with no name and no links.
func (r *reader) computed(t *syntax.Term) *column {
	if t.Kind == syntax.ColumnTerm || t.Kind == syntax.VariableTerm {
		return r.column(t).unlinked()
	}
	m := r.mentions(t)
	c := &column{from: m.scans(), value: r.fold(t), dated: m.dated, byClock: m.byClock}
	if len(m.columns)+len(m.results) == 0 && !m.byClock {
		c.constant = canonical(t.Source, r.dialect, nil)
	}
	t.Walk(func(part *syntax.Term) {
		c.today = c.today || m.byClock && (todayWords[part.Text] || dateMakers[part.Text] || part.Text == "STRFTIME" || formatters[part.Text])
		// A condition within an item, as in sum(CASE WHEN day = ...), picks rows too.
		if part.Kind == syntax.OperatorTerm && (flipped[part.Text] != "" || part.Is("BETWEEN") || part.Is("IN")) && (m.dated || m.byClock) {
			r.notePick(r.mentions(part), nil)
		}
	})
	return c
}

// notePick marks the scans among whose rows a condition on a date chooses. shown is a column whose range tells it all.
func (r *reader) notePick(m mentions, shown *column) {
	r.ByClock = r.ByClock || m.byClock && len(m.columns) > 0
	for _, c := range m.columns {
		for _, from := range c.from {
			r.spend(len(c.links))
			if (m.dated || m.byClock) && !r.foreign[c] && (c != shown || !c.reaches(from)) {
				from.byDate = true
			}
		}
	}
}

func (c *column) reaches(s *scan) bool {
	for _, l := range c.links {
		if l.scan == s {
			return true
		}
	}
	return false
}
