package tasks

import (
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

const flinkSQLClient = "sql-client.sh"

var (
	// The SQL client exits with 0 after a statement has failed.
	flinkSQLFailure = regexp.MustCompile(
		`\[ERROR\] (Could not execute SQL statement\.[^\n]*\n?[^\n]*)|(Failed to initialize from sql script[^\n]*)`,
	)
	flinkSet = regexp.MustCompile(`(?is)^SET\s+'?([\w.-]+)'?\s*=\s*'?([^']*)'?$`)
	// flinkStartsJob matches the statements that do, and the start of a set of them.
	flinkStartsJob = regexp.MustCompile(
		`(?is)^(?:(?:INSERT|EXECUTE|SELECT|WITH|VALUES|TABLE|UPDATE|DELETE|ANALYZE|CALL|BEGIN|COMPILE\s+AND)\b|\(|(?:CREATE|REPLACE)\b.*\bSELECT\b)`,
	)
	flinkBeginsSet = regexp.MustCompile(`(?i)^BEGIN\s+STATEMENT\s+SET\s*$`)
	flinkOpensSet  = regexp.MustCompile(`(?is)^(?:BEGIN\s+STATEMENT\s+SET|(?:EXECUTE|EXPLAIN|COMPILE)\b[^;]*?\bSTATEMENT\s+SET\s+BEGIN)\b`)
)

// flinkStatements splits a script. BEGIN STATEMENT SET is a statement of its own, and not the start of a block.
func flinkStatements(script string) (statements []sqlparse.Statement) {
	for _, s := range sqlparse.Split(script, sqlparse.ANSI) {
		if start, rest, isBlock := strings.Cut(s.Text, ";"); isBlock && flinkBeginsSet.MatchString(start) {
			statements = append(append(statements, sqlparse.Statement{Text: start}), flinkStatements(rest)...)
		} else {
			statements = append(statements, s)
		}
	}
	return statements
}

// flinkSettingsIn gives what the SET statements of a script set.
func flinkSettingsIn(script string) map[string]string {
	settings := map[string]string{}
	for _, s := range flinkStatements(script) {
		if match := flinkSet.FindStringSubmatch(s.Text); match != nil {
			settings[match[1]] = match[2]
		}
	}
	return settings
}

func flinkSetStatement(name, value string) string {
	return "SET " + sqlparse.Literal(name, sqlparse.ANSI) + " = " + sqlparse.Literal(value, sqlparse.ANSI) + ";\n"
}

// flinkSQL runs a script in the SQL client, and gives the number of its last statement if that starts a job.
func (j *job) flinkSQL(conf map[string]string, options []string, init, script string) (last int) {
	withDefaults(conf, map[string]string{"sql-client.execution.result-mode": "tableau"})
	session := ""
	for _, name := range derive.Keys(conf) {
		session += flinkSetStatement(name, conf[name])
	}
	session += terminated(init)
	named, last := withJobIDs(script, jobTag(j.Task))
	j.tool.name, j.failurePattern, j.previewText = flinkSQLClient, flinkSQLFailure, session+terminated(script)
	j.add(options...)
	if !hasOption(options, "-hist", "--history") { // its own file, in the home folder, would keep the script's secrets
		j.add("-hist", j.privateFile("history", ""))
	}
	j.add("-i", j.privateFile("init.sql", session), "-f", j.privateFile("script.sql", named))
	// Its tables are the job's own names for connectors. Hive's dialect reads their backticks.
	j.addSQLLineage(init+scriptSeparator+script, sqlparse.Hive, lineage.Place{Namespace: "flink://" + j.Spec.Inputs.Project})
	return last
}

// terminated ends each statement with a semicolon, without which the client passes over it.
func terminated(script string) string {
	var out strings.Builder
	for _, s := range flinkStatements(script) {
		out.WriteString(s.Text + ";\n")
	}
	return out.String()
}

// withJobIDs is terminated with a flinkJobID set before each statement that starts a job. A set of statements is one job.
func withJobIDs(script, tag string) (named string, last int) {
	var out strings.Builder
	inSet := false
	for i, s := range flinkStatements(script) {
		switch {
		case inSet:
		case flinkStartsJob.MatchString(s.Text):
			out.WriteString(flinkSetStatement("$internal.pipeline.job-id", flinkJobID(tag, i+1)))
			last = i + 1
		default:
			last = 0
		}
		out.WriteString(s.Text + ";\n")
		inSet = (inSet || flinkOpensSet.MatchString(s.Text)) && !strings.EqualFold(s.Text, "END")
	}
	return out.String(), last
}
