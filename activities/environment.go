package activities

import (
	"os"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// maxVariable is a little under what Linux allows one environment variable.
const maxVariable = 120 << 10

// workerEnvironment leaves out Tideway's own settings, which hold its credentials.
func workerEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TIDEWAY_") })
}

// environ is the worker's environment, and then the task's parameters and variables. A later entry wins.
func (a *attempt) environ() ([]string, error) {
	params, err := a.Params()
	if err != nil {
		return nil, err
	}
	variables, err := a.variables()
	if err != nil {
		return nil, err
	}
	environment := workerEnvironment()
	var properties strings.Builder
	for _, name := range derive.Keys(params) {
		if params[name].IsNull() {
			continue
		}
		value := params[name].String()
		properties.WriteString(name + "=" + lineBreaks.Replace(value) + "\n")
		if len(value) < maxVariable && !strings.Contains(value, "\x00") {
			environment = append(environment, variableName.Replace(name)+"="+value)
		}
	}
	for name, value := range variables {
		environment = append(environment, name+"="+value)
	}
	if a.execs == 0 {
		if _, err := a.writeFile(paramsFile, properties.String()); err != nil {
			return nil, err
		}
		if _, err := a.writeFile(outputFile, ""); err != nil {
			return nil, err
		}
	}
	return append(environment,
		"PWD="+a.dir,
		"JOB_NAME="+a.ref.Task,
		"JOB_PROP_FILE="+a.path(paramsFile),
		"JOB_OUTPUT_PROP_FILE="+a.path(outputFile),
		"TIDEWAY_OUTPUT="+a.path(outputFile),
	), nil
}

var (
	variableName = strings.NewReplacer(".", "_", "-", "_")
	lineBreaks   = strings.NewReplacer("\n", `\n`, "\r", `\r`)
)

// variable reads the task's own variable of a name, or else the worker's.
func (t *task) variable(name string) (string, error) {
	variables, err := t.variables()
	if value, ok := variables[name]; ok {
		return value, nil
	}
	return os.Getenv(name), err
}
