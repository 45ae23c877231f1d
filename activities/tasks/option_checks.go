package tasks

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// count is how many of the conditions hold.
func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// isLiteral reports whether text has no references, so that validation can judge it.
func isLiteral(text pipeline.Text) bool { return text != "" && !strings.Contains(string(text), "$") }

// textFormat is what a text must look like, and the words for that.
type textFormat struct {
	*regexp.Regexp
	want string
}

var (
	wholeNumber = textFormat{regexp.MustCompile(`^[0-9]+$`), "a whole number"}
	anyNumber   = textFormat{regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$`), "a number"}
	memorySize  = textFormat{regexp.MustCompile(`^(?i)[0-9]+([kmgtp]b?)?$`), "a size such as 512m or 4g"}
)

// jvmSize writes a memorySize as the JVM takes it: 1g for 1GB. A bare number is of megabytes, as it is to Spark.
func jvmSize(size string) string {
	switch {
	case wholeNumber.MatchString(size):
		return size + "m"
	case memorySize.MatchString(size):
		return strings.TrimRight(size, "bB")
	}
	return size
}

// optionValues gives the values of a flag among a tool's arguments, whether they follow it or are joined to it by =.
func optionValues(args []string, flags ...string) (values []string) {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(flags, flag):
		case joined:
			values = append(values, value)
		case i+1 < len(args):
			values = append(values, args[i+1])
		}
	}
	return values
}

// optionValue is the last of optionValues, or "".
func optionValue(args []string, flags ...string) string {
	if values := optionValues(args, flags...); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// hasOption reports whether a tool's arguments hold one of some flags.
func hasOption[Word ~string](args []Word, flags ...string) bool {
	return slices.ContainsFunc(args, func(arg Word) bool {
		flag, _, _ := strings.Cut(string(arg), "=")
		return slices.Contains(flags, flag)
	})
}

// asWritten gives options as validation sees them, with their references unexpanded.
func asWritten(options []pipeline.Text) []string {
	return derive.Each(options, func(option pipeline.Text) string { return string(option) })
}

// check reports a field whose text, where validation can see it, has another form.
func (f textFormat) check(c *pipeline.Checker, field string, text pipeline.Text) {
	if isLiteral(text) && !f.MatchString(string(text)) {
		c.Errorf(field, "%s must be %s, not %q", field, f.want, text)
	}
}

// checkPath checks a file that a tool will open, unless it is somewhere else than in the project.
func checkPath(c *pipeline.Checker, field string, name pipeline.Text) {
	if !path.IsAbs(string(name)) && !strings.Contains(string(name), ":") {
		c.File(field, name)
	}
}

// checkScheme reports a connection that is known to be of another kind.
func checkScheme(c *pipeline.Checker, field string, name pipeline.ConnectionName, schemes ...string) {
	if scheme := c.Scheme(name); scheme != "" && !slices.Contains(schemes, scheme) {
		c.Errorf(field, "connection %q is for %s; this needs one of %s", name, scheme, strings.Join(schemes, ", "))
	}
}

// checkDatabase reports a connection that is known not to be a database.
func checkDatabase(c *pipeline.Checker, field string, name pipeline.ConnectionName) {
	if scheme := c.Scheme(name); scheme != "" {
		if _, err := database.DialectOf(scheme); err != nil {
			c.Errorf(field, "connection %q: %v", name, err)
		}
	}
}

// checkScript checks the options script and file, of which a kind takes one.
func checkScript(c *pipeline.Checker, kind string, script pipeline.SQLScript, file pipeline.Text, connection pipeline.ConnectionName) {
	switch {
	case (script == "") == (file == ""):
		c.Errorf("", "%s needs either a script or a file", kind)
	case file != "":
		c.SQLFile("file", file, connection)
	default:
		c.SQL("script", script, connection)
	}
}
