package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// check applies the rules that need the whole pipeline to be read.
func (tl *taskLoader) check() {
	defer tl.inside(tl.written.binding, tl.own)()
	t, n := tl.t, tl.node
	tl.checkTaskName()
	for _, need := range n.Get("needs").Elements() {
		if _, ok := tl.graph.position[need.Text]; !ok && need.Kind == document.Scalar {
			tl.errorf(need, "unknown-task", "%s needs unknown task %q%s", tl.label, need.Text, tl.suggestNeed(need.Text))
		}
	}
	tl.checkName(n.Get("worker_group"))
	tl.checkParamEntries(n.Get("params"))
	tl.checkEnvEntries(n.Get("env"))
	checkKnown(tl.loader, "environment", tl.settings.Environments, n.Get("environment"))
	checkKnown(tl.loader, "pool", tl.settings.Pools, n.Get("pool"))
	if tl.sound {
		tl.checkResources()
		tl.checkDatasets("reads", t.Reads)
		tl.checkDatasets("writes", t.Writes)
		tl.checkForeach()
	}
	if t.AdvanceDate != "" {
		checkKnown(tl.loader, "business date", tl.settings.BusinessDates, n.Get(KindAdvanceDate))
	}
	if options, ok := tl.options.(Checkable); ok {
		options.Check(&Checker{task: tl, node: n.Get(t.Kind)})
		tl.storeOptions() // Check may have filled in defaults
	}
}

func (tl *taskLoader) suggestNeed(name string) string {
	if strings.ContainsAny(name, ", ") {
		return "; write several as a list, such as [a, b]"
	}
	return tl.suggest(name, tl.namesInReach)
}

func (tl *taskLoader) checkTaskName() {
	name, n := tl.t.Name, tl.own.Get("name")
	switch first := tl.graph.position[name]; {
	case n == nil || n.Kind == document.Null:
		tl.errorf(tl.own, "required", "a task needs a name")
	case ReservedTaskName(name):
		tl.errorf(n, "reserved-name", "the task name %q is reserved, since ${%[1]s:...} means something else", name)
	case first != tl.position && name != "":
		tl.errorf(n, "duplicate-name", "duplicate task name %q, first used on line %d", name, tl.tasks[first].own.Line)
	default:
		tl.checkName(n)
	}
}

func (tl *taskLoader) checkResources() {
	for i, r := range tl.t.Resources {
		n := tl.node.Get("resources").Elements()[i]
		if (r.Upload == "") == (r.Repository == "") || (r.Upload != "" && r.Path != "") {
			tl.errorf(n, "resource", "a resource is either {upload} or {repository, path}")
		}
		checkKnown(tl.loader, "repository", tl.settings.Repositories, n.Get("repository"))
		for key, name := range map[string]string{"upload": r.Upload, "path": r.Path, "to": r.To} {
			if _, ok := inProject(".", name); !ok {
				tl.errorf(n.Find(key), "resource", "%s must be a relative path that does not climb out with ..", key)
			}
		}
	}
}

func (tl *taskLoader) checkForeach() {
	f, n := tl.t.Foreach, tl.node.Get("foreach")
	switch {
	case f == nil:
	case !canFanOut(tl.t.Kind):
		tl.errorf(keyOf(tl.node, "foreach"), "foreach", "a task of type %s cannot fan out", tl.t.Kind)
	case f.Max > MaxItems:
		tl.errorf(n.Find("max"), "limit", "max exceeds the limit of 100,000 items in a fan-out")
	case !slices.ContainsFunc(f.Values, func(a Axis) bool { return a.Values.hasReferences() }):
		if _, total, err := f.lists(NewScope(Inputs{}, nil, nil)); err != nil {
			tl.errorf(n.Find("values"), "foreach", "%v", err)
		} else if total > f.Max && f.Exclude == "" {
			tl.errorf(n.Find("values"), "foreach", "%v", f.tooMany(total))
		}
	}
}

// checkReferences follows inferNeeds, since a task may refer to the outputs of any that it needs.
func (tl *taskLoader) checkReferences() {
	defer tl.inside(tl.written.binding, tl.own)()
	t, n := tl.t, tl.node
	usages := map[rules]*usage{}
	under := func(r rules) *usage {
		if usages[r] == nil {
			usages[r] = tl.usage(tl.position, r)
		}
		return usages[r]
	}
	for _, s := range tl.sites {
		switch {
		case s.language == connectionType: // its URL is read on the worker
			under(0).check(s)
		case s.key == "foreach":
			under(noSecrets | noItem).check(s)
		case slices.Contains([]string{KindPipeline, KindApproval, "reads", "writes"}, s.key):
			under(noSecrets).check(s)
		default:
			under(0).check(s)
		}
	}
	tl.checkEnvironment(under(0))
	for _, when := range append(slices.Clip(tl.written.conditions), n.Get("when")) {
		if t.When != "" && when != nil {
			under(noSecrets|noItem).checkCondition("when", when)
		}
	}
	tl.checkArguments(under(0))
	if t.Foreach != nil && t.Foreach.Exclude != "" {
		exclude := n.Find("foreach.exclude")
		if c := under(noSecrets).checkCondition("exclude", exclude); c != nil && c.uses(macros...) {
			tl.errorf(exclude, "condition", "exclude cannot use a macro; put that in when")
		}
	}
	if t.Switch != nil {
		options := n.Get(KindSwitch)
		tl.checkTargets(options.Get("default"))
		for _, c := range options.Get("cases").Elements() {
			under(noSecrets).checkCondition("if", c.Get("if"))
			tl.checkTargets(c.Get("then"))
		}
	}
}

// checkEnvironment checks the references that the task's environment holds.
func (tl *taskLoader) checkEnvironment(u *usage) {
	name := tl.t.Environment
	if name == "" {
		name = tl.p.Environment
	}
	n := tl.settingsNode.Get("environments").Get(name)
	if n == nil || tl.t.Options == nil {
		return
	}
	u.inSettings++
	defer func() { u.inSettings-- }()
	for _, entry := range entriesOf(n.Get("env")) {
		u.check(site{node: entry.Value, language: textType})
	}
	for _, text := range containerTexts(n) {
		u.check(site{node: text, language: textType})
	}
	if setup := n.Get("setup"); isText(setup) && hasReferences(setup.Text) {
		u.check(site{node: setup, language: shellType})
	}
}

func (tl *taskLoader) checkTargets(names *document.Node) {
	for _, n := range names.Elements() {
		if i, ok := tl.graph.position[n.Text]; !ok {
			tl.errorf(n, "unknown-task", "the switch names unknown task %q%s", n.Text, tl.suggest(n.Text, tl.graph.names))
		} else if !slices.Contains(tl.graph.needs[i], tl.position) {
			tl.errorf(n, "switch", "task %q must need the switch that names it; add %q to its needs", n.Text, tl.t.Name)
		}
	}
}

// checkCondition returns the condition in n, or nil if it does not parse.
func (u *usage) checkCondition(label string, n *document.Node) *condition {
	c, problem := parseCondition(n.Text)
	if problem != nil {
		u.within(n, problem.offset, SeverityError, "condition", fmt.Sprintf("%s: %v", label, problem))
		return nil
	}
	for _, t := range c.terms {
		if t.op == templateOp {
			u.checkSegments(n, t.offset, scan(t.text))
		} else if slices.Contains(functions, t.op) {
			if err := u.upstream(t.text); err != nil {
				u.within(n, t.offset, SeverityError, "condition", fmt.Sprintf("%s(%q): %v", t.op, t.text, err))
			}
		}
	}
	return c
}
