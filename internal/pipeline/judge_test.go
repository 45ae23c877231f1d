package pipeline

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// allowed stands for a need that failed under allow_failure.
const allowed State = "allowed"

func TestWhichTasksRun(t *testing.T) {
	for _, c := range []struct {
		when       string
		a, b, want State
	}{
		{"", Succeeded, Succeeded, Running},
		{"", Succeeded, Skipped, Running},
		{"", Disabled, Skipped, Running},
		{"", allowed, Skipped, Running},
		{"", Skipped, Skipped, Skipped},
		{"", Succeeded, Failed, UpstreamFailed},
		{"", Skipped, Cancelled, UpstreamFailed},
		{"", allowed, UpstreamFailed, UpstreamFailed},

		{"all_success", Succeeded, Disabled, Running},
		{"all_success", Succeeded, Skipped, Skipped},
		{"all_success", Succeeded, allowed, Skipped},
		{"all_success", Succeeded, Failed, UpstreamFailed},
		{"all_done", Skipped, Skipped, Running},
		{"all_done", Cancelled, Failed, Running},
		{"all_failed", allowed, UpstreamFailed, Running},
		{"all_failed", Failed, Skipped, UpstreamFailed},
		{"one_success", Failed, Disabled, Running},
		{"one_success", Skipped, allowed, Skipped},
		{"one_failed", Succeeded, Cancelled, Running},
		{"one_failed", Succeeded, Skipped, Skipped},

		{`failed("a")`, Failed, Succeeded, Running},
		{`failed("a")`, Failed, Failed, UpstreamFailed},
		{`failed("a")`, Succeeded, Succeeded, Skipped},
		{`succeeded("a")`, Failed, Succeeded, UpstreamFailed},
		{`skipped("a")`, Skipped, Skipped, Running},
		{`failed("a") && all_done`, Failed, Failed, Running},

		{"true", Skipped, Skipped, Skipped},
		{"1 / 0 > 1", Failed, Succeeded, UpstreamFailed},
		{"1 / 0 > 1", Succeeded, Succeeded, Failed},
		{"${a:n} == null", Skipped, Succeeded, Running},
		{"${a:n} == 1", Succeeded, Succeeded, Failed},
	} {
		task := &Task{Name: "t", Needs: []string{"a", "b"}, When: c.when}
		p, run := &Pipeline{Tasks: []*Task{task}}, fakeRun{results: map[string]Result{}}
		for name, state := range map[string]State{"a": c.a, "b": c.b} {
			p.Tasks = append(p.Tasks, &Task{Name: name, AllowFailure: state == allowed})
			if state == allowed {
				state = Failed
			}
			run.results[name] = Result{State: state}
		}
		got, err := p.Judge(task, NewScope(Inputs{}, run, nil))
		assert.Equal(t, c.want, got, "%+v", c)
		assert.Equal(t, c.want == Failed, err != nil, "%+v: %v", c, err)
	}
}

func TestHandlers(t *testing.T) {
	for when, want := range map[string]bool{
		"all_done": true, "all_failed": true, "1 < 2 && one_failed": true, `not failed("a")`: true,
		"": false, "one_success": false, `"all_done" == "failed"`: false,
	} {
		assert.Equal(t, want, (&Task{When: when}).Handler(), when)
	}
}

func TestSwitch(t *testing.T) {
	p := mustLoad(t, `
params: {size: 0}
tasks:
  - name: route
    switch:
      cases: [{if: "${size} > 100", then: repair}, {if: "${size} > 5", then: [load, audit]}]
  - {name: repair, needs: route, noop: {}}
  - {name: audit, needs: route, when: all_done, noop: {}}
  - {name: load, needs: [route, repair], noop: {}}
  - {name: publish, needs: load, noop: {}}
  - {name: always, needs: route, noop: {}}
`).Pipelines[0]
	for size, want := range map[string]string{"101": "repair load publish always", "6": "audit load publish always", "1": "always"} {
		run := fakeRun{results: map[string]Result{}}
		var ran []string
		for _, task := range p.Tasks {
			s := NewScope(Inputs{Params: Values{"size": TextValue(size)}}, run, nil)
			state, err := p.Judge(task, s)
			require.NoError(t, err)
			result := Result{State: state}
			if task.Switch != nil {
				result.State = Succeeded
				result.Outputs, err = task.Switch.Choose(task, s)
			} else if state == Running {
				result.State, ran = Succeeded, append(ran, task.Name)
			}
			require.NoError(t, err)
			run.results[task.Name] = result
		}
		assert.Equal(t, want, strings.Join(ran, " "), size)
	}
}

func holds(text string, s *Scope) (bool, error) {
	c, problem := parseCondition(text)
	if problem != nil {
		return false, problem
	}
	return evaluation{scope: s}.test(c, true)
}

func TestConditions(t *testing.T) {
	for _, text := range []string{
		"1 + 2 * 3 == 7", "(1 + 2) * 3 == 9", "7 % 4 == 3 && -7 % 4 == -3", "1 / 3 * 3 == 1", "0.1 + 0.2 == 0.3", "10 - 2 - 3 == 5",
		"9007199254740993 > 9007199254740992", `"10" > "9"`, `"a10" < "a9"`, "${zip} == 7", "${up:padded} == 7", "1e3 == 1000",
		`true == "true"`, "${up:ok}", `${region} == "eu"`, `'${region}-x' == "eu-x"`, `${quote} == 'it\'s'`, `${date} >= "2027-03-01"`,
		"null == null", `null != ""`, "!(null < 1) && !(null >= 1)", "${broke:x} == null", "${up:nothing} == null", "${prev:x} == null",
		"${broke:x|default=3} + 1 == 4", "not 1 > 2 and (false or true)", "true || true && false", "true || 1 / 0 > 0",
		`${given} != "eu 2027"`, `failed("broke") && skipped("skipped") && !succeeded("skipped") && !failed("skipped")`,
	} {
		got, err := holds(text, NewScope(sampleInputs(), sampleRun, nil))
		assert.NoError(t, err, text)
		assert.True(t, got, text)
	}
	for text, want := range map[string]string{
		"${region} > 7":         "only one side is a number",
		`7 <= ""`:               "only one side is a number",
		"${up:days} < 7":        "only one side is a number",
		"${region} + 1 > 0":     `"eu" is not one`,
		"${broke:x} + 1 > 0":    "null is not one",
		"${n}":                  "neither true nor false",
		"1 % 0 == 0":            "division by zero",
		"${up:typo} == null":    `has no output "typo"`,
		"${login:token} == 'x'": "a secret cannot be used here",
	} {
		_, err := holds(text, NewScope(sampleInputs(), sampleRun, nil))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestDryRunTakesUnknownOutputsAsTrue(t *testing.T) {
	in := sampleInputs()
	in.DryRun = true
	for text, want := range map[string]bool{"${up:absent} > 5": true, "!(${up:absent} > 5)": true, "${n} > 5": false} {
		got, err := holds(text, NewScope(in, sampleRun, nil))
		assert.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
}

func TestArithmeticAgreesWithGo(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		a, b, c, d := r.IntN(200)-100, r.IntN(200)-100, r.IntN(200)-100, r.IntN(20)+1
		text := fmt.Sprintf("%d - %d * %d %% %d - (%[1]d + %[2]d) == %[5]d", a, b, c, d, a-b*c%d-(a+b))
		got, err := holds(text, sampleScope())
		require.NoError(t, err, text)
		require.True(t, got, text)
	}
}

func TestAnyConditionGetsAnAnswerOrAPosition(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 20_000 {
		text := noise(
			r,
			7,
			"1",
			".",
			" ",
			"(",
			")",
			"!",
			"-",
			"/",
			"==",
			"<",
			"&&",
			`"`,
			`\`,
			"${n}",
			"${",
			"$[",
			"null",
			"failed",
			`("up")`,
			"all_done",
			"é",
			"\n",
		)
		if c, problem := parseCondition(text); problem != nil {
			require.LessOrEqual(t, problem.offset, len(text), text)
		} else {
			require.NotPanics(t, func() { _, _ = evaluation{scope: sampleScope()}.test(c, true) }, text)
		}
	}
}
