package activities

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// maxVariable is the most that Linux allows one environment variable, with its name.
const maxVariable = 128<<10 - 1

// workerEnvironment leaves out Tideway's own settings, which hold its credentials.
func workerEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TIDEWAY_") })
}

// Environ is the worker's environment, and then the task's parameters and variables. A later entry wins.
func (a *Attempt) Environ() ([]string, error) {
	own, err := a.ownEnviron()
	return append(workerEnvironment(), own...), err
}

// ownEnviron is what the task adds to the variables of its worker or its image.
func (a *Attempt) ownEnviron() ([]string, error) {
	params, err := a.Params()
	if err != nil {
		return nil, err
	}
	variables, err := a.variables()
	if err != nil {
		return nil, err
	}
	var environment []string
	var properties strings.Builder
	for _, name := range derive.Keys(params) {
		if params[name].IsNull() {
			continue
		}
		value := params[name].String()
		properties.WriteString(name + "=" + lineBreaks.Replace(value) + "\n")
		variable := variableName.Replace(name)
		if _, replaced := variables[variable]; replaced {
			continue
		}
		if err := checkVariable(variable, value); err != nil && !a.Replaying() {
			return nil, fmt.Errorf(`parameter %q cannot be an environment variable: %w; pass a file's path instead, `+
				`or give the task env: {%s: ""} and read the parameter from the file $JOB_PROP_FILE`, name, err, variable)
		}
		environment = append(environment, variable+"="+value)
	}
	for name, value := range variables {
		if err := checkVariable(name, value); err != nil && !a.Replaying() {
			return nil, fmt.Errorf("env %s: %w; pass a file's path instead", name, err)
		}
		environment = append(environment, name+"="+value)
	}
	if a.processCount == 0 {
		if _, err := a.WriteFile(paramsFile, properties.String()); err != nil {
			return nil, err
		}
		if _, err := a.WriteFile(outputFile, ""); err != nil {
			return nil, err
		}
	}
	return append(environment,
		"PWD="+a.Dir,
		"JOB_NAME="+a.Ref.Task,
		"JOB_PROP_FILE="+a.PrivatePath(paramsFile),
		"JOB_OUTPUT_PROP_FILE="+a.PrivatePath(outputFile),
		"TIDEWAY_OUTPUT="+a.PrivatePath(outputFile),
		"TIDEWAY_SKIP="+a.PrivatePath(skipFile),
	), nil
}

// checkVariable has one limit for every system, so that what runs on a laptop runs on a server.
func checkVariable(name, value string) error {
	if len(name)+len("=")+len(value) > maxVariable {
		return fmt.Errorf("it is too large, at %d bytes, for the limit of 128 KiB", len(value))
	}
	if strings.Contains(value, "\x00") {
		return errors.New("it holds a NUL character")
	}
	return nil
}

var (
	variableName = strings.NewReplacer(".", "_", "-", "_")
	lineBreaks   = strings.NewReplacer("\n", `\n`, "\r", `\r`)
)

// Variable reads the task's own variable of a name, or else the worker's, which a container does not have.
func (t *Task) Variable(name string) (string, error) {
	variables, err := t.variables()
	if value, ok := variables[name]; ok || t.InContainer() {
		return value, err
	}
	return os.Getenv(name), err
}
