// Package pipetest runs a project's pipeline tests: the real interpreter and
// the real books, with stand-ins for the tasks and with time skipped.
package pipetest

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// file is a *.test.yaml.
type file struct {
	Pipeline string `json:"pipeline"`
	Tests    []test `json:"tests" required:"true"`
}

type test struct {
	Name      string          `json:"name" required:"true"`
	Params    pipeline.Values `json:"params" format:"text"`
	Date      calendar.Date   `json:"date"`
	Time      time.Time       `json:"time"`
	Only      []string        `json:"only"`
	FromTask  string          `json:"from_task"`
	UntilTask string          `json:"until_task"`
	// Prev are the outputs of a successful run of the day before.
	Prev pipeline.Values `json:"prev"`
	// Tasks has a stand-in for each attempt of a task; the last serves all later ones.
	Tasks  map[string][]standIn `json:"tasks"`
	Expect expectation          `json:"expect" required:"true"`
}

// standIn is how an attempt turns out. The zero one succeeds at once.
type standIn struct {
	Outputs pipeline.Values   `json:"outputs"`
	Fails   string            `json:"fails"`
	Takes   pipeline.Duration `json:"takes"`
	// Item limits it to the items of a fan-out that have these values.
	Item pipeline.Values `json:"item" format:"text"`
	// Execute runs the task for real instead.
	Execute bool `json:"execute"`
}

type expectation struct {
	State   pipeline.State             `json:"state" enum:"succeeded,failed"`
	Outputs pipeline.Values            `json:"outputs" format:"text"`
	Takes   *pipeline.Duration         `json:"takes"`
	Tasks   map[string]taskExpectation `json:"tasks"`
	// Alerts, if given, are all that are raised, in any order.
	Alerts []alertExpectation `json:"alerts"`
}

type taskExpectation struct {
	State    pipeline.State  `json:"state" shorthand:"true" enum:"succeeded,failed,skipped,upstream_failed,cancelled,disabled"`
	Attempts *int            `json:"attempts" min:"0"`
	Outputs  pipeline.Values `json:"outputs" format:"text"`
	// Rendered and Error list texts that they must hold.
	Rendered []string `json:"rendered"`
	Error    []string `json:"error"`
}

type alertExpectation struct {
	Event pipeline.Event `json:"event" required:"true" shorthand:"true" enum:"success,failure,task_success,task_failure,timeout,deadline,approval,notice"`
	Task  string         `json:"task"`
}

func (t test) launch() pipeline.Launch {
	return pipeline.Launch{Params: t.Params, Date: t.Date, Time: t.Time, Only: t.Only, FromTask: t.FromTask, UntilTask: t.UntilTask}
}

func (t test) executes(task string) bool {
	return slices.ContainsFunc(t.Tasks[task], func(s standIn) bool { return s.Execute })
}

// Case is a test, ready to run.
type Case struct {
	File, Name string

	test     test
	root     string
	project  *pipeline.Project
	pipeline *pipeline.Pipeline
}

// Load reads test files of a valid project, whose folder is root.
func Load(root string, tree fs.FS, project *pipeline.Project, names []string) (cases []Case, problems pipeline.Diagnostics) {
	for _, name := range names {
		content, found := pipeline.DecodeFile[file](tree, name)
		if problems = append(problems, found...); found.HasErrors() {
			continue
		}
		report := func(err error) {
			for message := range strings.Lines(err.Error()) {
				problems = append(problems, pipeline.Diagnostic{File: name, Line: 1, Column: 1, Severity: pipeline.SeverityError, Rule: "test", Message: strings.TrimSpace(message)})
			}
		}
		subject, err := subjectOf(name, content.Pipeline, project)
		if err != nil {
			report(err)
			continue
		}
		for _, t := range content.Tests {
			for _, err := range t.check(subject, project.Settings) {
				report(fmt.Errorf("test %q: %w", t.Name, err))
			}
			cases = append(cases, Case{File: name, Name: t.Name, test: t, root: root, project: project, pipeline: subject})
		}
	}
	return cases, problems
}

// subjectOf finds the pipeline that a file names, or else the one beside it: x.test.yaml tests x.pipeline.yaml.
func subjectOf(file, name string, project *pipeline.Project) (*pipeline.Pipeline, error) {
	stem := func(file, kind string) string {
		return strings.TrimSuffix(strings.TrimSuffix(file, path.Ext(file)), kind)
	}
	var names []string
	for _, p := range project.Pipelines {
		if p.Name == name || name == "" && stem(p.File, ".pipeline") == stem(file, ".test") {
			return p, nil
		}
		names = append(names, p.Name)
	}
	if name == "" {
		return nil, fmt.Errorf("there is no %s.pipeline.yaml beside it; name its pipeline with the key pipeline", path.Base(stem(file, ".test")))
	}
	return nil, fmt.Errorf("unknown pipeline %q%s", name, pipeline.Suggest(name, names))
}

func (t test) check(p *pipeline.Pipeline, settings pipeline.Settings) (problems []error) {
	if err := p.CheckLaunch(t.launch(), settings); err != nil {
		problems = append(problems, err)
	}
	known := derive.Each(p.Tasks, func(task *pipeline.Task) string { return task.Name })
	named := slices.AppendSeq(slices.Collect(maps.Keys(t.Tasks)), maps.Keys(t.Expect.Tasks))
	slices.Sort(named)
	for _, name := range slices.Compact(named) {
		task := p.Task(name)
		switch standIns := t.Tasks[name]; {
		case task == nil:
			problems = append(problems, fmt.Errorf("unknown task %q%s", name, pipeline.Suggest(name, known)))
		case len(standIns) > 0 && decidesItself(task):
			problems = append(problems, fmt.Errorf("task %q is a %s, which takes no stand-in", name, task.Kind))
		case t.executes(name) && (task.Call != nil || task.Approval != nil || task.WaitFor != nil):
			problems = append(problems, fmt.Errorf("task %q is a %s, which cannot be executed in a test", name, task.Kind))
		case t.executes(name) && (len(standIns) > 1 || standIns[0].Fails != "" || standIns[0].Outputs != nil || standIns[0].Takes != 0 || standIns[0].Item != nil):
			problems = append(problems, fmt.Errorf("task %q is executed, with all its items, and so takes nothing but execute: true", name))
		}
	}
	return problems
}

// decidesItself reports the tasks that are the pipeline's own logic, and so are always real.
func decidesItself(t *pipeline.Task) bool {
	return t.Kind == pipeline.KindNoop || t.Switch != nil || t.AdvanceDate != ""
}
