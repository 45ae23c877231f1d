package dolphin

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

var (
	// connectors are the kinds of data source, by their numbers.
	connectors = []string{"MYSQL", "POSTGRESQL", "HIVE", "SPARK", "CLICKHOUSE", "ORACLE", "SQLSERVER", "DB2", "PRESTO"}
	operators  = []string{"=", "<", "<=", ">", ">=", "<>"}
	// measures compare the statistic with the reference, by check_type.
	measures = []string{
		"reference - statistic", "statistic - reference",
		"CASE WHEN reference > 0 THEN 100.0 * statistic / reference ELSE 0 END",
		"CASE WHEN reference > 0 THEN 100.0 * abs(reference - statistic) / reference ELSE 0 END",
	}
	// averagedRuns is how many daily runs make an average, by comparison_type.
	averagedRuns = map[int]string{2: "1", 3: "7", 4: "30", 5: "7", 6: "30"}
)

func numbered(list []string, i int) string {
	if i >= len(list) {
		return ""
	}
	return list[i]
}

// qualityRule is the inputs of a DATA_QUALITY task.
type qualityRule struct {
	*taskWriter
	in      object
	dialect sqlparse.Dialect
}

func (r qualityRule) table(side string) string {
	return strings.TrimPrefix(r.in.text(side+"_database")+"."+r.in.text(side+"_table"), ".")
}

// rows returns a side's table with its filter and some more conditions, as in a FROM.
func (r qualityRule) rows(side, alias string, conditions ...string) string {
	if filter := r.in.text(side + "_filter"); filter != "" {
		conditions = append(conditions, filter)
	}
	if len(conditions) == 0 {
		return r.table(side) + alias
	}
	return r.table(side) + alias + " WHERE (" + strings.Join(conditions, ") AND (") + ")"
}

// statistic returns the query of the number that a rule measures, or nothing.
func (r qualityRule) statistic(id int) string {
	field, count := r.in.text("src_field"), "SELECT count(*) FROM "
	switch id {
	case 1:
		return count + r.rows("src", "", fmt.Sprintf("%s IS NULL OR concat(%[1]s, '') = ''", field))
	case 2, 4:
		return r.custom("statistics_execute_sql")
	case 3:
		var matches []string
		for _, pair := range r.in.objects("mapping_columns") {
			matches = append(
				matches,
				fmt.Sprintf("s.%s %s t.%s", pair.text("src_field"), cmp.Or(pair.text("operator"), "="), pair.text("target_field")),
			)
		}
		return count + r.rows("src", " s", "NOT EXISTS (SELECT 1 FROM "+r.rows("target", " t", matches...)+")")
	case 5:
		return count + r.rows(
			"src",
			"",
			fmt.Sprintf("length(%s) %s %s", field, numbered(operators, r.in.number("logic_operator")), r.in.text("field_length")),
		)
	case 6:
		return count + "(SELECT " + field + " FROM " + r.rows("src", "") + " GROUP BY " + field + " HAVING count(*) > 1) repeated"
	case 7:
		test := map[bool]string{true: " !~ ", false: " NOT REGEXP "}[r.dialect == sqlparse.Postgres]
		return count + r.rows("src", "", field+test+sqlparse.Literal(r.in.text("regexp_pattern"), r.dialect))
	case 8:
		return count + r.rows("src", "", fmt.Sprintf("%s BETWEEN '%s' AND '%s'", field, r.in.text("begin_time"), r.in.text("deadline")))
	case 9:
		return count + r.rows("src", "", fmt.Sprintf("%s IS NULL OR %[1]s NOT IN (%s)", field, r.in.text("enum_list")))
	case 10:
		return count + r.rows("src", "")
	}
	return ""
}

func (r qualityRule) custom(key string) string {
	return strings.NewReplacer("${src_table}", r.table("src"), "${target_table}", r.table("target")).
		Replace(strings.TrimSuffix(r.in.text(key), ";"))
}

// writeCheck runs a rule inside its database, where DolphinScheduler submits a Spark job.
func (k *taskWriter) writeCheck() {
	k.params.skip("sparkParameters")
	in, id := k.params.object("ruleInputParameter"), k.params.number("ruleId")
	kind := numbered(connectors, in.number("src_connector_type"))
	r := qualityRule{k, in, dialectOf(kind)}
	options := draft.Fields("connection", k.datasource(in, "src_datasource_id", kind), "table", k.scope.plain(r.table("src")))
	if in.number("failure_strategy") == 0 {
		options.Set("on_violation", draft.Text("alert"))
	}
	statistic, comparison, threshold := r.statistic(id), in.number("comparison_type"), cmp.Or(in.text("threshold"), "0")
	measure, operator := numbered(measures, in.number("check_type")), numbered(operators, in.number("operator"))
	if in.number("check_type") >= 2 && (id == 4 || averagedRuns[comparison] != "") {
		threshold += "%"
	}
	reference := map[int]string{1: cmp.Or(in.text("comparison_name"), "0"), 7: "(SELECT count(*) FROM " + r.rows("src", "") + ")", 8: "(SELECT count(*) FROM " + r.rows("target", "") + ")"}[comparison]
	rule := &draft.Map{}
	switch elsewhere := in.id("target_datasource_id") != "" && in.text("target_datasource_id") != in.text("src_datasource_id"); {
	case id == 4:
		target := numbered(connectors, in.number("target_connector_type"))
		rule.Section("compare").
			Set("query", k.pastedSQL(statistic, r.dialect)).
			Set("with", k.pastedSQL(r.custom("comparison_execute_sql"), dialectOf(target))).
			Set("connection", draft.Text(k.datasource(in, "target_datasource_id", target))).
			Set("tolerance", draft.Text(threshold))
		k.Notef(draft.Approximated, k.at, "it now passes when the two values are within %s of each other, whatever its operator was", threshold)
	case id == 10 && averagedRuns[comparison] != "":
		options.Add("where", k.pastedSQL(in.text("src_filter"), r.dialect))
		rule.Set("change", draft.Fields("max", threshold, "runs", averagedRuns[comparison]))
		k.Notef(
			draft.Approximated,
			k.at,
			"it now passes when the row count is within %s of its average in the last %s runs",
			threshold,
			averagedRuns[comparison],
		)
	case statistic == "" || reference == "" || measure == "" || operator == "" || (elsewhere && (id == 3 || comparison == 8)):
		k.Failf(k.out, "data-quality rule %d with this comparison, or across two data sources, has no counterpart", id)
	default:
		// 3.1 is the one series whose tasks have a CPU quota and no cache.
		test, verdict := "NOT ("+measure+" "+operator+" "+threshold+")", "passes, as in 3.0 and 3.2"
		if definition := k.definition.node; definition.Get("cpuQuota") != nil && definition.Get("isCache") == nil {
			test, verdict = measure+" "+operator+" "+threshold, "fails, as in 3.1.9"
		}
		rule.Set(
			"sql",
			k.pastedSQL(
				"SELECT statistic, reference\nFROM (SELECT ("+statistic+") AS statistic, "+reference+" AS reference) measured\nWHERE "+test,
				r.dialect,
			),
		)
		k.Notef(
			draft.Approximated,
			k.at,
			"the rule now runs in its database, not in Spark, and when its test is true it %s; versions differ in that",
			verdict,
		)
	}
	k.out.Do("check", options.Set("rules", draft.List{rule}))
}
