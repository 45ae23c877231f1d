package tasks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-dev/tideway/internal/lineage"
)

func TestShellLineageIsSureOrUnknown(t *testing.T) {
	r := newToolRig(t)
	r.acts("psql", "")
	r.write("load.sql", "INSERT INTO :t VALUES (1)")
	r.write("sub/load.sql", "INSERT INTO below VALUES (1)")
	r.write("env.sh", "t=sourced")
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
		a := r.run("shell: " + quoted(strings.ReplaceAll(script, "FILL", `hive -e "INSERT INTO $t VALUES (1)"`))).succeeds()
		record := lineage.Trace(lineage.Job{}, a.Evidence, func(lineage.Dataset) []lineage.Field { return nil })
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
