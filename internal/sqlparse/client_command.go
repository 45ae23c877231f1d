package sqlparse

import (
	"regexp"
	"strings"
)

var display = regexp.MustCompile(
	`^\\((echo|qecho|warn|timing|pset|x|set (ECHO|QUIET|VERBOSITY))( .*)?|set ON_ERROR_STOP( (?i:on|1|true))?);?$`,
)

// OnlyDisplays reports whether a statement is a command of psql that a task can do without:
// it changes only what psql shows, or has it stop at an error, as a task does anyway.
func OnlyDisplays(s Statement) bool {
	// A second backslash starts another command, and a backquote runs a program.
	return strings.HasPrefix(s.Text, `\`) && !strings.ContainsAny(s.Text[1:], "\\`") &&
		display.MatchString(strings.Join(strings.Fields(s.Text), " "))
}

// checkClientCommand reports a statement that only a command-line client could run.
func (k *checker) checkClientCommand(s Statement) {
	if !strings.HasPrefix(s.Text, `\`) && !strings.HasPrefix(s.Text, ".") || OnlyDisplays(s) {
		return
	}
	command, mend := strings.Fields(s.Text)[0], "run that client in a shell task"
	if command == `\set` {
		mend = "use a parameter, or " + mend
	}
	k.report(RuleBrokenSQL, s.Offset, "%s is a command of a command-line client, not SQL; %s", command, mend)
}
