// Package pipetest runs a project's pipeline tests: the real interpreter and
// the real server, with stand-ins for the tasks and with time skipped.
package pipetest

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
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
	Tasks map[string][]standIn `json:"tasks"`
	// Given has the rows that tables hold before the tasks that use them.
	Given  map[string]writtenTable `json:"given"`
	Expect expectation             `json:"expect" required:"true"`
}

// standIn is how an attempt turns out. The zero one succeeds at once.
type standIn struct {
	Outputs pipeline.Values `json:"outputs"`
	Fails   string          `json:"fails"`
	// Skips is the reason for which the task skips itself.
	Skips string            `json:"skips"`
	Takes pipeline.Duration `json:"takes"`
	// Item limits it to the items of a fan-out that have these values.
	Item pipeline.Values `json:"item" format:"text"`
	// Execute runs the task for real instead.
	Execute bool `json:"execute"`
}

func (s standIn) saysMoreThanExecute() bool {
	return s.Fails != "" || s.Skips != "" || s.Outputs != nil || s.Takes != 0 || s.Item != nil
}

type expectation struct {
	State   pipeline.State             `json:"state" enum:"succeeded,failed"`
	Outputs pipeline.Values            `json:"outputs" format:"text"`
	Takes   *pipeline.Duration         `json:"takes"`
	Tasks   map[string]taskExpectation `json:"tasks"`
	// Tables has all the rows that some tables hold in the end.
	Tables map[string]writtenTable `json:"tables"`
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

	given, expected []*testTable
}

// Load reads test files of a valid project, whose folder is root.
func Load(root string, tree fs.FS, project *pipeline.Project, names []string) (cases []Case, problems pipeline.Diagnostics) {
	executing := sync.OnceValues(func() (*pipeline.Project, pipeline.Diagnostics) { return withTestProfile(tree, project) })
	others := sync.OnceValue(func() map[string]pipeline.Settings { return otherSettings(tree, project) })
	for _, name := range names {
		content, top, found := pipeline.DecodeFile[file](tree, name)
		problems = append(problems, found...)
		if found.HasErrors() {
			continue
		}
		report := func(at *document.Node, message string) {
			problems = append(
				problems,
				pipeline.Diagnostic{File: name, Line: at.Line, Column: at.Column, Severity: pipeline.SeverityError, Rule: "test", Message: message},
			)
		}
		subject, err := pipelineUnderTest(name, content.Pipeline, project)
		if err != nil {
			report(top.Find("pipeline"), err.Error())
			continue
		}
		for i, t := range content.Tests {
			n, before := top.Get("tests").Elements()[i], len(problems)
			reportTest := func(at *document.Node, message string) { report(at, fmt.Sprintf("test %q: %s", t.Name, message)) }
			t.check(n, subject, project.Settings, reportTest)
			c := Case{File: name, Name: t.Name, test: t, root: root, project: project, pipeline: subject}
			if t.hasTables() || slices.ContainsFunc(derive.Keys(t.Tasks), t.executes) {
				var errs pipeline.Diagnostics
				c.project, errs = executing()
				if errs != nil {
					return nil, errs
				}
				c.pipeline = c.project.Pipeline(subject.Name)
			}
			if t.hasTables() && len(problems) == before {
				c.loadTables(tree, n, others(), reportTest)
			}
			cases = append(cases, c)
		}
	}
	slices.SortStableFunc(problems, func(a, b pipeline.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	return cases, problems
}

// pipelineUnderTest finds the pipeline that a file names, or else the one beside it: x.test.yaml tests x.pipeline.yaml.
func pipelineUnderTest(file, name string, project *pipeline.Project) (*pipeline.Pipeline, error) {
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
		return nil, fmt.Errorf(
			"there is no %s.pipeline.yaml beside it; name its pipeline with the key pipeline",
			path.Base(stem(file, ".test")),
		)
	}
	return nil, fmt.Errorf("unknown pipeline %q%s", name, pipeline.Suggest(name, names))
}

// check reports where the test, which was read from n, does not fit its pipeline.
func (t test) check(n *document.Node, p *pipeline.Pipeline, settings pipeline.Settings, report func(at *document.Node, message string)) {
	p.LaunchProblems(t.launch(), settings, func(key, message string) {
		if name, ok := strings.CutPrefix(key, "params."); ok {
			entry, _ := n.Get("params").Entry(name)
			report(entry.Key, message)
		} else {
			report(n.Find(key), message)
		}
	})
	for _, name := range p.MissingParams(t.launch()) {
		report(n.Find("params"), fmt.Sprintf("parameter %q has no default; give it a value in the test's params", name))
	}
	known := derive.Each(p.Tasks, func(task *pipeline.Task) string { return task.Name })
	find := func(at *document.Node) *pipeline.Task {
		task := p.Task(at.Text)
		if task == nil {
			report(at, fmt.Sprintf("unknown task %q%s", at.Text, pipeline.Suggest(at.Text, known)))
		}
		return task
	}
	for name := range t.Expect.Tasks {
		entry, _ := n.Get("expect").Get("tasks").Entry(name)
		find(entry.Key)
	}
	for i, alert := range t.Expect.Alerts {
		if alert.Task != "" {
			find(n.Get("expect").Get("alerts").Elements()[i].Get("task"))
		}
	}
	for name, standIns := range t.Tasks {
		entry, _ := n.Get("tasks").Entry(name)
		switch task := find(entry.Key); {
		case task == nil:
		case len(standIns) > 0 && isPipelineLogic(task):
			report(entry.Key, fmt.Sprintf("task %q is a %s, which takes no stand-in", name, task.Kind))
		case t.executes(name) && (task.Call != nil || task.Approval != nil || task.WaitFor != nil):
			report(entry.Key, fmt.Sprintf("task %q is a %s, which cannot be executed in a test", name, task.Kind))
		case t.executes(name) && (len(standIns) > 1 || standIns[0].saysMoreThanExecute()):
			report(entry.Key, fmt.Sprintf("task %q is executed, with all its items, and so takes nothing but execute: true", name))
		}
	}
}

// isPipelineLogic reports the tasks that are the pipeline's own logic, and so are always real.
func isPipelineLogic(t *pipeline.Task) bool {
	return t.Kind == pipeline.KindNoop || t.Switch != nil || t.AdvanceDate != ""
}
