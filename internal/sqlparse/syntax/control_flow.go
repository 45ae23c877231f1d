package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var (
	loopWords = lex.NewSet("LOOP WHILE REPEAT FOREACH FETCH GOTO")
	// branchWords open a branch whose end is not looked for.
	branchWords = lex.NewSet("CASE WHEN CATCH")
	leaveWords  = lex.NewSet("RETURN LEAVE EXIT")
)

// controlFlow tells from the words between the statements of procedural code whether the next is sure to run once.
type controlFlow struct {
	// ifs counts those that are open. SQL Server has no END IF, so that there they stay open.
	ifs             int
	branched, loops bool
}

func (f *controlFlow) note(before, word string) {
	switch {
	case word == "IF" && before == "END":
		f.ifs--
	case word == "IF":
		f.ifs++
	case loopWords[word]:
		f.loops = true
	case branchWords[word], leaveWords[word] && f.ifs > 0:
		f.branched = true
	}
}

func (f *controlFlow) uncertain() bool { return f.ifs > 0 || f.branched || f.loops }
