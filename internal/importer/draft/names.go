package draft

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Names gives things of one kind names that are valid and differ.
type Names struct {
	project  *Project
	what     string
	reserved func(string) bool
	given    map[string]string
	taken    map[string]bool
}

// PipelineNames returns the names of the project's pipelines. Those known that
// are valid stay as they are, whatever else is renamed.
func (p *Project) PipelineNames(known ...string) *Names {
	return p.names("pipeline", func(string) bool { return false }, known)
}

// TaskNames is PipelineNames for the tasks of one pipeline.
func (p *Project) TaskNames(known ...string) *Names {
	return p.names("task", pipeline.ReservedTaskName, known)
}

// ParamNames is PipelineNames for parameters.
func (p *Project) ParamNames(known ...string) *Names {
	return p.names("param", func(name string) bool { return pipeline.ReservedParamName(name) || clobbers(name) }, known)
}

// ownVariable matches the variables by which shells, languages and tools find their way.
var ownVariable = regexp.MustCompile(
	`^(PATH|HOME|USER|LOGNAME|SHELL|PWD|OLDPWD|CDPATH|IFS|TERM|TZ|LANG|LANGUAGE|TMPDIR|BASH_ENV|SHELLOPTS|CLASSPATH|` +
		`(LC|LD|DYLD|TIDEWAY)_[A-Z_]+|PYTHON(PATH|HOME|_LAUNCHER)|JAVA_(OPTS|TOOL_OPTIONS)|PG(HOST|PORT|USER|PASSWORD|DATABASE)|MYSQL_(HOST|TCP_PORT|PWD)|` +
		`(JAVA|HADOOP|YARN|HIVE|SPARK|FLINK|SQOOP|DATAX|SEATUNNEL|MLFLOW|INFA)_(HOME|CONF_DIR)|HADOOP_(CLASSPATH|USER_NAME)|(?i:(https?|no|all)_proxy))$`,
)

// clobbers reports whether a parameter would replace such a variable, since a process gets each in its environment.
func clobbers(param string) bool { return ownVariable.MatchString(pipeline.EnvName(param)) }

func (p *Project) names(what string, reserved func(string) bool, known []string) *Names {
	n := &Names{project: p, what: what, reserved: reserved, given: map[string]string{}, taken: map[string]bool{}}
	for _, name := range known {
		if n.valid(name) {
			n.given[name], n.taken[name] = name, true
		}
	}
	return n
}

func (n *Names) valid(name string) bool { return pipeline.CheckName(name) == nil && !n.reserved(name) }

// Of returns what a name in the source becomes, and reports a change where it is first met.
func (n *Names) Of(name string, at Origin) string {
	given, ok := n.given[name]
	if ok {
		return given
	}
	given = n.New(name)
	n.given[name] = given
	if given != name {
		why := "is not a valid name here"
		if n.reserved(name) && clobbers(name) {
			why = "would replace the variable " + pipeline.EnvName(name) + " in each task's environment"
		} else if n.reserved(name) {
			why = "is reserved here"
		} else if n.valid(name) {
			why = "is taken"
		}
		n.project.Notef(Renamed, at, "the %s %q is now %q, since that %s", n.what, name, given, why)
	}
	return given
}

// Has reports whether something has this name.
func (n *Names) Has(name string) bool { return n.taken[name] }

// New returns a name like the one asked for, that nothing has yet.
func (n *Names) New(name string) string {
	if pipeline.CheckName(name) != nil {
		name = Name(name, n.what)
	}
	if n.reserved(name) {
		name = strings.ReplaceAll(name, ".", "_")
	}
	if n.reserved(name) {
		name += "_" + n.what
	}
	unique := name
	for i := 2; n.taken[unique]; i++ {
		unique = fmt.Sprint(name, "_", i)
	}
	n.taken[unique] = true
	return unique
}

// Name makes a valid name of any text, or else returns the fallback.
func Name(text, fallback string) string {
	if pipeline.CheckName(text) == nil {
		return text
	}
	return pipeline.NameFrom(strings.Trim(pipeline.NameFrom(fmt.Sprintf("%.150s", text), ""), "_"), fallback)
}
