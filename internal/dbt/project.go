package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tideway-dev/tideway/internal/textfile"
)

// Project is what is needed of a dbt_project.yml.
type Project struct {
	Dir         string `yaml:"-"`
	Profile     string `yaml:"profile"`
	TargetPath  string `yaml:"target-path"`
	PackagesDir string `yaml:"packages-install-path"`
}

// Variables looks up an environment variable as dbt will see it.
type Variables func(name string) string

var envVar = regexp.MustCompile(`\{\{-?\s*env_var\(\s*["']([^"']+)["']\s*(?:,\s*["']?([^"')]*)["']?\s*)?\)[\s|\w]*-?\}\}`)

// render fills in the calls of env_var, which is all the Jinja that settings usually have.
func (v Variables) render(text string) string {
	return envVar.ReplaceAllStringFunc(text, func(call string) string {
		match := envVar.FindStringSubmatch(call)
		return cmp.Or(v(match[1]), match[2])
	})
}

// readYAML leaves it to dbt to complain of what a file holds.
func readYAML[T any](file string) (content T, err error) {
	data, err := os.ReadFile(file)
	if err == nil {
		_ = yaml.Unmarshal([]byte(textfile.Decode(data)), &content)
	}
	return content, err
}

// ReadProject reads the project in a folder.
func ReadProject(dir string, variables Variables) (Project, error) {
	p, err := readYAML[Project](filepath.Join(dir, "dbt_project.yml"))
	if errors.Is(err, fs.ErrNotExist) {
		return p, errors.New("it has no dbt_project.yml")
	}
	if err != nil {
		return p, fmt.Errorf("read its dbt_project.yml: %w", err)
	}
	p.Dir, p.Profile = dir, variables.render(p.Profile)
	p.TargetPath = p.path(cmp.Or(variables("DBT_TARGET_PATH"), variables.render(p.TargetPath), "target"))
	p.PackagesDir = p.path(cmp.Or(variables.render(p.PackagesDir), "dbt_packages"))
	return p, nil
}

func (p Project) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.Dir, filepath.FromSlash(name))
}

// CountPackages counts the packages that the project names.
func (p Project) CountPackages() (count int) {
	type list struct {
		Packages []struct{} `yaml:"packages"`
	}
	for _, name := range []string{"packages.yml", "dependencies.yml"} {
		named, _ := readYAML[list](p.path(name)) // either may be missing
		count += len(named.Packages)
	}
	if locked, _ := readYAML[list](p.path("package-lock.yml")); count > 0 { // it adds those that they need
		count = max(count, len(locked.Packages))
	}
	return count
}

// LacksPackages reports whether fewer packages are installed than the project names.
func (p Project) LacksPackages() bool {
	entries, _ := os.ReadDir(p.PackagesDir) // there may be none
	installed := slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		_, err := os.Stat(filepath.Join(p.PackagesDir, entry.Name(), "dbt_project.yml"))
		return err != nil
	})
	return len(installed) < p.CountPackages()
}

var missingAdapter = regexp.MustCompile(`Could not find adapter type (\w+)`)

// Advice says what to install, if an error of dbt's is for the lack of something.
func Advice(failure string) string {
	if match := missingAdapter.FindStringSubmatch(failure); match != nil {
		return fmt.Sprintf("; install dbt-%s beside dbt, or add it to the requirements of the task's environment", match[1])
	}
	if strings.Contains(failure, "macro that does not exist") || strings.Contains(failure, "not found in dbt_packages") {
		return "; if it comes from a package, name that in packages.yml"
	}
	if strings.Contains(failure, "Could not find profile named") || strings.Contains(failure, "'--profiles-dir'") {
		return "; give the task a connection, or a profiles_dir"
	}
	return ""
}
