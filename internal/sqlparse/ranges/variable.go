package ranges

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/syntax"
)

// call follows a routine that the script has defined, with its parameters set.
func (s *session) call(c *syntax.Call) {
	key := c.Name.Last().Key()
	routine := s.routines[key]
	if routine == nil {
		s.forgetValues() // it may set any of them
		return
	}
	callers, r := s.variables, s.reader(&scope{})
	locals := map[string]*relation{}
	for i, parameter := range routine.Parameters {
		given := &column{}
		if argument := argumentFor(routine, i, c.Args); argument != nil {
			given = r.computed(argument)
		}
		locals[parameter.Key()] = &relation{columns: []*column{given}, scans: r.scans}
		locals[fmt.Sprint("$", i+1)] = locals[parameter.Key()]
	}
	s.routines[key], s.variables = nil, locals // a call of itself adds nothing
	defer func() {
		s.routines[key], s.variables = routine, callers
		s.forgetValues()
	}()
	for name, v := range callers {
		if locals[name] == nil && strings.HasPrefix(name, "@") {
			locals[name] = v
		}
	}
	s.statement(routine.Body, nil)
}

// argumentFor finds what a call gives for a parameter, by name or by position.
func argumentFor(routine *syntax.Routine, parameter int, args []*syntax.Term) *syntax.Term {
	for i, arg := range args {
		if arg.Kind != syntax.OtherTerm || len(arg.Args) != 2 || !namedArgument.MatchString(arg.Source) {
			if i == parameter && (len(args) == len(routine.Parameters) || !routine.Returns) {
				return arg
			}
		} else if arg.Args[0].Name.Last().Key() == routine.Parameters[parameter].Key() {
			return arg.Args[1]
		}
	}
	return nil
}

var namedArgument = regexp.MustCompile(`^\w+\s*(=>|:=)`)

// assign sets a variable. If it may keep its old value, it has either.
func (s *session) assign(name syntax.Ident, c *column, scans []*scan) {
	now := &relation{columns: []*column{c.unlinked()}, scans: scans}
	if old := s.variables[name.Key()]; old != nil && (s.uncertain || len(scans) > 0) {
		now = s.stacked(old, now, false)
	}
	if old := s.variables[name.Key()]; old != nil {
		old.forgetValues() // a parameter also goes by its number
	}
	s.variables[name.Key()] = now
}

// recall gives a variable as a row of one column, with the scans that it came from.
func (s *session) recall(name syntax.Name) *relation {
	v := s.variables[name[0].Key()]
	if v == nil || len(name) > 1 {
		return &relation{columns: []*column{{}}}
	}
	v = s.clone(v)
	if s.looping {
		v.forgetValues()
	}
	// Its type is not kept, but text would not take the arithmetic that this allows.
	v.columns[0].value.typed = v.columns[0].value.typed || v.columns[0].value.text != ""
	return v
}

func (s *session) forgetValues() {
	for _, v := range s.variables {
		v.forgetValues()
	}
}

// spelling gives the constant that a variable stands for, or "".
func (s *session) spelling(name string) string {
	if v := s.variables[name]; v != nil && !s.looping {
		return v.columns[0].constant
	}
	return ""
}
