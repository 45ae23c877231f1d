package syntax

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var (
	// builtins are the functions that people call with no table at hand, and that touch none.
	builtins = lex.NewSet(`CAST TRY_CAST SAFE_CAST CONVERT TRY_CONVERT COALESCE NULLIF IFNULL ISNULL NVL NVL2 IF IIF IFF DECODE GREATEST LEAST
		ROW ARRAY ANY ALL SOME VALUES TABLE FROM UNNEST FLATTEN GENERATOR CARDINALITY STRING_SPLIT OPENJSON XMLTABLE ROW_NUMBER RANK
		ABS CEIL CEILING FLOOR ROUND TRUNC TRUNCATE MOD POWER POW SQRT EXP LN LOG LOG10 SIGN PI RAND RANDOM
		CONCAT CONCAT_WS LENGTH CHAR_LENGTH OCTET_LENGTH LEN LOWER UPPER INITCAP TRIM LTRIM RTRIM BTRIM LPAD RPAD LEFT RIGHT REPEAT REVERSE
		SUBSTR SUBSTRING SUBSTRING_INDEX SPLIT SPLIT_PART REPLACE TRANSLATE POSITION STRPOS INSTR LOCATE CHARINDEX FORMAT QUOTE QUOTENAME
		CHR CHAR ASCII HEX UNHEX ENCODE MD5 SHA1 SHA2 SHA256 UUID GEN_RANDOM_UUID NEWID SYS_GUID ROW_TO_JSON
		NOW CURDATE CURTIME SYSDATE SYSDATETIME SYSUTCDATETIME GETDATE GETUTCDATE LOCALTIME LOCALTIMESTAMP CLOCK_TIMESTAMP STATEMENT_TIMESTAMP
		TRANSACTION_TIMESTAMP UTC_DATE UTC_TIME UTC_TIMESTAMP UNIX_TIMESTAMP FROM_UNIXTIME STR_TO_DATE CONVERT_TZ TIMEZONE EXTRACT AGE
		DATE TIME TIMESTAMP YEAR QUARTER MONTH WEEK YEARWEEK WEEKDAY DAY DAYNAME DAYOFWEEK DAYOFMONTH DAYOFYEAR HOUR MINUTE SECOND
		ADDDATE SUBDATE ADD_MONTHS MONTHS_BETWEEN LAST_DAY EOMONTH DATEADD DATEDIFF DATEPART DATENAME DATEFROMPARTS TIMEDIFF TIMESTAMPADD TIMESTAMPDIFF
		VERSION DATABASE SCHEMA USER DB_NAME OBJECT_ID CONNECTION_ID SYS_CONTEXT SET_CONFIG NEXTVAL CURRVAL SETVAL LASTVAL TXID_CURRENT
		LAST_INSERT_ID SCOPE_IDENTITY ROW_COUNT FOUND_ROWS SLEEP GET_LOCK RELEASE_LOCK ERROR_MESSAGE`)
	builtinFamilies = lex.NewSet("PG TO CURRENT DATE MAKE JSON JSONB ARRAY STRING REGEXP QUOTE GENERATE")
)

// noteCall takes in a call of the function whose name has just been read. It
// returns that name if the function is the database's own, which may use any table.
func (p *Parser) noteCall() (routine string) {
	function := lex.Unquote(p.key(-1))
	if p.functions[function] {
		call := &Call{Name: Name{{Text: function}}}
		if p.Terms && p.at("(") {
			call.Args = p.termsIn(p.pos)
		}
		p.calls = append(p.calls, call)
		return ""
	}
	if slices.ContainsFunc(reachingFunctions, func(start string) bool { return strings.HasPrefix(function, start) }) {
		p.calls = append(p.calls, &Call{Reason: "reads tables through " + strings.ToLower(function) + "(), which cannot be traced"})
		return ""
	}
	switch p.dialect {
	case lex.Postgres, lex.MySQL, lex.SQLServer, lex.Oracle, lex.ANSI:
	default:
		return "" // its users' functions reach no tables
	}
	if p.isBuiltin() {
		return ""
	}
	return function
}

// isBuiltin reports whether the function whose name has just been read is known to touch no table.
func (p *Parser) isBuiltin() bool {
	function := p.key(-1)
	if p.key(-2) == "." {
		return p.key(-3) == "PG_CATALOG"
	}
	family, _, _ := strings.Cut(function, "_")
	return aggregateFunctions[function] || builtins[function] || builtinFamilies[family]
}
