package syntax

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// termStops stand between terms, and are no columns.
var termStops = lex.NewSet("END NOT IN IS BETWEEN LIKE DISTINCT BY ORDER ASC DESC")

// list reads the brackets that come next.
func (r *termReader) list() []*Term {
	open := r.next
	r.next = r.closers[open] + 1
	if q := r.subqueries[open]; q != nil {
		return []*Term{r.made(open, Term{Kind: QueryTerm, Query: q})}
	}
	return r.termsIn(open)
}

func (r *termReader) suffixed() *Term {
	start := r.next
	t := r.value()
	for t != nil {
		switch {
		case r.take("::"):
			t = r.made(start, Term{Kind: CastTerm, Text: r.typeName(), Args: []*Term{t}})
		case r.peek(0) == "[", r.peek(0) == "(" && r.peek(1) == "+" && r.peek(2) == ")":
			t = r.made(start, Term{Args: append(r.list(), t)})
		case r.take("AT", "TIME", "ZONE"), r.take("COLLATE"), r.take("."):
			r.value()
			t = r.made(start, Term{Args: []*Term{t}})
		default:
			return t
		}
	}
	return nil
}

// typeName reads a type, and gives its first word, with the brackets that follow it.
func (r *termReader) typeName() string {
	name := r.peek(0)
	r.next++
	if r.peek(0) == "(" {
		open := r.next
		r.next = r.closers[open] + 1
		name += strings.ToUpper(r.source(open))
	}
	for r.take("WITH", "TIME", "ZONE") || r.take("WITHOUT", "TIME", "ZONE") || r.take("PRECISION") || r.take("VARYING") {
	}
	for r.take("[", "]") {
		name += "[]"
	}
	return name
}

// value reads an operand, or gives nil if none comes next.
func (r *termReader) value() *Term {
	start, key := r.next, r.peek(0)
	switch kind := r.peekKind(0); {
	case kind == lex.String:
		text := r.src[r.tokens[start].Start:r.tokens[start].End]
		r.next++
		return r.made(start, Term{Kind: StringTerm, Text: lex.Unquote(strings.TrimLeft(text, "EeNn"))})
	case kind == lex.Number:
		r.next++
		return r.made(start, Term{Kind: NumberTerm, Text: key})
	case kind == lex.Param:
		r.next++
		return r.made(start, Term{Kind: VariableTerm, Name: Name{{Text: key}}})
	case key == "(":
		args := r.list()
		if len(args) != 1 {
			return r.made(start, Term{Kind: RowTerm, Args: args})
		}
		return r.made(start, *args[0])
	case key == "[", key == "{":
		return r.made(start, Term{Args: r.list()})
	case kind == lex.QuotedName, kind == lex.Word && r.peek(1) == ".":
		return r.named()
	case kind == lex.Word && !reserved[key] && !termStops[key]:
		return r.wordValue()
	}
	return nil
}

func (r *termReader) wordValue() *Term {
	start, key := r.next, r.peek(0)
	switch {
	case r.take("CASE"):
		args := r.pieces("END")
		r.take("END")
		return r.made(start, Term{Kind: CaseTerm, Args: args})
	case key == "INTERVAL" && (r.peekKind(1) == lex.String || r.peekKind(1) == lex.Number || r.peek(1) == "-" || r.peek(1) == "("):
		r.next++
		return r.intervalValue(start)
	case key == "ARRAY" && r.peek(1) == "[":
		r.next++
		return r.made(start, Term{Kind: CallTerm, Text: key, Args: r.list()})
	case casts[key] && r.peek(1) == "(":
		return r.cast()
	case r.peek(1) == "(":
		return r.named()
	case valueWords[key], key == "ROWNUM" && r.dialect == lex.Oracle:
		r.next++
		return r.made(start, Term{Kind: WordTerm, Text: key})
	case typeWords[key] && (r.peekKind(1) == lex.String || r.peek(2) == "TIME" && r.peek(3) == "ZONE" && r.peekKind(4) == lex.String):
		name := r.typeName()
		if literal := r.value(); literal != nil {
			return r.made(start, Term{Kind: CastTerm, Text: name, Args: []*Term{literal}})
		}
		return r.made(start, Term{})
	}
	return r.named()
}

func (r *termReader) intervalValue(start int) *Term {
	amount := r.value
	if r.peek(0) == "-" {
		amount = r.signed
	}
	t := Term{Kind: IntervalTerm}
	if arg := amount(); arg != nil {
		t.Args = []*Term{arg}
	} else {
		t.Kind = OtherTerm
	}
	if dateParts[r.peek(0)] {
		t.Text = r.peek(0)
		r.next++
	}
	return r.made(start, t)
}

func (r *termReader) cast() *Term {
	start, open := r.next, r.next+1
	end := r.closers[open]
	r.next = end + 1
	for i := open + 1; i < end; i = r.closers[i] + 1 {
		if r.keyAt(i) == "AS" {
			rest := termReader{r.Parser, i + 1, end}
			if name := rest.typeName(); rest.next == end {
				return r.made(start, Term{Kind: CastTerm, Text: name, Args: []*Term{r.termOf(open+1, i)}})
			}
		}
	}
	return r.made(start, Term{Args: r.termsIn(open)})
}

// named reads a column, a variable or a call.
func (r *termReader) named() *Term {
	start := r.next
	var name Name
	for more := true; more; more = (r.peekKind(1) == lex.Word || r.peekKind(1) == lex.QuotedName) && r.take(".") {
		t := r.tokens[r.next]
		name = append(name, Ident{Text: lex.Unquote(r.src[t.Start:t.End]), Quoted: t.Kind == lex.QuotedName})
		r.next++
	}
	switch {
	case r.peek(0) == "(" && (r.peek(1) != "+" || r.peek(2) != ")"):
		return r.callValue(start, strings.ToUpper(name.String()))
	case r.isVariable(name[0]):
		return r.made(start, Term{Kind: VariableTerm, Name: name})
	}
	return r.made(start, Term{Kind: ColumnTerm, Name: name})
}

func (r *termReader) callValue(start int, function string) *Term {
	t := r.made(start, Term{Kind: CallTerm, Text: function, Args: r.list()})
	for {
		switch {
		case r.take("IGNORE", "NULLS"), r.take("RESPECT", "NULLS"), r.take("WITHIN", "GROUP"):
		case r.peek(0) == "(", r.peek(1) == "(" && (r.take("FILTER") || r.take("KEEP")):
			t = r.made(start, Term{Args: append(r.list(), t)})
		case r.take("OVER"):
			return r.over(start, t)
		default:
			return r.made(start, *t)
		}
	}
}

func (r *termReader) over(start int, call *Term) *Term {
	keys := &Term{Kind: RowTerm}
	if r.peek(0) != "(" {
		r.next++
		return r.made(start, Term{Kind: WindowTerm, Args: []*Term{call, keys}})
	}
	from, end := r.next+1, r.closers[r.next]
	if r.peek(1) == "PARTITION" && r.peek(2) == "BY" {
		first := from + 2
		for from = first; from < end && r.keyAt(from) != "ORDER" && !frameWords[r.keyAt(from)]; {
			from = r.closers[from] + 1
		}
		keys.Args = r.termList(first, from)
	}
	last := from
	for last < end && !frameWords[r.keyAt(last)] {
		last = r.closers[last] + 1
	}
	r.next = end + 1
	return r.made(start, Term{Kind: WindowTerm, Args: append([]*Term{call, keys}, r.termList(from, last)...)})
}

// partitionTerms gives the entries of the PARTITION clause that comes next, and does not take it.
func (p *Parser) partitionTerms() []*Term {
	switch {
	case !p.Terms:
		return nil
	case p.key(1) == "(":
		return p.termsIn(p.pos + 1)
	}
	end := 1
	for p.kind(end) != lex.EOF && !partitionEnd[p.key(end)] {
		end = p.past(end)
	}
	return p.termList(p.pos+1, min(p.pos+end, len(p.tokens)-1))
}

var partitionEnd = lex.NewSet("; ) WITH FROM TO SELECT VALUES WHERE SET UPDATE FOR DROP ADD")
