//go:build linux || darwin

package process

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const shell = "/bin/sh"

// wrapper runs "$@" and records its start and end on descriptor 3, which it
// keeps from the program so that it alone holds the lock. It outlives the signals
// that are sent to the whole group, by catching them: ignoring them would be
// inherited. It sets no variable, since that could change the environment.
const wrapper = `trap : HUP INT QUIT TERM USR1 USR2 PIPE ALRM
echo "pid $$" >&3 || exit
%s"$@" 3>&-
set -- $?
echo "exit $1" >&3
exit $1`

// markOf returns the variable that every descendant of a process inherits,
// whichever session or parent it ends up with.
func markOf(id string) string { return markPrefix + id + markSuffix }

const markPrefix, markSuffix = "TIDEWAY_PROCESS_", "=1"

// wrap returns the arguments and environment of the wrapper that runs c.
//
// A shell drops or rewrites some variables. Those travel under other names, and
// env(1) restores them. That costs an exec, but only where there are any.
func wrap(c Command, id string) (args, env []string, err error) {
	if len(c.Args) == 0 || c.Args[0] == "" {
		return nil, nil, errors.New("the command names no program")
	}
	if slices.ContainsFunc(c.Args, hasNUL) {
		return nil, nil, fmt.Errorf("an argument of %q holds a NUL byte, which a program cannot be given", c.Args[0])
	}
	var searchPath, unset, restore string
	env = append(make([]string, 0, len(c.Env)+1), markOf(id))
	for i, variable := range c.Env {
		name, value, ok := strings.Cut(variable, "=")
		switch {
		case hasNUL(variable):
			return nil, nil, fmt.Errorf("environment variable %q holds a NUL byte, which a program cannot be given", name)
		case !ok || name == "":
			continue
		case name == "PATH":
			searchPath = value
		case !survivesShell(name):
			carrier := fmt.Sprint("TIDEWAY_CARRY_", i)
			variable = carrier + "=" + variable
			unset += " -u " + carrier
			restore += ` "$` + carrier + `"`
		}
		env = append(env, variable)
	}

	program, err := lookPath(c.Args[0], cmp.Or(searchPath, os.Getenv("PATH")), c.Dir)
	if err != nil {
		return nil, nil, err
	}
	if restore != "" {
		restore = "/usr/bin/env" + unset + " --" + restore + " "
		if strings.Contains(program, "=") {
			restore += "/usr/bin/nice -n 0 " // or env would take the program for a variable
		}
	}
	return slices.Concat([]string{shell, "-c", fmt.Sprintf(wrapper, restore), "tideway", program}, c.Args[1:]), env, nil
}

func hasNUL(s string) bool { return strings.IndexByte(s, 0) >= 0 }

// survivesShell reports whether dash, bash and BusyBox all hand a variable of
// this name on untouched. PWD, SHLVL and _ are every shell's to keep current.
func survivesShell(name string) bool {
	switch name {
	case "IFS", "OPTIND", "OPTERR", "PPID", "PS1", "PS2", "PS4", "LINENO", "RANDOM", "SRANDOM", "SECONDS", "EPOCHSECONDS",
		"EPOCHREALTIME", "HISTCMD", "GROUPS", "DIRSTACK", "FUNCNAME", "PIPESTATUS", "SHELLOPTS", "POSIXLY_CORRECT":
		return false
	}
	for i, r := range name {
		if r != '_' && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') && (r < '0' || r > '9' || i == 0) {
			return false
		}
	}
	return !strings.HasPrefix(name, "BASH")
}

// lookPath is [exec.LookPath] for another PATH and working folder than ours. Its
// result has a slash, so the wrapper cannot take it for a builtin.
func lookPath(name, searchPath, dir string) (string, error) {
	if strings.Contains(name, "/") {
		if err := executable(name, dir); err != nil {
			return "", fmt.Errorf("program %q cannot be run: %w", name, err)
		}
		return name, nil
	}
	for _, folder := range filepath.SplitList(searchPath) {
		if path := cmp.Or(folder, ".") + "/" + name; executable(path, dir) == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("program %q: %w", name, exec.ErrNotFound)
}

func executable(path, dir string) error {
	if !filepath.IsAbs(path) && dir != "" {
		path = dir + "/" + path
	}
	if err := unix.Access(path, unix.X_OK); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return unix.EISDIR
	}
	return nil
}
