package tasks

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// hostile would do harm in any language that took it for code.
const hostile = "a'b\"c\\d `e` $(f) ${date}; --\n%s 数据"

func given(pairs ...string) pipeline.Values {
	values := pipeline.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = pipeline.TextValue(pairs[i+1])
	}
	return values
}

func TestProcessesGetValuesAsData(t *testing.T) {
	r := newRig(t)
	r.launch = given("note", hostile)
	r.run(`shell: printf %s "${note}" > shell; printf %s "$note" > variable`).succeeds()
	r.run(`command: [sh, -c, 'printf %s "$1" > command', sh, "${note}"]`).succeeds()
	require.Equal(t, []string{hostile, hostile, hostile}, []string{r.read("shell"), r.read("variable"), r.read("command")})

	testenv.Program(t, "python3")
	r.run(`python: 'import os, json; json.dump({"got": os.environ["note"]}, open(os.environ["TIDEWAY_OUTPUT"], "w"))'`).
		succeeds(`{"got": ` + quoted(hostile) + `}`)
}

func TestOutputsAndSecrets(t *testing.T) {
	t.Setenv("TIDEWAY_SECRET_OTHER", "not-for-tasks")
	r := newRig(t)
	r.secrets["token"] = "marker-0123"
	a := r.run(`outputs: [rows]
secret_outputs: [key]
shell: |
  echo '$${setValue(rows=7)}' "$TIDEWAY_SECRET_OTHER"
  printf mark; sleep 0.3; printf 'er-0123\n'; echo "${secret:token}" hush-hush
  printf 'key=hush-hush\necho=%s\n' "${secret:token}" > "$TIDEWAY_OUTPUT"`)
	a.succeeds(`{"rows": "7", "echo": "***", "key": "***"}`).hides("marker-0123").hides("hush-hush").hides("not-for-tasks")
	require.Equal(t, given("key", "hush-hush"), a.Secrets)
}

func TestMissingSecretFailsOnlyItsReaders(t *testing.T) {
	r := newRig(t)
	r.settings = `params: {key: "${secret:absent}"}`
	r.run(`shell: "true"`).succeeds()
	r.run(`shell: echo ${key}`).fails(`there is no secret "absent"`)
}

func TestProcessOutlivesItsWorker(t *testing.T) {
	r := newRig(t)
	a := r.start(`shell: echo start >> starts; echo one; until [ -e go ]; do sleep 0.02; done; echo two; echo n=1 > $TIDEWAY_OUTPUT`).
		untilLogged("one")
	r.restartWorker()
	r.write("go", "")
	a.wait().succeeds(`{"n": "1"}`)
	require.Equal(t, "one\ntwo\n", a.logged())
	require.Equal(t, "start\n", r.read("starts"))
}

func TestCancelAndTimeout(t *testing.T) {
	r := newRig(t)
	require.Equal(t, pipeline.Cancelled, r.start(`shell: echo up; sleep 600`).untilLogged("up").cancel().State)
	require.True(t, r.run("timeout: 100ms\nshell: sleep 600").fails("timed out after 100ms").TimedOut)
}

func TestEnvironmentWrapsAnyProcess(t *testing.T) {
	r := newRig(t)
	r.write("tools/hello", "#!/bin/sh\necho \"$GREETING $WHO $1\"")
	r.settings = `environments: {e: {env: {GREETING: hi, WHO: nobody}, setup: 'export PATH="$PWD/tools:$PATH"; set -- spoiled'}}`
	require.Equal(t, "hi eu there\n", r.run("environment: e\nenv: {WHO: '${region}'}\ncommand: [hello, there]").succeeds().logged())
}

func TestDryRunShowsSecretsByName(t *testing.T) {
	r := newRig(t)
	r.dryRun, r.secrets["pw"] = true, "marker-0123"
	r.connect("db", "mysql://etl:${secret:pw}@db.example/shop", "whole", "${secret:pw}")
	for _, task := range []string{
		`shell: touch ran ${secret:pw}`,
		`http: {url: "${secret:pw}", headers: {X-Key: "${secret:pw}"}}`,
		`sql: {connection: whole, script: "SELECT ${secret:pw}"}`,
		`spark: {app: a.jar, conf: {k: "${secret:pw}"}}`,
		`sqoop: {direction: import, connection: whole, table: t}`,
		`datax: {from: {connection: db, table: t}, to: {connection: whole, table: t}}`,
		`check: {connection: whole, table: t, rules: [{not_null: id}]}`,
	} {
		require.NotEmpty(t, strings.TrimSpace(r.run(task).succeeds().hides("marker-0123").logged()), task)
	}
	_, err := os.Stat(r.root + "/ran")
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestSQLInShellIsLineage(t *testing.T) {
	const insert = "INSERT INTO totals SELECT * FROM orders"
	hive := func(names ...string) (all []string) {
		for _, name := range names {
			all = append(all, "hive://metastore "+name)
		}
		return all
	}
	for script, want := range map[string][2][]string{
		`hive -e "INSERT OVERWRITE TABLE dw.t PARTITION (d='${date}') SELECT * FROM ods.s_${region}"`: {hive("ods.s_eu"), hive("dw.t")},
		`db=ods; sql="` + insert + `"; spark-sql --master yarn --database $db -e "$sql"`:              {hive("ods.orders"), hive("ods.totals")},
		`beeline -u jdbc:hive2://h:10000/dw --hivevar t=orders -f load.sql`:                           {hive("dw.orders"), hive("dw.totals")},
		`mysql -hdb -P 3307 -uetl -pe3secret shop -Nse '` + insert + `'`:                              {{"mysql://db:3307 shop.orders"}, {"mysql://db:3307 shop.totals"}},
		"mysql --host=db shop <<'EOF'\n" + insert + ";\nEOF":                                          {{"mysql://db:3306 shop.orders"}, {"mysql://db:3306 shop.totals"}},
		`echo "` + insert + `" | PGHOST=pg psql -v ON_ERROR_STOP=1 -U etl dw`:                         {{"postgres://pg:5432 dw.public.orders"}, {"postgres://pg:5432 dw.public.totals"}},
		"sql=$(cat <<EOF\n" + insert + "\nEOF\n)\npsql postgres://u:p@pg/dw -c \"$sql\"":              {{"postgres://pg:5432 dw.public.orders"}, {"postgres://pg:5432 dw.public.totals"}},
	} {
		r := newRig(t)
		for _, client := range []string{"hive", "beeline", "spark-sql", "mysql", "psql"} {
			r.write("bin/"+client, "#!/bin/sh\ncat >/dev/null")
		}
		r.write("load.sql", "INSERT INTO totals SELECT * FROM ${hivevar:t}")
		r.run("env: {PATH: "+quoted(r.root+"/bin:"+os.Getenv("PATH"))+"}\nshell: "+quoted(script)).succeeds().flows(want[0], want[1])
	}
	newToolRig(t).run(`command: [hive, -e, "`+insert+`"]`).succeeds().flows(hive("default.orders"), hive("default.totals"))
	require.Nil(t, newRig(t).run(`shell: echo mysql -e "`+insert+`"`).succeeds().Evidence)
}

func TestBackgroundWorkFinishesOrFailsTheTask(t *testing.T) {
	r := newRig(t)
	r.run(`shell: (sleep 0.5; echo n=1 > $TIDEWAY_OUTPUT) > /dev/null 2>&1 &`).succeeds(`{"n": "1"}`)
	r.grace = 500 * time.Millisecond
	r.restartWorker()
	r.run(`shell: sleep 600 &`).fails("sleep", "`wait`", "`setsid`")
	r.run(`shell: sleep 600 & exit 3`).fails("exit status 3; it left background work")
}

func TestParameterThatFitsNoVariableIsNeverAbsent(t *testing.T) {
	r := newRig(t)
	r.launch = given("ids", strings.Repeat("7", 125<<10))
	require.Equal(t, "128000\n", r.run(`shell: n=$(printenv ids | wc -c); echo $((n - 1))`).succeeds().logged())
	r.launch = given("ids", "a\x00b")
	r.run(`shell: "true"`).fails(`parameter "ids"`, "NUL")
	r.launch = given("ids", strings.Repeat("7", 200_000))
	r.run(`shell: "true"`).fails(`parameter "ids"`, "too large", "JOB_PROP_FILE")
	r.run("env: {ids: ''}\nshell: test $(wc -c < $JOB_PROP_FILE) -gt 200000").succeeds()
}
