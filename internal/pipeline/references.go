package pipeline

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// References are what a pipeline and its files refer to, as noted while it was loaded.
// What the project's settings refer to is left out, since those change without a new version.
type References struct {
	// Secrets has each task's secrets by its name, and under "" those of the parameters.
	Secrets     map[string][]string `json:"secrets,omitempty"`
	Connections []string            `json:"connections,omitempty"`
	// Prev says that it reads the previous run, or may: an SQL file that only a run can find is not read here.
	Prev bool `json:"prev,omitempty"`
	// Outputs has, for each task, the tasks whose outputs it reads.
	Outputs map[string][]string `json:"outputs,omitempty"`
	// History has, for each task that compares itself with earlier runs, how many it looks at.
	History map[string]int `json:"history,omitempty"`
}

// Secret reports whether any task or parameter refers to a secret.
func (r References) Secret(name string) bool {
	for _, names := range r.Secrets {
		if slices.Contains(names, name) {
			return true
		}
	}
	return false
}

// SecretFor reports whether a task, or a parameter that it gets, refers to a secret.
func (r References) SecretFor(task, name string) bool {
	return slices.Contains(r.Secrets[task], name) || slices.Contains(r.Secrets[""], name)
}

func (r *reference) readsPrev() bool {
	return r.name == prevScope && r.key != "" || r.key == "" && strings.HasPrefix(r.name, prevScope+".")
}

// ReadsPrev reports whether an environment, which any task may be started in, reads the previous run.
func (s Settings) ReadsPrev() bool {
	readsPrev := func(text string) bool {
		return slices.ContainsFunc(scan(text), func(s segment) bool { return s.ref != nil && s.ref.readsPrev() })
	}
	for _, environment := range s.Environments {
		if slices.ContainsFunc(environment.texts(), readsPrev) {
			return true
		}
	}
	return false
}

// note adds a reference to the pipeline's record.
func (u *usage) note(ref *reference) {
	refs := &u.p.Refs
	switch {
	case u.inSettings > 0:
	case ref.readsPrev():
		refs.Prev = true
	case ref.name == secretScope && ref.key != "":
		task := ""
		if u.reader >= 0 {
			task = u.p.Tasks[u.reader].Name
		}
		refs.addSecret(task, ref.key)
	case ref.key != "" && u.reader >= 0 && u.isTask(ref.name):
		if refs.Outputs == nil {
			refs.Outputs = map[string][]string{}
		}
		task := u.p.Tasks[u.reader].Name
		refs.Outputs[task] = withName(refs.Outputs[task], ref.name)
	}
}

func (r *References) addSecret(task, name string) {
	if r.Secrets == nil {
		r.Secrets = map[string][]string{}
	}
	r.Secrets[task] = withName(r.Secrets[task], name)
}

// withName adds a name to a sorted set.
func withName(names []string, name string) []string {
	at, found := slices.BinarySearch(names, name)
	if found {
		return names
	}
	return slices.Insert(names, at, name)
}

// LooksBack says that the task compares itself with so many earlier runs, which retention then spares.
func (c *Checker) LooksBack(runs int) {
	refs, task := &c.task.p.Refs, c.task.t.Name
	refs.History = derive.Overlay(refs.History, map[string]int{task: max(runs, refs.History[task])})
}
