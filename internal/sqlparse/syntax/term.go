package syntax

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// Term is an expression as a tree. Only a parser with Terms set makes them.
type Term struct {
	Kind TermKind
	// Text is a literal's value or, in upper case, an operator, a word, a function, a type or a unit.
	Text  string
	Name  Name
	Args  []*Term
	Query *Query
	// Source is the term as it was written.
	Source string
}

// TermKind says what a Term is.
type TermKind int

// The kinds of term.
const (
	// OtherTerm is not understood. Its Args are the terms within it.
	OtherTerm TermKind = iota
	ColumnTerm
	VariableTerm
	StringTerm
	NumberTerm
	// WordTerm is a value such as NULL or CURRENT_DATE.
	WordTerm
	// OperatorTerm has AND and OR with any number of Args. IN has the tested value first, and NOT IN is NOT of IN.
	OperatorTerm
	CallTerm
	// WindowTerm has the call, and then all else that the window mentions. Its PARTITION BY keys are a RowTerm, second in Args.
	WindowTerm
	CaseTerm
	CastTerm
	IntervalTerm
	RowTerm
	QueryTerm
)

// Is reports whether the term applies an operator.
func (t *Term) Is(operator string) bool { return t.Kind == OperatorTerm && t.Text == operator }

// Walk visits the term and those within it, but not those of its subqueries.
func (t *Term) Walk(visit func(*Term)) {
	visit(t)
	for _, arg := range t.Args {
		arg.Walk(visit)
	}
}

// termReader reads a run of tokens a second time, now with precedence. It never fails:
// what it cannot make out is an OtherTerm, up to the brackets or the comma around it.
type termReader struct {
	*Parser
	next, end int
}

// addTerm adds to e the tree of the tokens from an index to the last one taken.
func (p *Parser) addTerm(e *Expr, start int) {
	if p.Terms {
		e.Terms = append(e.Terms, p.termOf(start, p.pos))
	}
}

func (p *Parser) termOf(start, end int) *Term {
	r := termReader{p, start, end}
	parts := r.pieces("")
	if len(parts) == 1 && parts[0].Source == r.source(start) {
		return parts[0]
	}
	return r.made(start, Term{Args: parts})
}

// termsIn reads the list within the brackets that open at an index.
func (p *Parser) termsIn(open int) []*Term { return p.termList(open+1, p.closers[open]) }

func (p *Parser) termList(start, end int) (terms []*Term) {
	for i := start; i < end; i = p.closers[i] + 1 {
		if p.keyAt(i) == "," {
			terms, start = append(terms, p.termOf(start, i)), i+1
		}
	}
	if start < end {
		terms = append(terms, p.termOf(start, end))
	}
	return terms
}

func (p *Parser) keyAt(index int) string { return p.key(index - p.pos) }

// pieces reads terms, and passes what lies between them, up to a word or the end.
func (r *termReader) pieces(until string) (parts []*Term) {
	for r.next < r.end && r.peek(0) != until {
		before := r.next
		if t := r.either(); t != nil {
			parts = append(parts, t)
		}
		r.next = max(r.next, before+1)
	}
	return parts
}

func (r *termReader) peek(distance int) string {
	if r.next+distance >= r.end {
		return ""
	}
	return r.keyAt(r.next + distance)
}

func (r *termReader) peekKind(distance int) lex.Kind {
	if r.next+distance >= r.end {
		return lex.EOF
	}
	return r.tokens[r.next+distance].Kind
}

func (r *termReader) take(keys ...string) bool {
	for i, key := range keys {
		if r.peek(i) != key {
			return false
		}
	}
	r.next += len(keys)
	return true
}

func (r *termReader) source(start int) string {
	if last := min(r.next, r.end) - 1; last >= start {
		return r.src[r.tokens[start].Start:r.tokens[last].End]
	}
	return ""
}

func (r *termReader) made(start int, t Term) *Term {
	t.Source = r.source(start)
	return &t
}

// applied makes an operator's term. A missing operand is an OtherTerm.
func (r *termReader) applied(start int, operator string, args ...*Term) *Term {
	for i, arg := range args {
		if arg == nil {
			args[i] = &Term{}
		}
	}
	return r.made(start, Term{Kind: OperatorTerm, Text: operator, Args: args})
}

// symbol gives the operator that the next symbols spell, and their number.
func (r *termReader) symbol() (text string, n int) {
	if r.peekKind(0) != lex.Symbol && (r.peek(0) != "?" || r.dialect != lex.Postgres) || !operatorSymbols[r.peek(0)] || r.peek(0) == ":=" {
		return "", 0
	}
	text, n = r.peek(0), 1
	for len(r.peek(n)) == 1 && strings.Contains("<>=|&~@", r.peek(n)) && r.touches(r.next+n-r.pos) && n < 4 {
		text += r.peek(n)
		n++
	}
	return text, n
}

// connective takes AND, OR or XOR in any spelling.
func (r *termReader) connective(word string) bool {
	if symbol, n := r.symbol(); n > 0 && r.logical(symbol) == word {
		r.next += n
		return true
	}
	return r.take(word)
}

func (r *termReader) logical(symbol string) string {
	switch {
	case r.dialect == lex.MySQL && symbol == "||":
		return "OR"
	case r.dialect == lex.MySQL && symbol == "&&":
		return "AND"
	}
	return ""
}

func (r *termReader) chain(word string, operand func() *Term) *Term {
	start := r.next
	first := operand()
	if first == nil || !r.connective(word) {
		return first
	}
	args := []*Term{first, operand()}
	for r.connective(word) {
		args = append(args, operand())
	}
	return r.applied(start, word, args...)
}

func (r *termReader) either() *Term {
	return r.chain("OR", func() *Term {
		return r.chain("XOR", func() *Term { return r.chain("AND", r.negation) })
	})
}

func (r *termReader) negation() *Term {
	start := r.next
	for r.take("NOT") {
	}
	negated := (r.next-start)%2 == 1
	t := r.comparison()
	if negated {
		return r.applied(start, "NOT", t)
	}
	return t
}

var comparisons = map[string]string{"=": "=", "==": "=", "<": "<", "<=": "<=", ">": ">", ">=": ">=", "<>": "<>", "!=": "<>", "<=>": "<=>"}

func (r *termReader) comparison() *Term {
	start := r.next
	left := r.sum()
	for left != nil {
		if symbol, n := r.symbol(); comparisons[symbol] != "" {
			r.next += n
			left = r.applied(start, comparisons[symbol], left, r.sum())
			continue
		}
		before := r.next
		r.take("GLOBAL")
		negated := r.take("NOT")
		tested := r.wordComparison(start, left)
		if tested == nil {
			r.next = before
			break
		}
		left = tested
		if negated {
			left = r.applied(start, "NOT", left)
		}
	}
	return left
}

func (r *termReader) wordComparison(start int, left *Term) *Term {
	switch key := r.peek(0); {
	case r.take("BETWEEN"):
		if r.take("SYMMETRIC") {
			key = "BETWEEN SYMMETRIC"
		}
		low := r.sum()
		r.take("AND")
		return r.applied(start, key, left, low, r.sum())
	case r.take("IN"):
		if _, query := r.subqueries[r.next]; r.peek(0) == "(" && !query {
			return r.applied(start, key, append([]*Term{left}, r.list()...)...)
		} else if !query {
			key = "IN TABLE"
		}
		return r.applied(start, key, left, r.sum())
	case r.take("IS", "DISTINCT", "FROM"):
		return r.applied(start, "IS DISTINCT FROM", left, r.sum())
	case r.take("IS", "NOT", "DISTINCT", "FROM"):
		return r.applied(start, "<=>", left, r.sum())
	case r.take("IS", "NOT"):
		return r.applied(start, "IS NOT", left, r.sum())
	case r.take("ISNULL"), r.take("NOTNULL"), r.take("NULL"):
		return r.applied(start, key, left)
	case r.take("IS"), r.take("SIMILAR", "TO"), operatorWords[key] && key != "XOR" && r.take(key):
		return r.applied(start, key, left, r.sum())
	}
	return nil
}

// sum also takes the operators that it does not know, which bind more tightly than a comparison.
func (r *termReader) sum() *Term {
	start := r.next
	left := r.product()
	for left != nil {
		symbol, n := r.symbol()
		if n == 0 || comparisons[symbol] != "" || r.logical(symbol) != "" {
			break
		}
		r.next += n
		left = r.applied(start, symbol, left, r.product())
	}
	return left
}

func (r *termReader) product() *Term {
	start := r.next
	left := r.signed()
	for key := r.peek(0); left != nil && (r.take("*") || r.take("/") || r.take("%")); key = r.peek(0) {
		left = r.applied(start, key, left, r.signed())
	}
	return left
}

func (r *termReader) signed() *Term {
	start := r.next
	for r.take("-") || r.take("+") || r.take("~") || r.take("!") {
	}
	signs := r.next - start
	t := r.suffixed()
	switch {
	case signs == 0 || t == nil:
		return t
	case signs == 1 && t.Kind == NumberTerm && strings.Contains("+-", r.keyAt(start)):
		return r.made(start, Term{Kind: NumberTerm, Text: r.keyAt(start) + t.Text})
	}
	return r.made(start, Term{Args: []*Term{t}})
}
