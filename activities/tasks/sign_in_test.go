package tasks

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
)

func TestTestConnection(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.Settings += `  down: "postgres://etl:${secret:pw}@` + closedPort(t) + `"` + "\n  text: sqlite:project.yaml"
		r.Secrets["pw"] = "marker-0123"
		r.sql("CREATE TABLE t (n INT)").Succeeds()
		test := func(name string) api.ConnectionTest {
			return Registry().TestConnection(t.Context(), name, nil, activities.Source(func(subject api.Subject, name string) (api.Found, error) {
				return r.Lookup(t.Context(), api.Lookup{Subject: subject, Name: name})
			}), r.Root)
		}
		require.Regexp(t, `(?i)^`+r.engine+`\w* [0-9]`, test("db").Answer)
		require.Contains(t, test("down").Error, "refused")
		require.NotContains(t, test("down").Error, "marker")
		require.Contains(t, test("text").Error, "not a database")
	})
}
