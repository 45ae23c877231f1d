package importer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

const flow2 = "-- p.project --\nazkaban-flow-version: 2.0\n-- f.flow --\n"

// TestTheSameJobsRunAsInAzkaban checks random flows against a model of Azkaban's rules.
func TestTheSameJobsRunAsInAzkaban(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		text, given := flow2+"nodes:\n", map[string]pipeline.Result{}
		ran, succeeded, count := map[string]bool{}, map[string]bool{}, map[string]int{}
		for i := range 7 {
			name := fmt.Sprint("j", i)
			var parents []string
			successes := 0
			for p := range i {
				if parent := fmt.Sprint("j", p); r.IntN(3) == 0 {
					parents = append(parents, parent)
					if succeeded[parent] {
						successes++
					}
				}
			}
			gates := []struct {
				macro string
				open  bool
			}{
				{"", successes == len(parents)}, {"", successes == len(parents)}, {"all_success", successes == len(parents)}, {"all_done", true},
				{"all_failed", successes == 0}, {"one_success", successes > 0}, {"one_failed", successes < len(parents)},
			}
			gate := gates[r.IntN(len(gates))]
			if i > 0 && r.IntN(3) == 0 { // on any earlier job, which may output nothing
				other, operator := fmt.Sprint("j", r.IntN(i)), []string{">", "<", "!="}[r.IntN(3)]
				n, isSet := count[other]
				gate.macro = strings.TrimPrefix(gate.macro+" && ${"+other+":n} "+operator+" 9", " && ")
				gate.open = gate.open && map[string]bool{">": isSet && n > 9, "<": isSet && n < 9, "!=": n != 9}[operator]
			}
			fails, forgiven := r.IntN(4) == 0, r.IntN(4) == 0
			ran[name], succeeded[name] = gate.open, gate.open && (!fails || forgiven)
			if n := 8 + r.IntN(4); fails {
				given[name] = failure
			} else if gate.open && n < 11 {
				count[name], given[name] = n, outputs(fmt.Sprintf(`{"n": "%d"}`, n))
			}
			text += fmt.Sprintf(
				"  - {name: %s, type: command, dependsOn: [%s], condition: %q, config: {command: x, job.succeed.on.failure: %t}}\n",
				name,
				strings.Join(parents, ", "),
				gate.macro,
				forgiven,
			)
		}
		run, _ := walk(t, imported(t, Azkaban, text), "f", nil, given)
		for name, want := range ran {
			require.Equal(
				t,
				want,
				slices.Contains([]pipeline.State{pipeline.Succeeded, pipeline.Failed}, run.states[name]),
				"%s in %s\ngiven %v",
				name,
				text,
				given,
			)
		}
	}
}

func TestCommandsSplitWithoutAShell(t *testing.T) {
	const arguments = `printf <%s> a"b c"d '' "it's" '"' \\x $HOME * | ${two} "${two}" ${none} ${one}${one} $[yyyy] ${a:b} "open  end`
	const want = `<ab cd><it's><"><\x><$HOME><*><|><p><q r><p "q r"><11><$[yyyy]><${a:b}><open  end>`
	project := imported(t, Azkaban, "-- a.properties --\ntype=command\none=1\ntwo=p \"q r\"\nnone=\n"+
		"-- one.job --\ncommand="+arguments+"\n-- many.job --\ndependencies=one\ncommand=true\ncommand.1="+arguments)
	run, _ := walk(t, project, "many", nil, nil)
	assert.Equal(t, want, run.prints(project.Pipeline("many"), "one"))
	assert.Equal(t, want, run.prints(project.Pipeline("many"), "many"))
}

func TestPropertiesKeepTheirPrecedence(t *testing.T) {
	project := imported(t, Azkaban, flow2+`
config: {a: root, b: root, c: root, d: root, path: "/${d}", day: monday}
nodes:
  - {name: first, type: command, config: {command: sh first.sh}}
  - name: inner
    type: flow
    dependsOn: [first]
    config: {c: inner}
    nodes:
      - {name: job, type: command, config: {d: job, command: "sh last.sh ${a} ${b} ${c} ${path} ${day} ${who}"}}
  - {name: after, type: command, dependsOn: [inner], config: {command: "echo ${b} ${result}"}}
-- first.sh --
echo '{"b": 1, "c": 1}' > $JOB_OUTPUT_PROP_FILE
-- last.sh --
echo '{"result": 1}' > $JOB_OUTPUT_PROP_FILE
`)
	assert.ErrorContains(t, project.Pipeline("f").CheckLaunch(pipeline.Launch{}, project.Settings), `parameter "who" has no default`)
	run, _ := walk(t, project, "f", outputs(`{"day": "friday", "who": "me"}`).Outputs,
		map[string]pipeline.Result{"first": outputs(`{"b": "output", "c": "output"}`), "inner:job": outputs(`{"result": "42"}`)})
	for task, want := range map[string]string{"inner:job": "root output inner /job friday me", "after": "root 42"} {
		got, err := run.scopes[task].Text(
			map[string]pipeline.Text{"inner:job": "${a} ${b} ${c} ${path} ${day} ${who}", "after": "${b} ${result}"}[task],
		)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAzkabanRefusals(t *testing.T) {
	job := func(condition string) string {
		return flow2 + "nodes:\n  - {name: a, type: noop}\n  - {name: b, type: noop, dependsOn: [a], condition: \"" + condition + "\"}"
	}
	for source, want := range map[string]string{
		"-- notes.txt --\n":                                                    "no flows found",
		"-- a.job --\ncommand=x":                                               "a.job:1:1: job a: it has no type",
		"-- a.job --\ntype=noop\n-- b/a.job --\ntype=noop":                     "duplicate name, also used at a.job",
		"-- load.job --\ntype=noop\n-- b.job --\ntype=noop\ndependencies=laod": `unknown dependency "laod"; did you mean "load"?`,
		"-- a.job --\ntype=flow\nflow.name=b":                                  `unknown flow "b"`,
		flow2 + "nodes: [":                                                     "invalid YAML",
		flow2 + "nodes:\n  - {name: a, type: noop, dependson: []}":             `f.flow:2:1: job a: unknown key "dependson"; did you mean "dependsOn"?`,
		flow2 + "nodes: [{name: ROOT, type: noop}]":                            "reserves the name ROOT",
		flow2 + "nodes: [{name: a, type: flow}]":                               "it has no nodes",
		job("${a:n} > 0.5"):                                                    `f.flow:3:1: job b: malformed condition: "0.5" is not`,
		job("${a:n} == true"):                                                  "malformed condition",
		job("!one_failed"):                                                     "cannot be negated",
		job("(all_done"):                                                       `expected ")"`,
	} {
		_, err := Import(Azkaban, archive(source), options)
		assert.ErrorContains(t, err, want)
	}
}

func TestTextInAnotherEncoding(t *testing.T) {
	p := imported(
		t,
		Azkaban,
		"-- a.job --\n# \xb6\xa9\ntype=command\nabout=\xb6\xa9\ncommand=true\n-- b.job --\ntype=command\ndependencies=a\ncommand=echo \xb6\xa9",
	).Pipeline("b")
	assert.Equal(t, "command", p.Task("a").Kind)
	assert.Contains(t, string(p.Task("b").Options), "the value of command is not UTF-8; save b.job in that encoding")
}

func TestAClasspathWithNoEntriesIsTheFoldersJars(t *testing.T) {
	for _, classpath := range []string{"", ",", " , "} {
		p := imported(t, Azkaban, "-- a.job --\ntype=javaprocess\njava.class=A\nclasspath="+classpath).Pipeline("a")
		assert.Contains(t, string(p.Task("a").Options), `"-cp","*","A"`)
	}
}

func TestEmbeddingIsBounded(t *testing.T) {
	source := "-- f0.job --\ntype=noop\n"
	for i := 1; i <= 30; i++ {
		source += fmt.Sprintf(
			"-- a%d.job --\ntype=flow\nflow.name=f%d\nx=1\n-- f%[1]d.job --\ntype=flow\nflow.name=f%[2]d\nx=2\ndependencies=a%[1]d\n",
			i,
			i-1,
		)
	}
	_, err := Import(Azkaban, archive(source), options)
	assert.ErrorContains(t, err, "exceeds the limit of 20,000 pipelines")
}
