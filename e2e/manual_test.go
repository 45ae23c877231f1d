//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// A page that teaches is played as its reader would. A block whose first line is a comment with a file's name is
// saved under that name. In a console block, each line after "$ " is typed, and must print the lines below it, among others.
// RUN stands for the newest run's id.

func TestTheTutorial(t *testing.T) {
	t.Parallel()
	play(t, readPage(t, "docs/tutorial.md"))
}

func TestTheRecipes(t *testing.T) {
	t.Parallel()
	for _, recipe := range strings.Split(readPage(t, "docs/recipes.md"), "\n## ")[1:] {
		title, _, _ := strings.Cut(recipe, "\n")
		if strings.Contains(recipe, "```console") {
			t.Run(title, func(t *testing.T) {
				if title == "dbt" {
					testenv.Program(t, "dbt")
				}
				play(t, recipe)
			})
		}
	}
}

func readPage(t *testing.T, name string) string {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), name))
	require.NoError(t, err)
	return string(page)
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	fileComment = regexp.MustCompile(`^(?:#|--) (\S+\.\w+)\n`)
	// passing finds what differs from one time to the next: ids, durations and instants.
	passing = regexp.MustCompile(`\b[a-z2-7]{14}\b|\b[\d.]+(?:µs|ms|s)\b|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S*`)
)

// typed is a command, and what the page says that it prints.
type typed struct {
	command string
	prints  []string
}

func play(t *testing.T, page string) {
	home := t.TempDir()
	page = strings.ReplaceAll(page, "/tmp/shop", filepath.Join(home, "shop"))
	script, commands := shellOf(page)
	require.NotEmpty(t, commands)
	shell := exec.CommandContext(t.Context(), "sh", "-c", script)
	shell.Dir = home
	shell.Env = append(os.Environ(), "TIDEWAY="+testbed.Command(t).Path, "TIDEWAY_LISTEN=127.0.0.1:0", "HOME="+home, "XDG_CONFIG_HOME="+home)
	outputs := strings.Split(testbed.Finish(t, shell).Out, "\n@@ ")[1:]
	require.Len(t, outputs, 2*len(commands))
	for i, c := range commands {
		output, status := outputs[2*i], strings.TrimSpace(outputs[2*i+1])
		t.Logf("$ %s%s", c.command, output)
		require.Equal(t, strings.HasSuffix(c.command, "# fails"), status != "0", "the status of %s", c.command)
		lines := strings.Split(output, "\n")
		for _, want := range c.prints {
			at := slices.IndexFunc(lines, func(line string) bool { return steady(line) == steady(want) })
			require.GreaterOrEqual(t, at, 0, "%s does not print: %s", c.command, want)
			lines = lines[at+1:]
		}
	}
}

func steady(line string) string {
	return strings.Join(strings.Fields(passing.ReplaceAllString(line, "_")), " ")
}

// shellOf turns a page into one script, which marks the start and the status of each command.
func shellOf(page string) (string, []typed) {
	var script strings.Builder
	var commands []typed
	script.WriteString(`exec 2>&1; tideway() { "$TIDEWAY" "$@"; }; trap '[ -z "$server" ] || { kill $server; wait; }' EXIT` + "\n")
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		if file := fileComment.FindStringSubmatch(block[2]); file != nil {
			fmt.Fprintf(&script, "mkdir -p %q; cat > %q <<'END_OF_FILE'\n%sEND_OF_FILE\n", filepath.Dir(file[1]), file[1], block[2])
			continue
		}
		if block[1] != "console" {
			continue
		}
		for line := range strings.SplitSeq(strings.TrimSpace(block[2]), "\n") {
			command, isCommand := strings.CutPrefix(line, "$ ")
			if !isCommand {
				last := &commands[len(commands)-1]
				last.prints = append(last.prints, line)
				continue
			}
			commands = append(commands, typed{command: command})
			command = strings.ReplaceAll(command, " RUN", ` $(tideway runs list | awk 'NR == 2 { print $1 }')`)
			if strings.HasPrefix(command, "tideway serve") { // the reader leaves it running in another terminal
				command = `"$TIDEWAY" serve > "$HOME/server.log" 2>&1 & server=$!
					until tideway pipelines list > /dev/null 2>&1 || ! kill -0 $server; do sleep 0.1; done`
			}
			fmt.Fprintf(&script, "printf '\\n@@ \\n'\n%s\nprintf '\\n@@ %%s' $?\n", command)
		}
	}
	return script.String(), commands
}
