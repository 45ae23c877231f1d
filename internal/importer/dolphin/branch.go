package dolphin

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// testsStates reports whether a task runs after failed parents too, and so excuses them.
func testsStates(k *task) bool {
	return (k.kind == "CONDITIONS" || k.kind == "BLOCKING") && !k.disabled()
}

func excused(k *task) bool { return slices.ContainsFunc(k.children, testsStates) }

func (k *taskWriter) writeNeeds() {
	for _, parent := range k.parents {
		k.out.Need(k.writers[parent].out.Name)
	}
	if excused(k.task) {
		k.out.Fields.Set("allow_failure", draft.Text("true"))
	}
	if !testsStates(k.task) && slices.ContainsFunc(k.parents, excused) {
		k.out.When = "one_success && not one_failed" // a failure is excused only to the task that tests for it
	}
}

// group is one level of a dependence: its items, and whether one is enough.
type group struct {
	isAny bool
	items []object
}

// groups returns the inner lists of a dependence that have items.
func groups(dependence object) (all []group) {
	for _, o := range dependence.objects("dependTaskList") {
		if items := o.objects("dependItemList"); len(items) > 0 {
			all = append(all, group{o.is("relation", "OR"), items})
		}
	}
	return all
}

func joinTests(tests []string, isAny bool) string {
	if isAny {
		return strings.Join(tests, " || ")
	}
	return draft.AllOf(tests...)
}

// stateTest translates the dependence of a CONDITIONS or BLOCKING task.
func (k *taskWriter) stateTest() string {
	dependence, ancestors := k.logic("dependence"), ancestorsOf(k.task)
	var outer []string
	for _, g := range groups(dependence) {
		var inner []string
		for _, item := range g.items {
			key := item.text("depTaskCode", "depTasks")
			switch other := k.byKey[key]; {
			case !ancestors[other] || other.disabled():
				inner = append(inner, "false")
				k.Notef(draft.Approximated, k.at, "its test of task %s is false, since that task does not run before it", key)
			case item.is("status", "FAILURE"):
				inner = append(inner, fmt.Sprintf("failed(%q)", k.writers[other].out.Name))
			default:
				inner = append(inner, fmt.Sprintf("succeeded(%q)", k.writers[other].out.Name))
			}
		}
		outer = append(outer, joinTests(inner, g.isAny))
	}
	return cmp.Or(joinTests(outer, dependence.is("relation", "OR")), "true")
}

// branch returns the children that a list of codes or names stands for.
func (k *taskWriter) branch(keys []string, named map[*task]bool) (names []string) {
	for _, key := range keys {
		if child := k.byKey[key]; slices.Contains(k.children, child) {
			names, named[child] = append(names, k.writers[child].out.Name), true
		} else if key != "0" {
			k.Notef(draft.LeftOut, k.at, "its branch to task %s is left out, since that is not one of its children", key)
		}
	}
	return names
}

func (k *taskWriter) writeBranches(cases draft.List, otherwise []string, named map[*task]bool) {
	if len(cases) == 0 {
		cases, otherwise = draft.List{newCase("true", otherwise)}, nil
	}
	k.out.Do(pipeline.KindSwitch, new(draft.Map).Set("cases", cases).Add("default", draft.OneOrMore(otherwise...)))
	for _, child := range k.children {
		if !named[child] {
			k.Notef(draft.Approximated, k.at, "no branch names its child %s, which now runs whichever is chosen", child.name)
		}
		for ancestor := range ancestorsOf(child) {
			if named[child] && named[ancestor] {
				k.Notef(draft.Approximated, k.at, "the branch %s now also runs when %s, which leads to it, is chosen", child.name, ancestor.name)
			}
		}
	}
}

func newCase(test string, then []string) *draft.Map {
	return draft.Fields("if", test).Set("then", draft.OneOrMore(then...))
}

func (k *taskWriter) writeConditions() {
	result, named, test := k.logic("conditionResult"), map[*task]bool{}, k.stateTest()
	onSuccess, onFailure := k.branch(result.texts("successNode"), named), k.branch(result.texts("failedNode"), named)
	switch {
	case len(named) == 0 && len(k.children) == 0:
		k.out.Do(pipeline.KindNoop, &draft.Map{})
	case len(named) == 0:
		k.Failf(k.out, "it names none of its children as a branch")
	case len(onSuccess) == 0:
		k.writeBranches(draft.List{newCase("not ("+test+")", onFailure)}, nil, named)
	default:
		k.writeBranches(draft.List{newCase(test, onSuccess)}, onFailure, named)
	}
}

func (k *taskWriter) writeSwitch() {
	result, named := k.logic("switchResult"), map[*task]bool{}
	var cases draft.List
	for _, c := range result.objects("dependTaskList") {
		then := k.branch(c.texts("nextNode"), named)
		if test := k.javaScript(c.text("condition")); len(then) > 0 && test != "" {
			cases = append(cases, newCase(test, then))
		}
	}
	otherwise := k.branch(result.texts("nextNode"), named)
	if len(otherwise) == 0 {
		none := k.helper("no_match")
		none.Needs, otherwise = []string{k.out.Name}, []string{none.Name}
		none.Do(draft.KindFail, draft.Text("No case of "+k.out.Name+" is true, and it has no default."))
	}
	k.writeBranches(cases, otherwise, named)
}

var (
	equalsCall     = regexp.MustCompile(`(\$\{[^{}]+\}|"[^"]*"|'[^']*')\.equals\((\$\{[^{}]+\}|"[^"]*"|'[^']*')\)`)
	strictOperator = regexp.MustCompile(`"[^"]*"|'[^']*'|[=!]==`)
)

// javaScript translates a switch's condition. The validator refuses whatever is left of that language.
func (k *taskWriter) javaScript(code string) string {
	code = equalsCall.ReplaceAllString(strings.TrimSuffix(code, ";"), "($1 == $2)")
	code = strictOperator.ReplaceAllStringFunc(code, func(token string) string {
		if token == "===" || token == "!==" {
			return token[:2]
		}
		return token
	})
	s := k.scope
	s.lookup = func(name string) (parameter, bool) {
		p, ok := k.lookup(name)
		if !ok && !strings.HasPrefix(name, "system.") {
			k.out.Params.Set(k.paramNames.Of(name, k.at), draft.Null{})
			k.Mapping.Section("params").Set(name, draft.Null{})
			k.Notef(draft.Placeholder, k.at, "the export does not define ${%s}; give it at launch, or %s", name, fillIn("params", name))
			ok = true
		}
		return p, ok
	}
	return s.plain(code)
}

// writeBlocking adds an approval after the task. The children need both, so
// that they run when the approval is skipped.
func (k *taskWriter) writeBlocking() {
	k.out.Do(pipeline.KindNoop, &draft.Map{})
	test := k.stateTest()
	if k.params.is("blockingOpportunity", "BlockingOnFailed") {
		test = "not (" + test + ")"
	}
	k.params.skip("isAlertWhenBlocking", "alertWhenBlocking")
	if k.disabled() {
		return
	}
	pause := k.helper("pause")
	pause.Needs, pause.When = []string{k.out.Name}, draft.AllOf("all_success", test)
	pause.Do(pipeline.KindApproval, draft.Fields("message", k.out.Name+" has paused the run. Go on?", "pause_run", "true"))
	for _, child := range k.children {
		k.writers[child].out.Need(k.out.Name, pause.Name)
	}
	k.Notef(draft.Approximated, k.at, "the run is now held by the approval %s, and resumed by approving it", pause.Name)
}
