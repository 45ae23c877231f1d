package azkaban

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
)

// habits are what a job's commands and scripts show of how it passes values.
// Azkaban learns a job's outputs as it runs; a pipeline must name their task.
type habits struct {
	// keys holds the outputs that it is seen to write, and writers the code that writes any.
	keys, writers map[string]bool
	// opaque is set if there is no telling which it writes.
	opaque bool
	// reads is set if it reads the file of its properties, and builtins holds those that it names.
	reads    bool
	builtins map[string]bool
}

var (
	jsonKey     = regexp.MustCompile(`["']([\w.]+)\\*["']\s*(?::|\]\s*=[^=])`)
	builtinName = regexp.MustCompile(`azkaban\.(?:flow|job)(?:\.\w+)+`)
	scriptName  = regexp.MustCompile(`[\pL\pN_./-]+\.(?:sh|bash|ksh|py|pl|rb|js|groovy|R|jar)\b|\./[\w./-]+`)
)

func newHabits() *habits {
	return &habits{keys: map[string]bool{}, writers: map[string]bool{}, builtins: map[string]bool{}}
}

func (h *habits) add(other *habits) {
	h.opaque, h.reads = h.opaque || other.opaque, h.reads || other.reads
	maps.Copy(h.keys, other.keys)
	maps.Copy(h.writers, other.writers)
	maps.Copy(h.builtins, other.builtins)
}

func (h *habits) mayWrite(key string) bool {
	for code := range h.writers {
		if strings.Contains(code, key) {
			return true
		}
	}
	return h.opaque
}

// study adds the habits of some code, and of the scripts that it names from a folder.
func (t *translator) study(h *habits, code, dir string) {
	for _, name := range scriptName.FindAllString(code, -1) {
		file := path.Join(dir, name)
		if data, ok := t.files[file]; !ok || bytes.IndexByte(data, 0) >= 0 {
			h.opaque = h.opaque || path.Ext(name) != ""
			continue
		}
		if t.scripts[file] == nil {
			t.scripts[file] = newHabits()
			t.study(t.scripts[file], string(t.files[file]), dir)
		}
		h.add(t.scripts[file])
	}
	if strings.Contains(code, "JOB_OUTPUT_PROP_FILE") {
		matches := jsonKey.FindAllStringSubmatch(code, -1)
		h.writers[code], h.opaque = true, h.opaque || len(matches) == 0
		for _, match := range matches {
			h.keys[match[1]] = true
		}
	}
	if strings.Contains(code, "JOB_PROP_FILE") {
		h.reads = true
		for _, name := range builtinName.FindAllString(code, -1) {
			h.builtins[name] = true
		}
	}
}

// studyJob adds the habits of the job's own commands.
func (j *jobWriter) studyJob() {
	for _, p := range j.visible().inOrder() {
		if strings.HasPrefix(p.key, "command") && j.kind != "noop" && j.inner == nil {
			code, _ := j.static(strings.ReplaceAll(p.value, "${working.dir}", "."))
			j.study(j.habits, code, j.folder.dir)
		}
	}
	if !slices.Contains([]string{"command", "noop", "flow", "hive", "spark"}, j.kind) {
		j.habits.opaque = true
	}
}

// output returns "task:key" for one of the job's outputs. An embedded flow
// passes on that of its last jobs.
func (j *jobWriter) output(key string) string {
	if j.child != nil && !j.child.out.Fields.Section("outputs").Has(key) {
		var sources []string
		for _, leaf := range producers(j.child.leaves(), key) {
			sources = append(sources, leaf.output(key))
		}
		if len(sources) > 0 {
			j.child.out.Fields.Section("outputs").Set(key, draft.Text(draft.Output(sources, new(""))))
		}
	}
	return j.task.Name + ":" + key
}

// producers returns the jobs that are seen to output a key, or else those that may.
func producers(jobs []*jobWriter, key string) []*jobWriter {
	if known := knownProducers(jobs, key); len(known) > 0 {
		return known
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(j *jobWriter) bool { return !j.habits.mayWrite(key) })
}

func knownProducers(jobs []*jobWriter, key string) []*jobWriter {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *jobWriter) bool { return !j.habits.keys[key] })
}

// use makes sure that ${key} has a value in the job, from the strongest source:
// its own settings, its parents' outputs, what it inherits, or the launch.
func (j *jobWriter) use(key string, at draft.Origin) {
	if j.used[key] {
		return
	}
	j.used[key] = true
	name, p := j.params.Of(key, at), j.lookup(key)
	mapped := j.mapping.Params[key] != nil
	from := knownProducers(j.parents, key)
	if p == nil && !mapped && len(from) == 0 {
		from = producers(j.parents, key)
		if len(from) > 0 {
			j.guessed[key] = at
		}
	}
	if j.own[key] != nil || len(from) == 0 {
		j.referred["${"+name+"}"] = p
	}
	switch {
	case j.own[key] != nil:
		j.task.Params.Set(name, j.definition(p))
	case len(from) > 0:
		var outputs []string
		for _, parent := range from {
			outputs = append(outputs, parent.output(key))
		}
		var fallback *string
		if p != nil {
			fallback = new(string(j.definition(p)))
		}
		j.task.Params.Set(name, draft.Text(draft.Output(outputs, fallback)))
	case p != nil:
		j.flow.uses[key] = p
		if settingKey.MatchString(key) {
			j.task.Params.Set(name, j.definition(p))
		} else {
			j.template(p)
		}
	case !mapped:
		j.flow.require(key, at)
	}
}

// outputOf translates a ${job:key} outside a condition.
func (j *jobWriter) outputOf(job, key string, at draft.Origin) (string, bool) {
	other := j.flow.byName[job]
	if other == nil {
		return "", false
	} else if !j.after(other) {
		j.Failf(j.task, "${%s:%s} reads a job that does not come before this one", job, key)
		return "", false
	}
	j.Notef(draft.Approximated, at, "${%s:%s} is replaced, though Azkaban does that only in conditions", job, key)
	return "${" + other.output(key) + "}", true
}
