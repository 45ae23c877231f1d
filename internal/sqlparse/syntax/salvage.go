package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var endsTableList = lex.NewSet(`) ; SELECT WHERE BY HAVING LIMIT WINDOW QUALIFY SET SETTINGS LATERAL ARRAY RETURNING INTO INSERT
	UPDATE WITH FOR AS USING`)

// salvage finds the tables that the tokens from an index on plainly name, in
// a statement that could not be parsed. It would rather miss one than invent one.
func (p *Parser) salvage(from int) (reads, writes []Name) {
	local := map[string]bool{}
	// For each open parenthesis, whether a query has started in it: FROM names
	// no table in EXTRACT(YEAR FROM day).
	queries := []bool{true}
	listing := map[int]bool{} // by depth, whether a comma leads to a table
	temporary := false
	for p.pos = from; !p.atEOF(); p.advance() {
		key, previous := p.key(0), p.key(-1)
		if depth := len(queries); key == "FROM" {
			listing[depth] = previous != "DISTINCT" && queries[depth-1]
		} else if endsTableList[key] && (key != "AS" || p.key(2) != "," && p.key(2) != "JOIN") {
			listing[depth] = false
		}
		switch {
		case previous == ".":
		case key == "(":
			queries = append(queries, p.key(1) == "FROM")
		case key == ")" && len(queries) > 1:
			queries = queries[:len(queries)-1]
		case key == "SELECT":
			queries[len(queries)-1] = true
		case key == "TEMP", key == "TEMPORARY":
			temporary = true
		case (previous == "WITH" || previous == "," || previous == "RECURSIVE") && p.atCTE():
			local[lex.Unquote(key)] = true
		case p.namesTarget(from):
			if name := p.salvagedName(true); name != nil && !temporary {
				writes = append(writes, name)
			}
		case key == "JOIN" && previous != "ARRAY", key == "FROM" && previous != "DISTINCT" && queries[len(queries)-1],
			key == "," && listing[len(queries)], key == "USING" && p.key(from-p.pos) == "MERGE":
			if name := p.salvagedName(false); name != nil && (len(name) > 1 || !local[lex.Upper(name[0].Text)]) {
				reads = append(reads, name)
			}
		}
	}
	return reads, writes
}

// namesTarget reports whether the name of a written table follows the current token.
func (p *Parser) namesTarget(from int) bool {
	switch previous, first := p.key(-1), p.key(from-p.pos); p.key(0) {
	case "INTO":
		return p.key(1) != "TABLE" && (previous == "INSERT" || previous == "REPLACE" || previous == "MERGE" || previous == "IGNORE")
	case "OVERWRITE":
		return previous == "INSERT" && p.key(1) != "TABLE" && p.key(1) != "LOCAL" && p.key(1) != "DIRECTORY" && p.key(1) != "INTO"
	case "TABLE", "VIEW":
		return previous == "INTO" || previous == "OVERWRITE" || previous == "TRUNCATE" ||
			first == "CREATE" && previous != "LATERAL" && p.pos-from <= 4
	case "UPDATE":
		return p.pos == from && (p.key(2) == "SET" || p.key(3) == "SET" || p.key(4) == "SET" || p.key(5) == "SET")
	case "FROM":
		return previous == "DELETE"
	}
	return false
}

// salvagedName returns the name after the current token, or nil.
func (p *Parser) salvagedName(target bool) (name Name) {
	start := p.pos
	p.advance()
	p.accept("IF", "NOT", "EXISTS")
	if key := p.key(0); p.atName() && !p.token(0).Unclosed && !clauseWords[key] && key != "ONLY" && key != "DUAL" && key != "TABLE" {
		if attempt(func() { name = p.tableName() }) != nil || !target && p.at("(") {
			name = nil
		}
	}
	p.pos = start
	return name
}
