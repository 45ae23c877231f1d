package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/infer"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type checkOptions struct {
	Connection  pipeline.ConnectionName `json:"connection" inherit:"always" required:"true" doc:"The database."`
	Table       pipeline.Text           `json:"table" required:"true" doc:"The table that is checked."`
	Where       pipeline.SQLScript      `json:"where,omitempty" doc:"Which of its rows. Default: all."`
	OnViolation string                  `json:"on_violation,omitempty" enum:"fail,alert" doc:"Whether a broken rule fails the task (default) or only alerts."`
	Rules       []checkRule             `json:"rules" required:"true" doc:"What must hold."`
}

func (o checkOptions) Check(c *pipeline.Checker) {
	checkDatabase(c, "connection", o.Connection)
	sqlName.check(c, "table", o.Table)
	checkRules(c, "rules", o.Rules, checkOutputs)
	c.Uses(infer.Checks, pipeline.Dataset{Connection: o.Connection, Table: o.Table})
	noteComparedTables(c, o.Connection, o.Rules)
}

// noteComparedTables has a task follow the writers of the other tables that its rules look at.
func noteComparedTables(c *pipeline.Checker, connection pipeline.ConnectionName, rules []checkRule) {
	for _, rule := range rules {
		c.Queries(infer.Follows, connection, rule.SQL)
		if rule.Condition != "" {
			c.Queries(infer.Follows, connection, "SELECT "+rule.Condition)
		}
		if rule.Metric != nil {
			c.Queries(infer.Follows, connection, rule.Metric.Query)
		}
		if rule.ExistsIn != nil {
			c.Uses(infer.Follows, pipeline.Dataset{Connection: connection, Table: rule.ExistsIn.Table})
		}
	}
}

// checkRules checks the rules at a field. It gives the names that are taken after theirs.
func checkRules(c *pipeline.Checker, at string, rules []checkRule, taken []string) []string {
	for i, rule := range rules {
		field := fmt.Sprint(at, ".", i)
		rule.check(c, field)
		if rule.Name != "" && slices.Contains(taken, rule.Name) {
			c.Errorf(field+".name", "the name %q is taken", rule.Name)
		}
		taken = append(slices.Clip(taken), rule.Name)
	}
	return taken
}

// Guards implements [activities.GuardDeclarer].
func (o checkOptions) Guards() bool {
	return slices.ContainsFunc(o.Rules, func(rule checkRule) bool { return cmp.Or(rule.OnViolation, o.OnViolation) != "alert" })
}

func (o checkOptions) HasStaticLineage() bool { return true }

func (o checkOptions) StaticLineage(t *activities.StaticTask) error {
	return t.Declare(lineage.Read, pipeline.Dataset{Connection: o.Connection, Table: o.Table, Where: o.Where})
}

// checkOutputs are set beside each rule's measured value.
var checkOutputs = []string{"passed", "failed_rules", "rows"}

// checker is a rendered check task.
type checker struct {
	renderer
	checkOptions
	dialect sqlparse.Dialect
	// exact says that the database is PostgreSQL, MySQL or SQLite, whose conversions the rules make up for.
	exact bool
	table string
	// rows is what the rules see, under the name t.
	rows string
	// picked is a query of those rows that reads no more of their columns.
	picked string
	probes []*probe
}

// probe is one rule, ready to be measured.
type probe struct {
	lineage.Check
	// alerts says that breaking it does not fail the task.
	alerts bool
	// aggregate is its part in the scan that the rules share. Otherwise it has a query.
	aggregate, query string
	// violatingRows selects the rows that break the rule, without the word SELECT.
	violatingRows string
	// evaluate fills in the result from what was measured, and the number of rows.
	evaluate func(ctx context.Context, db *session, measured database.Result, rows int64) error
}

func planCheck(t *activities.Task, o checkOptions) (activities.Step, error) {
	c := newChecker(t, o)
	nameProbes([]*checker{c}, checkOutputs)
	return activities.Step{Preview: c.preview(), Run: c.run}, c.err
}

func newChecker(t *activities.Task, o checkOptions) *checker {
	c := &checker{renderer: renderer{Task: t}, checkOptions: o}
	c.dialect, c.table = c.renderer.dialect(o.Connection), c.sqlName(o.Table)
	c.exact = c.dialect == sqlparse.Postgres || c.dialect == sqlparse.SQLite ||
		c.dialect == sqlparse.MySQL && !slices.Contains([]string{"doris", "starrocks"}, c.address(o.Connection).Scheme)
	c.rows = c.subset(c.table, o.Where) + " t"
	c.picked = "SELECT 1 FROM " + c.table
	if o.Where != "" {
		c.picked += " WHERE " + c.oneQuery(o.Where, c.dialect)
	}
	for _, rule := range o.Rules {
		p := c.probe(rule)
		p.alerts = cmp.Or(rule.OnViolation, o.OnViolation) == "alert"
		c.probes = append(c.probes, p)
	}
	return c
}

// nameProbes names the rules of a task that have no name. A rule's name is an output, and finds its measurements in earlier runs.
func nameProbes(checkers []*checker, reserved []string) {
	var probes []*probe
	for _, c := range checkers {
		probes = append(probes, c.probes...)
	}
	taken := append(derive.Each(probes, func(p *probe) string { return p.Name }), reserved...)
	for _, p := range probes {
		base := strings.Join(append([]string{p.Rule}, p.Columns...), "_")
		for n := 1; p.Name == ""; n++ {
			if name := strings.TrimSuffix(fmt.Sprint(base, "_", n), "_1"); !slices.Contains(taken, name) {
				p.Name, taken = name, append(taken, name)
			}
		}
	}
}

func (c *checker) preview() string {
	queries := []string{c.scan()}
	for _, p := range c.probes {
		if p.query != "" {
			queries = append(queries, p.query)
		}
	}
	return strings.Join(queries, ";\n")
}

func (c *checker) subset(table string, where pipeline.SQLScript) string {
	if where == "" {
		return table
	}
	return "(SELECT * FROM " + table + " WHERE " + c.oneQuery(where, c.dialect) + ")"
}

// scan measures, in one pass over the table, every rule that an aggregate can.
func (c *checker) scan() string {
	aggregates := []string{"count(*) AS n"}
	for i, p := range c.probes {
		if p.aggregate != "" {
			aggregates = append(aggregates, fmt.Sprintf("%s AS rule_%d", p.aggregate, i+1))
		}
	}
	return "SELECT " + strings.Join(aggregates, ",\n  ") + "\nFROM " + c.rows
}

func (c *checker) run(ctx context.Context, a *activities.Attempt) (_ pipeline.Values, err error) {
	db, err := openDatabase(ctx, a, c.Connection)
	if err != nil {
		return nil, err
	}
	defer func() { recordFailedSQL(ctx, a, err, c.Connection, script{text: c.scan()}) }()
	defer db.close()
	rows, err := c.measureAll(ctx, db)
	if err != nil {
		return nil, err
	}
	db.recordLineage(ctx, script{text: c.picked})
	outputs, err := judge(a, c)
	if err != nil {
		return nil, err
	}
	outputs["rows"] = rows
	return outputs, nil
}

// measureAll measures every rule, and gives the number of rows.
func (c *checker) measureAll(ctx context.Context, db *session) (rows pipeline.Value, _ error) {
	scanned, err := db.query(ctx, c.scan(), 1)
	if err != nil {
		return rows, err
	} else if len(scanned.Rows) == 0 {
		return rows, errors.New("the scan of the table gave no result")
	}
	total, _ := numberIn(scanned.First())
	column := 1
	for _, p := range c.probes {
		var measured database.Result
		if p.aggregate != "" {
			measured.Rows = [][]pipeline.Value{{scanned.Rows[0][column]}}
			if scanned.Types != nil {
				measured.Types = []string{scanned.Types[column]}
			}
			column++
		}
		p.Check = lineage.Check{
			Dataset: activities.TableAt(lineage.PlaceOf(db.address), c.table),
			Name:    p.Name,
			Rule:    p.Rule,
			Columns: p.Columns,
		}
		if err := c.measure(ctx, db, p, measured, int64(total)); err != nil {
			return rows, fmt.Errorf("rule %s: %w", p.Name, err)
		}
		db.attempt.Evidence.Checks = append(db.attempt.Evidence.Checks, p.Check)
	}
	return pipeline.NumberValue(scanned.First().String()), nil
}

func (c *checker) measure(ctx context.Context, db *session, p *probe, measured database.Result, rows int64) (err error) {
	if p.query != "" {
		measured, err = db.query(ctx, p.query, comparedRows)
		if err != nil {
			return err
		}
	}
	if err := p.evaluate(ctx, db, measured, rows); err != nil {
		return err
	}
	if p.violatingRows != "" && p.Measured != "0" {
		sample, err := db.query(ctx, database.SelectFirst(c.dialect, shownRows, p.violatingRows), shownRows)
		if err != nil {
			return err
		}
		table := tableOf(sample)
		p.Sample = append([][]string{table.Columns}, table.Rows...)
	}
	a, verdict := db.attempt, "FAILED"
	if p.Passed {
		verdict = "ok"
	}
	a.Logf("%-6s  %s: %s", verdict, p.Name, p.Summary)
	for _, row := range p.Sample {
		for i, cell := range row {
			row[i] = phrase.Clip(a.Mask(cell), 200)
		}
		a.Logf("          %s", a.Excerpt(strings.Join(row, " | "), 200))
	}
	return nil
}

// judge fails on the broken rules of some measured checks or, if all of those only alert, alerts. It gives the rules' outputs.
func judge(a *activities.Attempt, checkers ...*checker) (pipeline.Values, error) {
	outputs, fails := pipeline.Values{}, false
	var names []pipeline.Value
	var notices []api.Notice
	for _, c := range checkers {
		var findings []string
		table := &alert.Table{Columns: []string{"Rule", "Finding"}}
		for _, p := range c.probes {
			outputs[p.Name] = pipeline.Value{}
			if p.Measured != "" {
				outputs[p.Name] = pipeline.NumberValue(p.Measured)
			}
			if !p.Passed {
				names, findings = append(names, pipeline.TextValue(p.Name)), append(findings, p.Name+": "+p.Summary)
				table.Rows, fails = append(table.Rows, []string{p.Name, p.Summary}), fails || !p.alerts
			}
		}
		if len(findings) > 0 {
			title := fmt.Sprintf("%s breaks %d of %s", c.table, len(findings), phrase.Count(int64(len(c.probes)), "rule"))
			notices = append(notices, api.Notice{Title: title, Text: strings.Join(findings, "\n"), Table: table})
		}
	}
	if fails {
		problems := derive.Each(notices, func(n api.Notice) string { return n.Title + ": " + strings.ReplaceAll(n.Text, "\n", "; ") })
		return nil, errors.New(strings.Join(problems, "; "))
	}
	a.Notices = append(a.Notices, notices...)
	outputs["passed"], outputs["failed_rules"] = pipeline.BoolValue(len(names) == 0), pipeline.ListValue(names)
	return outputs, nil
}

// query runs a query that the task has put together.
func (db *session) query(ctx context.Context, query string, rows int) (database.Result, error) {
	result, err := db.Query(ctx, query, rows)
	if err != nil {
		return result, fmt.Errorf("connection %q: %w; in the query: %s", db.name, err, db.attempt.Excerpt(query, 400))
	}
	return result, nil
}
