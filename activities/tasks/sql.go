package tasks

import (
	"context"
	"errors"
	"fmt"
	"net/mail"
	"slices"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type sqlOptions struct {
	Connection  pipeline.ConnectionName `json:"connection" inherit:"always" required:"true" doc:"The database."`
	Script      pipeline.SQLScript      `json:"script,omitempty" doc:"The statements."`
	File        pipeline.Text           `json:"file,omitempty" doc:"A file of statements, relative to the pipeline's folder."`
	Before      []pipeline.SQLScript    `json:"before,omitempty" doc:"Statements that are committed first, on their own, and not repeated on a retry."`
	After       []pipeline.SQLScript    `json:"after,omitempty" doc:"Statements that follow the script, in its transaction. They give no outputs."`
	Checks      []commitCheck           `json:"check,omitempty" doc:"Checks that run before the commit. A broken rule rolls the task back."`
	Transaction *bool                   `json:"transaction,omitempty" doc:"false commits each statement by itself; true refuses a script that one transaction cannot hold."`
	Split       *bool                   `json:"split,omitempty" doc:"false sends the script to the database in one piece."`
	Collect     bool                    `json:"collect,omitempty" doc:"Outputs each column of the last query as a list, not only its first row."`
	MailTo      []pipeline.Text         `json:"mail_to,omitempty" doc:"Addresses to mail the last query's result to."`
	MailSubject pipeline.Text           `json:"mail_subject,omitempty" doc:"The mail's subject."`
}

func (o sqlOptions) Check(c *pipeline.Checker) {
	checkDatabase(c, "connection", o.Connection)
	checkScript(c, "sql", o.Script, o.File, o.Connection)
	for field, scripts := range map[string][]pipeline.SQLScript{"before": o.Before, "after": o.After} {
		for i, script := range scripts {
			c.SQL(fmt.Sprint(field, ".", i), script, o.Connection)
		}
	}
	for i, to := range o.MailTo {
		if _, err := mail.ParseAddressList(string(to)); err != nil && isLiteral(to) {
			c.Errorf(fmt.Sprint("mail_to.", i), "%q is not a mail address", to)
		}
	}
	o.checkChecks(c)
	if o.MailSubject != "" && len(o.MailTo) == 0 {
		c.Errorf("mail_subject", "mail_subject needs mail_to")
	}
}

// checkChecks refuses checks that could not roll the script back, as far as that shows before it is rendered.
func (o sqlOptions) checkChecks(c *pipeline.Checker) {
	checkCommitChecks(c, o.Connection, o.Checks, "row_count")
	for i, check := range o.Checks {
		if check.Table == "" {
			c.Errorf(fmt.Sprint("check.", i), "check needs a value for table")
		}
	}
	dialect, err := database.DialectOf(c.Scheme(o.Connection))
	switch {
	case len(o.Checks) == 0:
	case isFalse(o.Transaction), isFalse(o.Split):
		c.Errorf("check", "check needs the script in one transaction, so it cannot go with transaction: false or split: false")
	case err == nil:
		for _, s := range sqlparse.Split(string(o.Script), dialect) {
			if !s.Transactional(dialect) || s.ControlsTransaction(dialect) {
				c.Errorf("check", "check needs the script in one transaction, which cannot hold the statement on its line %d", s.Line)
			}
		}
	}
}

func (o sqlOptions) HasStaticLineage() bool { return true }

func (o sqlOptions) StaticLineage(t *activities.StaticTask) error {
	return staticSQL{connection: o.Connection, script: o.Script, file: o.File, before: o.Before, after: o.After}.addTo(t)
}

func (o sqlOptions) OutsideEffect() string {
	if len(o.MailTo) > 0 {
		return "it sends mail"
	}
	return ""
}

// beforeDone is the memo that the before statements have been committed.
const beforeDone = "sql.before"

// sqlJob is a rendered sql task.
type sqlJob struct {
	sqlOptions
	before, after []script
	main          script
	checks        commitChecks
	to            []string
	subject       string
}

func planSQL(t *activities.Task, o sqlOptions) (activities.Step, error) {
	r := &renderer{Task: t}
	dialect := r.dialect(o.Connection)
	job := &sqlJob{sqlOptions: o, subject: r.text(o.MailSubject)}
	for _, source := range o.Before {
		job.before = append(job.before, newScript("before", r.sql(source, "", dialect), dialect))
	}
	job.main = newScript(r.text(o.File), r.sql(o.Script, o.File, dialect), dialect)
	if isFalse(o.Split) && len(job.main.statements) > 0 {
		job.main.statements = []sqlparse.Statement{{Text: job.main.text, Line: 1}}
	}
	for _, source := range o.After {
		job.after = append(job.after, newScript("after", r.sql(source, "", dialect), dialect))
	}
	for _, list := range r.args(o.MailTo) {
		addresses, err := mail.ParseAddressList(list)
		if err != nil && !t.Previewing() {
			r.fail(fmt.Errorf("mail_to: %q is not a mail address", list))
		}
		for _, address := range addresses {
			job.to = append(job.to, address.Address)
		}
	}
	job.checks = r.commitChecks(o.Connection, o.Checks, "row_count")
	return activities.Step{Preview: joinScripts(job.scripts()) + job.checks.preview(), Run: job.run}, r.err
}

func isFalse(option *bool) bool { return option != nil && !*option }

func (j *sqlJob) scripts() []script { return slices.Concat(j.before, []script{j.main}, j.after) }

func (j *sqlJob) run(ctx context.Context, a *activities.Attempt) (_ pipeline.Values, err error) {
	db, err := openSession(ctx, a, j.Connection, database.Options{Batches: isFalse(j.Split), SharedWithin: a.Ref.Run})
	if err != nil {
		return nil, err
	}
	defer func() { recordFailedSQL(ctx, a, err, j.Connection, j.scripts()...) }()
	defer db.close()
	if err := j.checkStatements(ctx, db); err != nil {
		return nil, err
	}
	if err := j.runBefore(ctx, db); err != nil {
		return nil, err
	}
	if err := j.checks.checkEngines(ctx, db); err != nil {
		return nil, err
	}

	work := db.Start(statementsOf(append([]script{j.main}, j.after...)), !isFalse(j.Transaction), a.BeginEffect)
	if isFalse(j.Split) { // nobody knows what it holds
		if err := a.BeginEffect(); err != nil {
			return nil, err
		}
	}
	query, last, err := db.run(ctx, work, j.main, j.keep(a.Spec.Debug))
	if err != nil {
		return nil, err
	}
	if err := showResult(a, query); err != nil {
		return nil, err
	}
	// Outputs that are too large fail the task, so that must be known before the commit.
	outputs, err := queryOutputs(query, j.Collect)
	if err != nil {
		return nil, err
	}
	if _, ok := outputs["row_count"]; !ok {
		outputs["row_count"] = number(last.Count)
	}
	if len(j.to) > 0 && query.Columns == nil {
		return nil, errors.New("mail_to needs a query, and the script has none")
	}
	if err := db.runAll(ctx, work, j.after...); err != nil {
		return nil, err
	}
	checked, err := j.checks.run(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := db.finish(ctx, work); err != nil {
		return nil, err
	}
	outputs = derive.Overlay(checked, outputs)
	if len(j.to) > 0 {
		mailResult(a, j.to, j.subject, query)
	}
	db.recordLineage(ctx, j.scripts()...)
	return outputs, nil
}

// checkStatements finds what would fail part-way, before anything has run.
func (j *sqlJob) checkStatements(ctx context.Context, db *session) error {
	for _, script := range j.scripts() {
		for _, s := range script.statements {
			switch {
			case script.name == "before":
			case len(j.checks) > 0 && db.MayCommitWithin(ctx, s):
				return db.errorAt(script, s, errors.New("what this statement runs may commit, so check could not roll it back"))
			case db.Atomic(s):
			case len(j.checks) > 0:
				return db.errorAt(script, s, errors.New("one transaction cannot hold this statement, so check could not roll it back"))
			case j.Transaction != nil && *j.Transaction:
				return db.errorAt(script, s, errors.New("one transaction cannot hold this statement, and the task sets transaction: true"))
			}
		}
	}
	return db.checkSendable(j.scripts()...)
}

func (j *sqlJob) runBefore(ctx context.Context, db *session) error {
	if len(j.before) == 0 {
		return nil
	}
	a, scripts := db.attempt, slices.Clone(j.before)
	if a.Spec.Memo[beforeDone] != "" {
		a.Logf("before is already committed; only its settings and temporary tables are repeated")
		text := joinScripts(scripts)
		scripts = []script{{name: "before", text: text, statements: database.SessionPart(text, db.Dialect())}}
	}
	work := db.Start(statementsOf(scripts), !isFalse(j.Transaction), a.BeginEffect)
	if err := db.finish(ctx, work, scripts...); err != nil {
		return err
	}
	if err := a.Remember(beforeDone, "committed"); err != nil {
		return err
	}
	return a.EndEffect()
}

// The most of a result that is mailed.
const (
	mailRows  = 10_000
	mailBytes = 2 << 20
)

func (j *sqlJob) keep(debug bool) database.Keep {
	switch {
	case j.Collect:
		return database.Keep{Rows: pipeline.MaxOutputBytes, Bytes: pipeline.MaxOutputBytes, Abandon: true}
	case len(j.to) > 0:
		return database.Keep{Rows: mailRows, Bytes: mailBytes}
	case debug:
		return database.Keep{Rows: debugRows, Bytes: pipeline.MaxOutputBytes}
	}
	return database.Keep{Rows: shownRows, Bytes: pipeline.MaxOutputBytes}
}
