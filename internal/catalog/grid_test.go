package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/txn"
)

func TestTheGridAgreesWithEachOfItsCells(t *testing.T) {
	controltest.OnEachDatabase(t, "2027-03-05T12:00:00Z", func(t *testing.T, s *controltest.Server) {
		const daily = "schedule: '0 1 * * *'\n" + oneTask
		s.Apply("x", controltest.Files{"load.pipeline.yaml": daily, "build.pipeline.yaml": daily})
		run := func(name, table, from string, day int, failure string) string {
			const script = "DELETE FROM %s WHERE day = '%s'; INSERT INTO %[1]s SELECT * FROM %[3]s WHERE day = '%[2]s'"
			date := fmt.Sprint("2027-03-0", day)
			return s.RunWith("x", name, date, controltest.Outcome{Task: "t", SQL: fmt.Sprintf(script, table, date, from), Error: failure})
		}
		pruned := run("load", "raw", "source", 1, "")
		run("build", "mart", "raw", 1, "")
		run("load", "raw", "source", 2, "")
		run("build", "mart", "raw", 2, "")
		run("load", "raw", "source", 2, "")
		run("load", "raw", "source", 4, "")
		run("build", "mart", "raw", 4, "no")
		s.Write(func(tx txn.Tx) error { return tx.Rows.DeleteRun(pruned) })
		_, err := s.Runs.Start(t.Context(), "test", "x", "load", "", api.Start{})
		require.NoError(t, err)

		grid, err := s.Catalog.Grid(t.Context(), api.GridQuery{Days: 6})
		require.NoError(t, err)
		require.Equal(t, "2027-03-05", grid.Dates[5])
		var lines []string
		for _, row := range grid.Items {
			lines = append(lines, fmt.Sprintf("%s %q", row.Name, row.States))
			for i, date := range grid.Dates {
				cell, err := s.Catalog.DatasetOn(t.Context(), row.Name, date)
				assert.Equal(t, row.States[i] == "", api.Refused(err))
				assert.Equal(t, row.States[i], cell.State, "%s on %s", row.Name, date)
			}
		}
		assert.Equal(t, `mart ["" "ready" "stale" "missing" "missing" ""]
raw ["" "ready" "ready" "missing" "ready" "building"]`, strings.Join(lines, "\n"))
	})
}
