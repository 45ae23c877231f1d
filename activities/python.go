package activities

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pyenv"
)

func (w *workspaces) pythons() pyenv.Store { return pyenv.Store{Dir: filepath.Join(w.Dir, "python")} }

// pythonStore is the worker's. A folder that runs in place has a new worker each time, so it uses the user's cache.
func (a *Attempt) pythonStore() pyenv.Store {
	cache, err := os.UserCacheDir()
	if a.Spec.Root == "" || err != nil {
		return a.runner.workspaces.pythons()
	}
	store := pyenv.Store{Dir: filepath.Join(cache, "tideway", "python")}
	if err := store.Prune(); err != nil {
		a.runner.Logger.Warn("old Python environments were not removed", "error", err)
	}
	return store
}

// withPython adds to a process's variables those that put it in the task's Python environment, which it builds if need be.
func (a *Attempt) withPython(ctx context.Context, environment []string) ([]string, error) {
	if a.Spec.Environment.Python == nil && a.Script == "" {
		return environment, nil
	}
	spec, err := a.pythonSpec()
	if err != nil {
		return nil, err
	}
	env, err := a.pythonStore().Get(ctx, spec, pyenv.UV{Env: environment, Log: func(text string) { a.Logf("%s", text) }})
	if err != nil {
		return nil, fmt.Errorf("build its Python environment: %w", err)
	}
	prefixed := func(name string, dirs ...string) string {
		return name + "=" + strings.Join(append(dirs, filepath.SplitList(pyenv.Lookup(environment, name))...), string(os.PathListSeparator))
	}
	added := []string{prefixed("PATH", env.Bin()), "VIRTUAL_ENV=" + string(env), "PYTHON_LAUNCHER=" + env.Python()}
	if spec.Project != "" { // its own code is that of the run's version
		added = append(added, prefixed("PYTHONPATH", filepath.Join(spec.Project, "src"), spec.Project))
	}
	environment = slices.DeleteFunc(environment, func(entry string) bool { return strings.HasPrefix(entry, "PYTHONHOME=") })
	return append(environment, added...), nil
}

func (a *Attempt) pythonSpec() (pyenv.Spec, error) {
	spec := pyenv.Spec{Owner: a.Spec.Inputs.Project + "\n" + a.Spec.Root, Root: a.root, Script: a.Script}
	variables, err := a.variables()
	if err != nil {
		return spec, err
	}
	for _, name := range derive.Keys(variables) {
		// Another index may have other packages. Another password does not.
		if strings.HasPrefix(name, "UV_") && !strings.HasSuffix(name, "_PASSWORD") {
			spec.Owner += "\n" + name + "=" + a.Mask(variables[name])
		}
	}
	python := a.Spec.Environment.Python
	if python == nil {
		return spec, nil
	}
	spec.Version, spec.Requirements = python.Version, python.Requirements
	if python.RequirementsFile != "" {
		spec.RequirementsFile = filepath.Join(a.root, filepath.FromSlash(python.RequirementsFile))
	}
	if python.Project != "" {
		spec.Project = filepath.Join(a.root, filepath.FromSlash(python.Project))
	}
	return spec, nil
}
