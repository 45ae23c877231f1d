package tasks

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/lineage"
)

func TestShellLineageIsSureOrUnknown(t *testing.T) {
	r := newToolRig(t)
	r.acts("psql", "")
	r.Write("load.sql", "INSERT INTO :t VALUES (1)")
	r.Write("sub/load.sql", "INSERT INTO below VALUES (1)")
	r.Write("env.sh", "t=sourced")
	// FILL writes the table $t. A ? stands for a gap.
	for script, want := range map[string]string{
		`t=a; FILL; t=b; FILL`:                                                  "a b",
		`t=$(uname); FILL`:                                                      "?",
		`if true; then t=a; else t=b; fi; FILL`:                                 "?",
		`if true; then t=a; FILL; else t=b; FILL; fi`:                           "a b",
		`t=a; case x in y) t=b ;; esac; FILL`:                                   "?",
		`t=a; false && t=b; FILL`:                                               "?",
		`t=a; (t=b); true | t=c; t=d true; FILL`:                                "a",
		`t=a; for i in 1 2; do FILL; t=b; done`:                                 "?",
		`t=a; echo b | while read t; do FILL; done`:                             "?",
		`for t in a b; do FILL; done`:                                           "a b",
		`for t in *.sh; do FILL; done`:                                          "?",
		`for t in a b; do :; done; FILL`:                                        "?",
		`n=1; let n++; t=a$n; FILL`:                                             "?",
		`d=$(date +%Y%m%d); t=a_$${d:4:2}; FILL; t=b_$((d + 1)); FILL`:          "?",
		`d=20270301; t=a_$${d:4:2}; FILL`:                                       "a_03",
		`f() { log; t=$1; FILL; }; log() { :; }; f a; f b`:                      "a b",
		`t=a; f() { t=b; }; f; FILL`:                                            "?",
		`f() { hive "$@"; }; t=a; FILL; f -e 'DELETE FROM b'`:                   "a ?",
		`t=a; . ./env.sh; FILL`:                                                 "sourced",
		`t=a; eval "$(printf t=b)"; FILL`:                                       "?",
		`t=a; FILL; sed s/x/y/ load.sql | hive`:                                 "a ?",
		`t=a; n=$(FILL); hive --version`:                                        "a",
		`hive --hivevar t=a -e 'SET hivevar:t=b; INSERT INTO $${t} VALUES (1)'`: "b",
		`beeline -u "$(uname)" -e 'DELETE FROM a; DELETE FROM default.b'`:       "b ?",
		`psql -v t=a -f load.sql`:                                               "a",
		`psql -f load.sql`:                                                      "?",
		`psql -h "$(uname)" -v t=a -f load.sql`:                                 "?",
		`cd sub; psql -f load.sql`:                                              "below",
	} {
		a := r.Run("shell: " + workertest.Quoted(strings.ReplaceAll(script, "FILL", `hive -e "INSERT INTO $t VALUES (1)"`))).Succeeds()
		record := lineage.Trace(lineage.Job{}, a.Evidence, noMemory)
		var got []string
		for _, use := range record.Uses {
			got = append(got, lineage.LastPart(use.Dataset.Name))
		}
		if len(record.Gaps) > 0 {
			got = append(got, "?")
		}
		assert.Equal(t, want, strings.Join(got, " "), script)
	}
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
			r.Write("bin/"+client, "#!/bin/sh\ncat >/dev/null")
		}
		r.Write("load.sql", "INSERT INTO totals SELECT * FROM ${hivevar:t}")
		r.Run("env: {PATH: "+workertest.Quoted(r.Root+"/bin:"+os.Getenv("PATH"))+"}\nshell: "+workertest.Quoted(script)).
			Succeeds().
			HasLineage(want[0], want[1])
	}
	newToolRig(t).Run(`command: [hive, -e, "`+insert+`"]`).Succeeds().HasLineage(hive("default.orders"), hive("default.totals"))
	require.Nil(t, newRig(t).Run(`shell: echo mysql -e "`+insert+`"`).Succeeds().Evidence)
}
