package pipeline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	nameCharacters = `\pL\pM\pN_.-`
	maxNameLength  = 200
)

var (
	validName    = regexp.MustCompile(`^[` + nameCharacters + `]+$`)
	invalidInOne = regexp.MustCompile(`[^` + nameCharacters + `]+`)
)

// CheckName returns why a project, pipeline, task or other object cannot have
// this name, or nil.
func CheckName(name string) error {
	switch {
	case utf8.RuneCountInString(name) > maxNameLength:
		return fmt.Errorf("a name may have at most %d characters", maxNameLength)
	case !validName.MatchString(name):
		return fmt.Errorf("%q is not a valid name; use letters, digits, dots, _ and -", name)
	case strings.Trim(name, ".") == "":
		return fmt.Errorf("%q is not a valid name; it needs more than dots", name)
	}
	return nil
}

// NameFrom makes a valid name of a text such as a file's name, or returns the fallback.
func NameFrom(text, fallback string) string {
	if name := invalidInOne.ReplaceAllString(text, "_"); CheckName(name) == nil {
		return name
	}
	return fallback
}

// ReservedTaskName reports whether ${name:key} means something other than a task's output.
func ReservedTaskName(name string) bool {
	return slices.Contains(ownScopes, name) || slices.Contains(hiveScopes, name)
}

// ReservedParamName reports whether a name is kept for built-in values.
func ReservedParamName(name string) bool {
	family, _, dotted := strings.Cut(name, ".")
	return name == "date" || name == "time" || (dotted && slices.Contains([]string{"run", "task", "prev", "system"}, family))
}

var envSeparators = strings.NewReplacer(".", "_", "-", "_")

// EnvName returns the environment variable in which a process gets a parameter.
func EnvName(param string) string { return envSeparators.Replace(param) }
