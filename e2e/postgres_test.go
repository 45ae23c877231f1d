//go:build unix

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testenv"
	"github.com/tideway-dev/tideway/models"
)

// TestRunsAndSteeringOnPostgres runs the tests of some files again, with the shared server on PostgreSQL.
// They run in a second process of this program, which spares linking it twice.
func TestRunsAndSteeringOnPostgres(t *testing.T) {
	database := testenv.Postgres(t)
	t.Parallel()
	var names []string
	for _, file := range []string{"logic_test.go", "retry_test.go", "steer_test.go"} {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`(?m)^func (Test\w+)`).FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	require.NotEmpty(t, names)

	self, err := os.Executable()
	require.NoError(t, err)
	chosen := "^(" + strings.Join(names, "|") + ")$"
	output, err := exec.CommandContext(t.Context(), self, "-db", database, "-test.v", "-test.run", chosen).CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, name := range names {
		assert.Contains(t, string(output), "--- PASS: "+name+" ")
	}

	store, err := models.OpenPostgres(t.Context(), database)
	require.NoError(t, err)
	projects, err := store.Read(t.Context()).Projects()
	require.NoError(t, errors.Join(err, store.Close()))
	assert.NotEmpty(t, projects, "the tests ran on another database")
}
