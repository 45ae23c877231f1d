package sqlparse

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// In each script, « and » mark the statements.
func TestSplit(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		script  string
	}{
		{ANSI, ";; -- a;\n«SELECT 'a;''b', \"c;\" /* ; */ FROM t» /* d */;\n«SELECT 2» -- e;"},
		{ANSI, "\ufeff«SELECT 'a\r\nb'»;\r\n«SELECT 2»;\r\n"},
		{ANSI, "«SELECT 'never closed; SELECT 2»"},
		{Postgres, "«DO $$ BEGIN PERFORM 1; PERFORM 2; END $$»; «SELECT $a$ $$; $a$, $1, a$b$»; «SELECT 2»"},
		{Postgres, `«SELECT 'a\'»; «SELECT E'b\';'»; /* a /* ; */ ; */ «SELECT 3»`},
		{Postgres, "«BEGIN»; «CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; SELECT CASE WHEN a THEN 2 END; END»; «END»"},
		{Postgres, "«CREATE RULE r AS ON INSERT TO t DO (DELETE FROM a; DELETE FROM b)»; «SELECT 1»"},
		{Postgres, "«CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()»; «SELECT begin FROM t»;"},
		{MySQL, "«SELECT 'a\\';', \"b;\", `c;`»; # d;\n«SELECT 5--1»; «/*!40101 SET NAMES utf8 */»;"},
		{MySQL, "DELIMITER $$\n«CREATE PROCEDURE p() BEGIN SELECT '$$'; END»$$\ndelimiter ;\n«CALL p()»;"},
		{MySQL, "DELIMITER //\r\n«SELECT 1; SELECT 2» //\r\n«SELECT 3»//"},
		{MySQL, "«CREATE DEFINER = a@b PROCEDURE p() l: BEGIN IF a THEN BEGIN SELECT 1; END; END IF; WHILE b DO SET c = 1; END WHILE; END l»; «CALL p()»"},
		{MySQL, "«CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.a = IF(b, 1, 2)»; «BEGIN»; «COMMIT»"},
		{MySQL, "«CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW IF a THEN SET NEW.b = 1; END IF»; «SELECT 1»"},
		{MySQL, "«CREATE PROCEDURE p() BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN END; CASE a WHEN 1 THEN SELECT 1; END CASE; END»; «SELECT 1»"},
		{SQLite, "«CREATE TEMP TRIGGER g AFTER INSERT ON t BEGIN UPDATE u SET a = CASE WHEN b THEN 1 END; DELETE FROM v; END»; «SELECT [a;]»"},
		{SQLite, "«BEGIN IMMEDIATE»; «SELECT 'a\\'»; «END»; /* never closed"},
		{Hive, "«SET a=b»; «SELECT split(a, '\\;'), \";\"»; -- it's\n«SELECT `;`»"},
		{SparkSQL, "«BEGIN DECLARE a INT; SELECT r'\\'; END»; «SELECT 1»"},
		{Trino, "«WITH FUNCTION f() RETURNS int BEGIN RETURN 1; END SELECT f()»; «SELECT 2»"},
		{ClickHouse, "«SELECT 'a\\';', $x$;$x$»; // b;\n«SELECT 2»"},
		{DuckDB, "«SELECT $$;$$»; «FROM t»"},
		{SQLServer, "«CREATE PROCEDURE p AS SELECT 1; SELECT 2;»\nGO\n«SELECT [a;], '\nGO\n', go FROM t»\r\n go -- b\r\n«SELECT 3»; «SELECT 4»"},
		{SQLServer, "«DECLARE @a INT; SELECT @a;»\nGO\n«MERGE t USING s ON 1 = 1 WHEN MATCHED THEN DELETE;» «BEGIN TRAN»; «COMMIT»"},
		{Oracle, "«BEGIN a := 4\n/ 2; b; END;»\n/\n«SELECT q'[it's;]' FROM dual»;\n«SELECT 2 FROM dual»\n/\n"},
		{Oracle, "«CREATE OR REPLACE PACKAGE BODY k AS PROCEDURE p IS BEGIN NULL; END; END k;»\r\n/\r\n«DECLARE a INT; BEGIN NULL; END;»"},
	} {
		script := strings.NewReplacer("«", "", "»", "").Replace(c.script)
		marked, end := "", 0
		for _, s := range Split(script, c.dialect) {
			marked, end = marked+script[end:s.Offset]+"«"+s.Text+"»", s.Offset+len(s.Text)
		}
		assert.Equal(t, c.script, marked+script[end:], c.dialect)
	}
}

func TestSplitPositions(t *testing.T) {
	assert.Equal(t, []Statement{
		{Text: "SELECT '订'", Line: 2, Column: 1, Offset: 6},
		{Text: "SELECT 2", Line: 2, Column: 13, Offset: 20},
	}, Split("-- a\r\nSELECT '订'; SELECT 2", ANSI))
}
