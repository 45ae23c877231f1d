package sqlparse_test

import (
	"slices"
	"testing"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// FuzzParser takes any text through splitting, parsing, tracing and the conventions.
func FuzzParser(f *testing.F) {
	dialects := sqlparse.Dialects()
	for _, c := range lineageCases(f) {
		f.Add(c.sql, uint8(slices.Index(dialects, c.dialect)))
	}
	f.Add("-- Source tables: a (x), ${db}.b\n/* 目标表：c */ DELIMITER //\nBEGIN; DELETE FROM c; COMMIT//", uint8(1))
	f.Fuzz(func(t *testing.T, script string, n uint8) {
		d := dialects[int(n)%len(dialects)]
		for _, s := range sqlparse.Split(script, d) {
			if s.Text == "" || script[s.Offset:s.Offset+len(s.Text)] != s.Text {
				t.Fatalf("statement %+v is not the script's own text", s)
			}
		}
		lineage := sqlparse.Analyze(script, d, testCatalog)
		for _, w := range lineage.Writes {
			if w.Table != "" && !slices.Contains(lineage.Outputs, w.Table) {
				t.Fatalf("%q is written, but is no output", w.Table)
			}
		}
		for _, finding := range (sqlparse.Conventions{Rules: sqlparse.Rules()}).Check(script, d) {
			if finding.Offset < 0 || finding.Offset > len(script) {
				t.Fatalf("finding %+v is outside the script", finding)
			}
		}
	})
}
