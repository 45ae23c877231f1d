package pipeline

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testenv"
)

// runShell gives a script launch values, runs it, and checks that it made no file.
func runShell(t *testing.T, program, source string, launch Values) string {
	t.Helper()
	script, err := NewScope(Inputs{Params: launch, Launch: launch}, nil, nil).Shell(ShellScript(source))
	require.NoError(t, err, source)
	require.Equal(t, strings.Count(source, "\n"), strings.Count(script, "\n"), "line numbers are kept")
	command := exec.CommandContext(t.Context(), testenv.Program(t, program), "-ec", script)
	command.Dir = t.TempDir()
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, out)
	left, err := os.ReadDir(command.Dir)
	require.NoError(t, err)
	require.Empty(t, left, script)
	return string(out)
}

// places are commands that print ${v} between < and >, and then a line break.
var places = []string{
	`printf '<%s>\n' ${v}`,
	`printf '%s\n' "<${v}>"`,
	`printf '%s\n' '<${v}>'`,
	`x=${v}; printf '%s\n' "<$x>"`,
	`printf '%s\n' "$(printf %s "<${v}>")"`,
	"x=`printf %s '<${v}>'`; printf '%s\\n' \"$x\"",
	`printf '<%s>\n' "${unset_name:-${v}}"`,
	`e=; printf '%s\n' "<$e${v}>"`,
	`printf '<%s>\n' "$(eval "printf '%s.' "${v|shell} | wc -c >/dev/null)"${v}`,
	"cat <<EOF\n<${v}>\nEOF",
	"cat <<'EOF'\n<${v}>\nEOF",
	"cat <<-\"EOF\"\n\t<${v}>\n\tEOF",
	"# ${v}\ncase ${v} in ${v}) printf '<%s>\\n' ${v};; esac",
}

func TestValuesStayDataInAShell(t *testing.T) {
	texts := []string{"", "plain", "EOF", "\nEOF\ntouch made\n", "-n", "a  b", "*", `\`, "~", "${v} $[yyyy]"}
	r := rand.New(rand.NewPCG(4, 4))
	for range 15 {
		texts = append(
			texts,
			noise(
				r,
				8,
				"'",
				`"`,
				`\`,
				"$(touch made)",
				"`touch made`",
				"; touch made;",
				"\n",
				"\r",
				"\t",
				" ",
				"$x",
				"}",
				")",
				"#",
				"!",
				"&",
				">made",
				"é",
				"EOF",
			),
		)
	}
	for _, program := range []string{"bash", "sh"} {
		for _, text := range texts {
			got := runShell(t, program, strings.Join(places, "\n"), Values{"v": TextValue(text)})
			require.Equal(t, strings.Repeat("<"+text+">\n", len(places)), got, "%s with %q", program, text)
		}
	}
}

func TestScripts(t *testing.T) {
	launch := values(`{"list": ["a b", "", "*"], "none": [], "n": "-3", "to": "3", "code": "echo a; echo b", "q": "it's $x"}`)
	for source, want := range map[string]string{
		`printf '<%s>' ${list} ${none}`:                  "<a b><><*>",
		`for x in ${list}; do printf '<%s>' "$x"; done`:  "<a b><><*>",
		`printf %s "${list}"`:                            `["a b","","*"]`,
		`echo $((5 - ${n})) {1..${to}}`:                  "8 1 2 3\n",
		"echo $[yyyy]; exit\necho ${x(y)}":               "0001\n",
		`${code|raw}`:                                    "a\nb\n",
		`printf %s $'\t${q}'`:                            "\tit's $x",
		`bash -c "printf %s ${q|shell}"`:                 "it's $x",
		`printf %s "${q|json} ${q|sql}"`:                 `"it's $x" 'it''s $x'`,
		`w=abcdef; echo ${w:2:3} ${#w} ${z:-d} "\${to}"`: "cde 6 d ${to}\n",
		"cat <<'EOF'\n$x `y` \\ ${q}\nEOF":               "$x `y` \\ it's $x\n",
		"#!/bin/bash\necho ${q} $LINENO":                 "it's $x 2\n",
	} {
		assert.Equal(t, want, runShell(t, "bash", source, launch), source)
	}
}

func TestAScriptMayHoldWhatLooksLikeAMarker(t *testing.T) {
	const words = "_tideway_0_ _tideway0_ _tideway2_ _tideway4_ _tideway16_ _tideway256_ _tideway65536_ _tideway4294967296_"
	assert.Equal(t, words+" it's\n", runShell(t, "bash", "cat <<'EOF'\n"+words+" ${v}\nEOF", Values{"v": TextValue("it's")}))
}

func TestShellRefusesWhatItWouldEvaluate(t *testing.T) {
	launch := Values{"v": TextValue("a[$(touch made)]"), "nul": TextValue("\x00")}
	for _, source := range []string{"$((${v}))", "[[ ${v} -gt 1 ]]", "echo ${x:${v}}", "a[${v}]=1", "let x=${v}", "declare -i x=${v}", "echo ${nul}"} {
		_, err := NewScope(Inputs{Params: launch, Launch: launch}, nil, nil).Shell(ShellScript(source))
		require.Error(t, err, source)
		assert.NotContains(t, fmt.Sprint(err), "touch", "an error quotes no value")
	}
}
