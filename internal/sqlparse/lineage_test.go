package sqlparse_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// testCatalog knows two tables. The columns of all others are unknown.
var testCatalog = sqlparse.CatalogOf(map[string][]string{
	"emp":  {"id", "name", "dept_id", "pay"},
	"dept": {"dept_id", "title"},
})

type lineageCase struct {
	name      string
	dialect   sqlparse.Dialect
	sql, want string
}

// lineageCases reads testdata/DIALECT.txt. There each script is followed by a
// line "=> inputs > outputs | target=source+source ... | gaps".
func lineageCases(t testing.TB) (cases []lineageCase) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		dialect, err := sqlparse.ParseDialect(strings.TrimSuffix(filepath.Base(file), ".txt"))
		require.NoError(t, err)
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		sql := ""
		for i, line := range strings.Split(string(text), "\n") {
			if want, ok := strings.CutPrefix(line, "=>"); ok {
				cases = append(cases, lineageCase{fmt.Sprintf("%s:%d", filepath.Base(file), i+1), dialect, sql, want})
				sql = ""
			} else {
				sql += line + "\n"
			}
		}
	}
	return cases
}

func summary(r sqlparse.Report) string {
	sources := map[string][]string{}
	for _, edge := range r.Columns {
		sources[edge[1]] = append(sources[edge[1]], edge[0])
	}
	words := slices.Concat(r.Inputs, []string{">"}, r.Outputs)
	if len(sources) > 0 {
		words = append(words, "|")
	}
	for _, target := range derive.Keys(sources) {
		words = append(words, target+"="+strings.Join(sources[target], "+"))
	}
	for range r.Unparsed {
		words = append(words, "| unparsed")
	}
	for range r.Opaque {
		words = append(words, "| opaque")
	}
	return strings.Join(words, " ")
}

func TestLineage(t *testing.T) {
	for _, c := range lineageCases(t) {
		t.Run(c.name, func(t *testing.T) {
			report := sqlparse.Analyze(c.sql, c.dialect, testCatalog).Report("")
			assert.Equal(t, strings.TrimSpace(c.want), summary(report), "%s%v", c.sql, report.Unparsed)
		})
	}
}

func TestWriteDetails(t *testing.T) {
	lineage := sqlparse.Analyze(`
		INSERT OVERWRITE TABLE t PARTITION (dt = '2027-03-01')
		SELECT title, total FROM (
			SELECT title, sum(pay) AS total FROM emp e JOIN dept d ON e.dept_id = d.dept_id WHERE id > 0 GROUP BY 1
		) x ORDER BY total`, sqlparse.Hive, testCatalog)
	ref := func(table, column string) sqlparse.ColumnRef { return sqlparse.ColumnRef{Table: table, Column: column} }
	assert.Equal(t, []sqlparse.Write{{
		Line: 2, Operation: sqlparse.OpOverwrite, Table: "t", Inputs: []string{"dept", "emp"},
		Partition: []sqlparse.PartitionValue{{Column: "dt", Value: "2027-03-01"}},
		Columns: []sqlparse.Column{
			{Name: "title", Expression: "title", Sources: []sqlparse.ColumnRef{ref("dept", "title")}, Identity: true},
			{Name: "total", Expression: "sum(pay)", Sources: []sqlparse.ColumnRef{ref("emp", "pay")}},
		},
		Indirect: []sqlparse.Indirect{
			{ColumnRef: ref("dept", "dept_id"), Role: sqlparse.RoleJoin}, {ColumnRef: ref("dept", "title"), Role: sqlparse.RoleGroup},
			{ColumnRef: ref("emp", "dept_id"), Role: sqlparse.RoleJoin}, {ColumnRef: ref("emp", "id"), Role: sqlparse.RoleFilter},
			{ColumnRef: ref("emp", "pay"), Role: sqlparse.RoleSort},
		},
	}}, lineage.Writes)
}

func TestGapsHavePositions(t *testing.T) {
	lineage := sqlparse.Analyze("SELECT '订单'; SELECT a b c;\r\nSELECT 1,\r\n  FROM 2", sqlparse.ANSI, nil)
	assert.Equal(t, []sqlparse.Gap{
		{Line: 1, Column: 25, Message: `unexpected "c"`},
		{Line: 3, Column: 8, Message: `expected a name, found "2"`},
	}, lineage.Unparsed)
}

func TestSavedFormsReadAlike(t *testing.T) {
	for _, c := range lineageCases(t) {
		saved := "\ufeff" + strings.ReplaceAll(c.sql, "\n", "\r\n")
		assert.Equal(t, strings.TrimSpace(c.want), summary(sqlparse.Analyze(saved, c.dialect, testCatalog).Report("")), c.name)
	}
}

func TestNestingLimit(t *testing.T) {
	for _, nest := range [][3]string{
		{"(", "a", ")"}, {"f(", "a", ")"}, {"(SELECT ", "a", ")"}, {"[", "a", "]"}, {"CASE WHEN 1 THEN ", "a", " END"},
		{"(SELECT a FROM (SELECT ", "a", " AS a) x)"},
	} {
		script := func(depth int) string {
			return "INSERT INTO t SELECT " + strings.Repeat(
				nest[0],
				depth,
			) + nest[1] + strings.Repeat(
				nest[2],
				depth,
			) + " AS a FROM s; DELETE FROM u"
		}
		assert.Empty(t, sqlparse.Analyze(script(sqlparse.MaxDepth/2), sqlparse.DuckDB, nil).Unparsed, nest[0])
		deep := sqlparse.Analyze(script(50_000), sqlparse.DuckDB, nil)
		require.Len(t, deep.Unparsed, 1, nest[0])
		assert.Equal(t, "nested more than 200 levels deep", deep.Unparsed[0].Message)
		assert.Equal(t, []string{"t", "u"}, deep.Outputs)
	}
}

func TestDoublingColumnsAreRefused(t *testing.T) {
	script := "WITH c0 AS (SELECT a FROM s)"
	for i := range 40 {
		script += fmt.Sprintf(", c%d AS (SELECT *, * FROM c%d)", i+1, i)
	}
	lineage := sqlparse.Analyze(script+" INSERT INTO t SELECT * FROM c40", sqlparse.ANSI, nil)
	assert.Equal(t, []sqlparse.Gap{{Line: 1, Column: 1, Message: "too complex to trace"}}, lineage.Unparsed)
}

func TestVariablesCarryTheirTables(t *testing.T) {
	lineage := sqlparse.Analyze("SET @last = (SELECT max(id) FROM t); INSERT INTO u SELECT a FROM s WHERE id > @last", sqlparse.MySQL, nil)
	assert.Equal(t, []string{"s", "t"}, lineage.Writes[0].Inputs)
	assert.Contains(
		t,
		lineage.Writes[0].Indirect,
		sqlparse.Indirect{ColumnRef: sqlparse.ColumnRef{Table: "t", Column: "id"}, Role: sqlparse.RoleFilter},
	)

	lineage = sqlparse.Analyze(
		"DECLARE v INT; SET VAR v = (SELECT max(id) FROM t); INSERT INTO u FROM s |> WHERE id > v |> SELECT a",
		sqlparse.SparkSQL,
		nil,
	)
	assert.Equal(t, []string{"s", "t"}, lineage.Writes[0].Inputs)
}

func TestTemporaryViewOfAFolderWritesThere(t *testing.T) {
	lineage := sqlparse.Analyze(
		"CREATE TEMPORARY VIEW v USING parquet OPTIONS (path 's3://lake/a'); INSERT INTO v SELECT a FROM s",
		sqlparse.SparkSQL,
		nil,
	)
	require.Len(t, lineage.Writes, 1)
	assert.Equal(t, []string{"s3://lake/a", "s"}, append([]string{lineage.Writes[0].File}, lineage.Writes[0].Inputs...))
}

func TestDoublingVariablesStaySmall(t *testing.T) {
	script := "SET hivevar:a=x;\n" + strings.Repeat("SET hivevar:a=${a}${a};\n", 100) + "SELECT * FROM ${a}"
	assert.Less(t, len(sqlparse.Expand(script, sqlparse.Hive, nil)), 4<<20)
}

func TestRetypes(t *testing.T) {
	for action, want := range map[string][]sqlparse.Field{
		"ALTER COLUMN a TYPE numeric(9, 2) USING a::numeric, ALTER b SET DATA TYPE text": {{Name: "a", Type: "numeric(9, 2)"}, {Name: "b", Type: "text"}},
		"ALTER COLUMN a bigint NOT NULL":                                                 {{Name: "a", Type: "bigint"}},
		"MODIFY a INT UNSIGNED NOT NULL, MODIFY COLUMN b TEXT":                           {{Name: "a", Type: "INT UNSIGNED"}, {Name: "b", Type: "TEXT"}},
		"MODIFY (a NUMBER(5), b NOT NULL)":                                               {{Name: "a", Type: "NUMBER(5)"}},
		"CHANGE COLUMN a a STRING, CHANGE b c INT":                                       {{Name: "a", Type: "STRING"}},
		"ALTER a SET DEFAULT 1, ALTER COLUMN b DROP NOT NULL":                            nil,
		"ALTER COLUMN a COMMENT 'x', ALTER CONSTRAINT c DEFERRABLE":                      nil,
		"MODIFY TTL d + INTERVAL 1 DAY, MODIFY ORDER BY a, MODIFY SETTING x = 1":         nil,
	} {
		lineage := sqlparse.Analyze("ALTER TABLE t "+action, sqlparse.ANSI, nil)
		require.Len(t, lineage.Alterations, 1, action)
		assert.Equal(t, want, lineage.Alterations[0].Retyped, action)
	}
}

func TestFilesAreListedApart(t *testing.T) {
	const script = "SELECT * FROM 'seen.csv'; COPY t FROM 'in.csv'; COPY (SELECT a FROM read_parquet('s3://b/k')) TO 'out.csv'"
	report := sqlparse.Analyze(script, sqlparse.DuckDB, nil).Report("")
	assert.Equal(t, sqlparse.Files{Inputs: []string{"in.csv", "s3://b/k", "seen.csv"}, Outputs: []string{"out.csv"}}, report.Files)
	assert.Empty(t, report.Inputs)
}
