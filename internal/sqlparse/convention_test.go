package sqlparse

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	englishHeader = `-- Name: load_totals.sql
-- Date: 2027-03-01
-- Author: data team
-- Purpose: sums the orders
-- Source tables: ods.orders (one row an order),
--                dim.shop
-- Target tables: dws.totals
-- Environment: Hive 3
-- Change history:
--   2027-03-02: added the shop
`
	chineseHeader = `/*********************
 * 脚本名称：load_totals.sql
 * 创建日期：2027-03-01
 * 作    者：数据组
 * 数据处理目标：汇总订单
 * 来源表：1. ods.orders 订单表、2. shop（门店）
 * 【目标表】` + "`dws`.`totals`" + `
 * 运行环境：Hive 3
 * 修改历史：
 *********************/
`
	totals = `
-- Sum by shop.
INSERT INTO dws.totals
SELECT shop.name, SUM(ord.amount) AS amount
FROM (
    SELECT shop_id, amount FROM ods.orders WHERE day = '${biz_date}'
) ord
JOIN dim.shop ON shop.id = ord.shop_id
GROUP BY shop.name;
`
)

func TestModelScriptsPassEveryRule(t *testing.T) {
	for _, script := range []string{englishHeader + totals, chineseHeader + totals} {
		assert.Empty(t, Conventions{Rules: Rules()}.Check(script, Hive))
		assert.Empty(t, Conventions{Rules: Rules()}.Check("\ufeff"+strings.ReplaceAll(script, "\n", "\r\n"), Hive))
	}
}

// In each script, ^ marks where the rule is broken.
var conventionCases = map[Rule][]string{
	RuleHeaderComment: {
		"^SELECT 1", "^" + strings.Replace(englishHeader, "Author", "Owner", 1), "^SELECT 1;\n" + englishHeader,
		strings.Replace(englishHeader, " data team", "^", 1),
	},
	RuleHeaderTables: {
		"-- Sources:^ a, ^b\n-- Targets:^ ^c\nINSERT INTO d SELECT x FROM a, e",
		"-- 来源表：无\n-- 目标表：db.t_yyyymmdd, scratch\nCREATE TEMP TABLE scratch (a INT); INSERT INTO ${db}.t_$[yyyyMMdd] VALUES (1); DROP TABLE scratch",
		"-- Sources: a\n-- Targets: b, c\n-- Copy the rows\nINSERT INTO b TABLE a; INSERT INTO c TABLE b",
		"-- Sources:^ ^x.a\nSELECT 1 FROM y.a",
		"-- Sources: a\nCALL p()",
		"SELECT 1 FROM a",
	},
	RuleStepComment: {
		"-- a\nSELECT 1; -- b\n^SELECT 2;\n-----\n^SELECT 3", englishHeader[:strings.Index(englishHeader, "--   2027")] + "^SELECT 1",
		chineseHeader + "^SELECT 1", "SET a = 1; BEGIN;\n/* a */ DROP TABLE t;\nCREATE TABLE t AS SELECT 1;\n^DELETE FROM t; COMMIT",
	},
	RuleNestedIndent: {
		"SELECT a FROM (\n^SELECT a\nFROM t\n) x", "SELECT a FROM (SELECT a\n^FROM t) x", "SELECT a FROM (SELECT a FROM t) x",
		"WITH c AS (\n\tSELECT a FROM (\n    ^SELECT a FROM t) x\n)\nSELECT a\nFROM\n  (\n  SELECT a FROM c\n  ) y",
	},
	RuleFullScan: {
		"^SELECT a FROM t JOIN u ON t.k = u.k", "INSERT INTO u ^SELECT count(*) FROM t WHERE 1 = 1", "^SELECT a FROM t GROUP BY a",
		"SELECT a, sum(b) OVER () FROM t, unnest(c)", "SELECT count(*) FROM (SELECT a FROM t WHERE b > 1) x",
		"SELECT a FROM t JOIN u ON t.k = u.k AND u.day = '1'", "SELECT count(*) FROM t ${filter|raw}", "SELECT max(1)",
	},
	RuleShortAlias:      {"SELECT a AS ^b, c ^d, e 名, f AS gh FROM t ^x JOIN (SELECT 1) AS ^\"y\" ON true"},
	RuleDuplicateColumn: {"SELECT t.a, ^u.A, 1 AS b, ^2 b, 3, 3 FROM t, u", "SELECT a, b FROM t UNION SELECT c, c FROM u", `SELECT a, "A"`},
	RuleParameterCase: {
		"SELECT ^${BizDate}, ${BizDate}, '^${a-b|days=-1}', t_^${hivevar:Day}, ^@myVar, ${Task:Rows}, ${system.biz.date}, $[yyyyMMdd] -- ${No}",
	},
	RuleKeywordCase: {"SELECT a ^from t where b; ^Select 1", "SELECT count(*), t.end, value, 'select' FROM orders t -- from"},
	RuleSelectStar:  {"SELECT ^*, ^t.* FROM t", "SELECT count(*), a * b FROM t WHERE EXISTS (SELECT * FROM u)"},
	RuleDropTable: {
		"^DROP TABLE IF EXISTS t_${day}", "DROP VIEW v; CREATE TEMP TABLE t (a INT); DROP TABLE t; SELECT 'DROP TABLE u'",
		"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT 1; CREATE TABLE w (a INT); DROP TABLE w; ^DROP TABLE u",
		"DO $$ BEGIN ^DROP TABLE t; END $$",
	},
	RuleMissingWhere: {
		"^DELETE FROM t; ^UPDATE t SET a = (SELECT b FROM u WHERE c)", "WITH d AS (^DELETE FROM t RETURNING a) SELECT a FROM d",
		"DELETE FROM t WHERE true; UPDATE t SET a = 1 WHERE ${c}; DELETE FROM t ${filter|raw}", "CREATE TEMP TABLE t (a INT); DELETE FROM t",
		"INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 1; SELECT a FROM t FOR UPDATE",
	},
	RuleMissingBackup: {
		"^DELETE FROM t WHERE a; CREATE TABLE b AS SELECT * FROM t; UPDATE t SET a = 1; ^UPDATE u SET a = 1",
		"INSERT INTO log SELECT count(a) FROM t; CREATE TEMP TABLE b AS TABLE t; CREATE VIEW v AS TABLE t; ^DELETE FROM t",
		"WITH d AS (DELETE FROM t RETURNING *) INSERT INTO b SELECT * FROM d", "COPY t TO '/b'; DELETE FROM t",
	},
	RuleMissingTransaction: {
		"^DELETE FROM t; INSERT INTO t VALUES (1)", "BEGIN; DELETE FROM t; INSERT INTO t VALUES (1); COMMIT",
		"BEGIN; DELETE FROM t; COMMIT; ^INSERT INTO t VALUES (1)", "CREATE TABLE t (a INT); INSERT INTO t VALUES (1)",
	},
	RuleBrokenSQL: {
		"^SELEC 1; INSERT INTO m ^SELEC n FROM f; SELECT a ^FORM t; SELECT a FROM t ^WHER a = 1; CREATE ^TABEL t (a INT)",
		"DROP TABLE IF EXISTS i\n^CREATE TABLE i AS SELECT 1; TRUNCATE i\n^INSERT INTO i VALUES (1); CREATE TABLE j (a INT)\n^DROP TABLE i",
		"CREATE SCHEMA s\nCREATE TABLE t (a INT); ALTER PUBLICATION p\nDROP TABLE t; WITH c AS (SELECT 1)\nINSERT INTO t TABLE c",
		"SELECT a b c; SELECT form, wher FROM t orders; SELECT ${a|raw} FORM t",
	},
	RuleUnreadable: {"SELECT a b ^c; SELECT 1"},
}

func TestConventions(t *testing.T) {
	for _, rule := range Rules() {
		assert.True(t, len(conventionCases[rule]) > 0 || rule == RuleUnknownColumn, rule)
		for _, want := range conventionCases[rule] {
			got := strings.ReplaceAll(want, "^", "")
			for _, f := range slices.Backward(Conventions{Rules: []Rule{rule}}.Check(got, Postgres)) {
				got = got[:f.Offset] + "^" + got[f.Offset:]
			}
			assert.Equal(t, want, got, rule)
		}
	}
}

func TestTransactionRuleKnowsItsSetting(t *testing.T) {
	const writes = "DELETE FROM t; INSERT INTO t VALUES (1);"
	bare := Conventions{Rules: []Rule{RuleMissingTransaction}}
	wrapped := Conventions{Rules: bare.Rules, Wrapped: true}
	assert.Empty(t, wrapped.Check(writes, Postgres))
	assert.Len(t, wrapped.Check("BEGIN; COMMIT;"+writes, Postgres), 1)
	assert.Empty(t, bare.Check(writes, Hive), "Hive has no transactions to ask for")
	assert.Empty(t, bare.Check("SET autocommit = 0;"+writes+"COMMIT", MySQL))
}

func TestFindingsAreCapped(t *testing.T) {
	assert.Len(t, Conventions{Rules: []Rule{RuleDropTable}}.Check(strings.Repeat("DROP TABLE t;", 500), ANSI), maxFindings)
}
