package pipeline

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func conventionFindings(text string) (found []string) {
	_, diagnostics := load(text, LoadOptions{})
	for _, d := range diagnostics {
		found = append(found, fmt.Sprintf("%s:%d:%d %s %s", d.File, d.Line, d.Column, d.Severity, d.Rule))
	}
	return found
}

const conventionProject = `
params: {db: dw, Owner: x}
tasks:
  - name: inline
    sql:
      connection: dw
      script: |
        select * from ${db}.t_$[yyyyMMdd] where a = '${Owner|default="it's"}';
        SELECT $${a}; DELETE FROM ${db}.t;
  - {name: line, sql: {connection: dw, script: "SELECT '订单'; DROP TABLE t"}}
  - {name: file, sql: {connection: dw, file: sql/load.sql}}
-- sql/load.sql --
SELECT 1;
  UPDATE t_${db} SET a = $[yyyyMMdd-1];
-- project.yaml --
connections: {dw: {url: "postgres://db/dw"}}
`

func TestOnlyDangerousConventionsWarnByDefault(t *testing.T) {
	assert.Equal(t, []string{
		"p.pipeline.yaml:9:23 warning missing-where",
		"p.pipeline.yaml:10:62 warning drop-table",
		"sql/load.sql:2:3 warning missing-where",
	}, conventionFindings(conventionProject))
}

func TestProjectSetsConventionLevels(t *testing.T) {
	assert.Equal(t, []string{
		"p.pipeline.yaml:8:16 error select-star",
		"p.pipeline.yaml:8:54 warning parameter-case",
		"p.pipeline.yaml:10:62 error drop-table",
	}, conventionFindings(conventionProject+"sql_conventions: {missing-where: off, drop-table: error, select-star: error, parameter-case: warn}"))
}

func TestUnknownConvention(t *testing.T) {
	_, diagnostics := load(conventionProject+"sql_conventions: {select_star: warn}", LoadOptions{})
	assert.Contains(t, diagnostics.Error(), `project.yaml:2:19: unknown SQL convention "select_star"; did you mean "select-star"?`)
}

func TestSQLTasksAreTransactions(t *testing.T) {
	assert.Empty(t, conventionFindings(`
tasks: [{name: a, sql: {connection: dw, script: "DELETE FROM t WHERE a; INSERT INTO t VALUES (1)"}}]
-- project.yaml --
connections: {dw: {url: "postgres://db/dw"}}
sql_conventions: {missing-transaction: error}
`))
}
