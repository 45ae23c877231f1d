package pyenv

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/textfile"
)

//go:embed pip_stand_in.py
var pipStandIn []byte

// addPrograms adds those that uv leaves out.
func (e Env) addPrograms(spec Spec) error {
	if spec.Project != "" {
		if err := e.addScriptsOf(spec.Project); err != nil {
			return err
		}
	}
	return e.addPip()
}

// addPip leaves alone a pip that the requirements have brought.
func (e Env) addPip() error {
	pattern := "lib/*/site-packages"
	if runtime.GOOS == "windows" {
		pattern = "Lib/site-packages"
	}
	folders, err := fs.Glob(os.DirFS(string(e)), pattern)
	if err != nil || len(folders) == 0 {
		return err
	}
	packages := filepath.Join(string(e), folders[0])
	if _, err := os.Stat(filepath.Join(packages, "pip")); err == nil {
		return nil
	}
	const source = "import runpy\nrunpy.run_module('pip', run_name='__main__')\n"
	return errors.Join(
		os.WriteFile(filepath.Join(packages, "pip.py"), pipStandIn, 0o644), e.addProgram("pip", source), e.addProgram("pip3", source),
	)
}

var entryPoint = regexp.MustCompile(`^\s*([\pL\pN_.]+)\s*:\s*([\pL\pN_.]+)\s*(\[.*\]\s*)?$`)

// addScriptsOf adds a project's commands. They import its code when they run, so each run has its own version.
func (e Env) addScriptsOf(project string) error {
	data, err := os.ReadFile(filepath.Join(project, "pyproject.toml"))
	if err != nil {
		return err
	}
	var file struct {
		Project struct{ Scripts map[string]string }
	}
	if err := toml.Unmarshal([]byte(textfile.Decode(data)), &file); err != nil {
		return fmt.Errorf("read the scripts of pyproject.toml: %w", err)
	}
	for name, target := range file.Project.Scripts {
		match := entryPoint.FindStringSubmatch(target)
		if match == nil || !filepath.IsLocal(name) || strings.ContainsAny(name, `/\`) || name == "python" {
			return fmt.Errorf(`the script %q of pyproject.toml must be as in report = "package.module:main"`, name)
		}
		const source = "import importlib, sys\nif __name__ == '__main__':\n    sys.exit(importlib.import_module('%s').%s())\n"
		if err := e.addProgram(name, fmt.Sprintf(source, match[1], match[2])); err != nil {
			return err
		}
	}
	return nil
}

// addProgram finds its Python by the PATH, on which the environment comes first: a #! line cannot hold every path.
func (e Env) addProgram(name, source string) error {
	file := filepath.Join(e.Bin(), name)
	if runtime.GOOS == "windows" {
		launcher := "@\"%~dp0python.exe\" \"%~dpn0-script.py\" %*\r\n"
		return errors.Join(os.WriteFile(file+"-script.py", []byte(source), 0o755), os.WriteFile(file+".cmd", []byte(launcher), 0o755))
	}
	// What is there may be a link, to uv's cache or to the worker's Python.
	return files.Replace(file, strings.NewReader("#!/usr/bin/env python\n"+source), 0o755)
}
