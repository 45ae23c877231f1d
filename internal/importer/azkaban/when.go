package azkaban

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// readCondition parses the job's condition, and makes it wait for the jobs that it reads.
func (j *jobWriter) readCondition() {
	j.condition = &condition{rest: &term{op: opTrue}}
	source, misplaced := j.job.condition, false
	if inConfig := j.own["condition"]; source == nil && inConfig != nil {
		source, misplaced = inConfig, true
		j.Notef(draft.Approximated, source.at, "the condition is honoured, though Azkaban ignores one that is inside config")
	}
	if source.text() == "" {
		return
	}
	c, err := parseCondition(source.value, misplaced)
	if err == nil {
		err = j.awaitNamedJobs(c, source.at)
	}
	switch {
	case err == nil:
		j.condition = c
	case misplaced:
		j.Failf(j.task, "malformed condition: %v", err)
	default:
		j.Refusef(source.at, "malformed condition: %v", err)
	}
}

// awaitNamedJobs has the job wait for each job that its condition names.
func (j *jobWriter) awaitNamedJobs(c *condition, at draft.Origin) error {
	for _, ref := range c.refs {
		other := j.flow.byName[ref.text]
		if other == nil {
			return fmt.Errorf("the flow has no job %q%s", ref.text, suggest(j.translator, ref.text, j.flow.byName))
		}
		if j.isFlow2 && other != j && slices.Contains(ancestors(other.job), j.job) {
			return fmt.Errorf("job %q comes after this one", other.name)
		}
		j.await(other, at)
	}
	return nil
}

func ancestors(j *job) []*job {
	all, _ := draft.Order([]*job{j}, parentsOf)
	return all
}

// await makes another job upstream of this one, unless it is downstream.
func (j *jobWriter) await(other *jobWriter, at draft.Origin) {
	if !j.after(other) && !other.after(j) && other != j {
		j.awaited = append(j.awaited, other)
		j.Notef(draft.Approximated, at, "the job now waits for %q, whose output it reads", other.name)
	}
}

func (j *jobWriter) after(other *jobWriter) bool {
	if slices.Contains(j.upstream(), other) {
		return true
	}
	all, _ := draft.Order(j.upstream(), (*jobWriter).upstream)
	return slices.Contains(all, other)
}

func (j *jobWriter) upstream() []*jobWriter { return slices.Concat(j.parents, j.awaited) }

func (j *jobWriter) macro() string { return cmp.Or(j.condition.macro, allSuccess) }

// writeNeeds makes the same jobs run as in Azkaban. There a job whose condition
// is false is a failure to its children, where here it is skipped.
func (j *jobWriter) writeNeeds() {
	parentMaySkip := slices.ContainsFunc(j.parents, func(p *jobWriter) bool { return p.maySkip })
	rest := j.truth(j.condition.rest, true)
	j.maySkip = rest != opTrue || (j.macro() != allDone && (parentMaySkip || j.macro() != allSuccess))
	byDefault := j.macro() == allSuccess && len(j.awaited) == 0 && (!parentMaySkip || len(j.parents) == 1)

	var parents, skips []string
	for _, p := range j.parents {
		name := p.task.Name
		if p.lenient && !byDefault && j.macro() != allDone {
			name = p.verdict()
		}
		parents = append(parents, name)
		if p.maySkip {
			skips = append(skips, fmt.Sprintf("skipped(%q)", name))
		}
	}
	j.task.Need(parents...)
	for _, other := range j.awaited {
		j.task.Need(other.task.Name)
	}
	var tests []string
	switch {
	case byDefault || (j.macro() == allFailed && len(j.task.Needs) == 0):
	case len(j.awaited) > 0 && j.macro() != allDone:
		tests = []string{allDone, spelledOut(j.macro(), parents)}
	case j.macro() == oneFailed && len(skips) > 0:
		tests = []string{oneFailed + " || " + strings.Join(skips, " || ")}
	case j.macro() == allFailed && len(skips) > 0:
		tests = []string{"not " + oneSuccess}
	default:
		tests = []string{j.macro()}
	}
	j.task.When = conjunction(append(tests, rest)...)
}

// verdict returns a task that succeeds if the job does, or fails and is forgiven.
func (j *jobWriter) verdict() string {
	if j.verdictTask == nil {
		j.verdictTask = &draft.Task{
			Name:    j.flow.names.New(j.task.Name + ".forgiven"),
			Origin:  j.at,
			Needs:   []string{j.task.Name},
			Kind:    pipeline.KindNoop,
			Options: &draft.Map{},
		}
		j.verdictTask.Fields.Set("description", draft.Text("Lets conditions count a failure of "+j.task.Name+" as a success."))
		j.flow.out.Tasks = append(j.flow.out.Tasks, j.verdictTask)
	}
	return j.verdictTask.Name
}

// spelledOut is a macro for a task that has other needs besides its parents.
func spelledOut(macro string, parents []string) string {
	format, separator, ofNone := "succeeded(%q)", " && ", opTrue
	if macro == allFailed || macro == oneFailed {
		format = "!" + format
	}
	if macro == oneSuccess || macro == oneFailed {
		separator, ofNone = " || ", "false"
	}
	var tests []string
	for _, name := range parents {
		tests = append(tests, fmt.Sprintf(format, name))
	}
	return cmp.Or(strings.Join(tests, separator), ofNone)
}

func conjunction(tests ...string) string {
	return draft.AllOf(slices.DeleteFunc(tests, func(test string) bool { return test == opTrue })...)
}

// truth translates a term that is tested. A value that is the result of the
// whole condition is no boolean, which Azkaban takes as false.
func (j *jobWriter) truth(t *term, isResult bool) string {
	switch {
	case t.op == opTrue:
		return opTrue
	case t.isValue() && isResult:
		j.Notef(draft.Approximated, j.at, "the condition has a value that it compares with nothing, which is false in Azkaban and so here")
		return "false"
	case t.op == opNumber:
		return t.text + " != 0"
	case t.isValue():
		return j.operand(t, "null") + ` != ""`
	case t.op == "!":
		return "!(" + j.truth(t.left, false) + ")"
	case t.op == "&&":
		return cmp.Or(conjunction(j.truth(t.left, false), j.truth(t.right, isResult)), opTrue)
	case t.op == "||":
		left, right := j.truth(t.left, isResult), j.truth(t.right, isResult)
		if left == opTrue || right == opTrue {
			j.Notef(draft.LeftOut, j.at, "what || joins to the macro is ignored, as in Azkaban, which requires the macro to hold")
			return opTrue
		}
		return left + " || " + right
	}
	if t.op != "==" && t.op != "!=" && t.left.op != opNumber && t.right.op != opNumber {
		j.Notef(draft.Approximated, j.at, "%s compares two numbers by value here, and as text in Azkaban", t.op)
	}
	// An absent output is the text null, which JavaScript finds neither less nor
	// greater than a number. Here it is a number that fails the comparison.
	left, right := "null", "null"
	switch {
	case t.op[0] == '>' && t.right.op == opNumber:
		left = below(t.right.text)
	case t.op[0] == '<' && t.right.op == opNumber:
		left = above(t.right.text)
	case t.op[0] == '<' && t.left.op == opNumber:
		right = below(t.left.text)
	case t.op[0] == '>' && t.left.op == opNumber:
		right = above(t.left.text)
	}
	return j.operand(t.left, left) + " " + t.op + " " + j.operand(t.right, right)
}

// below returns a number that is less than the one given.
func below(number string) string {
	value, _ := strconv.ParseFloat(number, 64) // the parser has checked it
	if value > 0 {
		return "0"
	}
	return strconv.FormatFloat(2*value-1, 'f', -1, 64)
}

// above returns a number that is greater than the one given.
func above(number string) string {
	value, _ := strconv.ParseFloat(number, 64) // the parser has checked it
	return strconv.FormatFloat(2*max(value, 0)+1, 'f', -1, 64)
}

var stringEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (j *jobWriter) operand(t *term, ifAbsent string) string {
	switch t.op {
	case opNumber:
		return t.text
	case opString:
		return `"` + stringEscapes.Replace(string(pipeline.Escape(t.text))) + `"`
	case opReference:
		if other := j.flow.byName[t.text]; j.after(other) {
			return "${" + other.output(t.key) + "|default=" + ifAbsent + "}"
		}
		return "null"
	default:
		return "(" + j.truth(t, false) + ")"
	}
}

// absorbsFailure reports whether the job's failure leaves its flow sound:
// every child has a macro other than all_success, and one of them can still run.
func (j *jobWriter) absorbsFailure() bool {
	handled := false
	for _, child := range j.children {
		if child.macro() == allSuccess {
			return false
		}
		handled = handled || child.macro() != oneSuccess || len(child.parents) > 1
	}
	return handled
}
