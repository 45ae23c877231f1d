package tasks

import (
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func newRig(t *testing.T) *workertest.Rig { return workertest.NewRig(t, Registry()) }

func TestDryRunShowsSecretsByName(t *testing.T) {
	r := newRig(t)
	r.DryRun, r.Secrets["pw"] = true, "marker-0123"
	r.Connect("db", "mysql://etl:${secret:pw}@db.example/shop", "whole", "${secret:pw}")
	for _, task := range []string{
		`shell: touch ran ${secret:pw}`,
		`http: {url: "${secret:pw}", headers: {X-Key: "${secret:pw}"}}`,
		`sql: {connection: whole, script: "SELECT ${secret:pw}"}`,
		`spark: {app: a.jar, conf: {k: "${secret:pw}"}}`,
		`sqoop: {direction: import, connection: whole, table: t}`,
		`datax: {from: {connection: db, table: t}, to: {connection: whole, table: t}}`,
		`check: {connection: whole, table: t, rules: [{not_null: id}]}`,
	} {
		require.NotEmpty(t, strings.TrimSpace(r.Run(task).Succeeds().Hides("marker-0123").Logged()), task)
	}
	_, err := os.Stat(r.Root + "/ran")
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestTypesDeclareTheirOutsideEffects(t *testing.T) {
	r := newRig(t)
	r.Connect("db", "postgres://db.example/dw")
	for task, want := range map[string]string{
		`http: https://api.example`: "it makes an HTTP request",
		`sql: {connection: db, script: SELECT 1, mail_to: [ops@example.com]}`: "it sends mail",
		`sql: {connection: db, script: SELECT 1}`:                             "",
		`shell: ls`: "",
		`noop: {}`:  "",
	} {
		require.Equal(t, want, Registry().OutsideEffect(r.Prepare(task).Spec.Task), task)
	}
}

func TestTypesDeclareTheirStaticLineage(t *testing.T) {
	const copyRows, hive, postgres = "INSERT INTO b SELECT * FROM a", "hive://metastore default.", "postgres://db.example:5432 dw.public."
	r := newRig(t)
	r.Connect("db", "postgres://db.example/dw")
	r.Write("copy.sql", copyRows)
	locate := func(pipeline.ConnectionName) (*url.URL, error) { return url.Parse("postgres://db.example/dw") }
	for task, want := range map[string]struct{ reads, writes []string }{
		`hive: ` + copyRows:           {[]string{hive + "a"}, []string{hive + "b"}},
		`spark: {sql_file: copy.sql}`: {[]string{hive + "a"}, []string{hive + "b"}},
		`check: {connection: db, table: a, rules: [{not_null: id}]}`:  {reads: []string{postgres + "a"}},
		"shell: ls\nwrites: [{connection: db, table: 'b_${region}'}]": {writes: []string{postgres + "b_eu"}},
		`sql: {connection: db, before: [DELETE FROM c], file: copy.sql, after: [DELETE FROM d]}`: {
			[]string{postgres + "a"}, []string{postgres + "b", postgres + "c", postgres + "d"},
		},
		`spark: {app: /opt/job.jar}`: {},
		`shell: ls`:                  {},
	} {
		a := r.Prepare(task)
		require.Equal(t, want.reads != nil || want.writes != nil, Registry().HasStaticLineage(a.Spec.Task), task)
		a.Evidence = Registry().StaticLineage(a.Spec, nil, os.DirFS(r.Root), locate)
		a.HasLineage(want.reads, want.writes)
	}
}
