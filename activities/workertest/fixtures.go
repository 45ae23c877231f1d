package workertest

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// Hostile would do harm in any language that took it for code.
const Hostile = "a'b\"c\\d `e` $(f) ${date}; --\n%s 数据"

// TextValues makes values from pairs of a name and a text.
func TextValues(pairs ...string) pipeline.Values {
	values := pipeline.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = pipeline.TextValue(pairs[i+1])
	}
	return values
}

// Quoted writes text as a string of JSON, and so of YAML.
func Quoted(text string) string {
	data, _ := json.Marshal(text) // a string always encodes
	return string(data)
}

// GitRepository is a real repository, with a way to run a script in it and commit the result.
func GitRepository(t *testing.T) (dir string, commit func(script string) string) {
	testenv.Program(t, "git")
	dir = t.TempDir()
	return dir, func(script string) string {
		command := exec.Command("sh", "-ec", "git init -q -b main .; git config user.name t; git config user.email t@example.com; "+
			script+"; git add -A; git commit -qm change; git rev-parse HEAD")
		command.Dir = dir
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
		return phrase.LastLine(string(output))
	}
}
