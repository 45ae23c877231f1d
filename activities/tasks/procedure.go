package tasks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type procedureOptions struct {
	Connection pipeline.ConnectionName `json:"connection" inherit:"always" required:"true" doc:"A PostgreSQL or MySQL database."`
	Call       pipeline.Text           `json:"call" required:"true" doc:"The procedure's name. On PostgreSQL it may be a function's."`
	Args       []procedureArgument     `json:"args,omitempty" doc:"Its arguments, in order."`
}

// procedureArgument is IN, OUT, or with both fields INOUT.
type procedureArgument struct {
	In  pipeline.Value `json:"in,omitzero" shorthand:"true" doc:"The value to pass."`
	Out string         `json:"out,omitempty" doc:"The output that takes the value which comes back."`
}

func (o procedureOptions) Check(c *pipeline.Checker) {
	checkScheme(c, "connection", o.Connection, "postgres", "postgresql", "mysql", "mariadb")
	textFormat{sqlName.Regexp, "the procedure's name, with its arguments under args"}.check(c, "call", o.Call)
	for i, arg := range o.Args {
		if arg.Out != "" && slices.ContainsFunc(o.Args[:i], func(earlier procedureArgument) bool { return earlier.Out == arg.Out }) {
			c.Errorf(fmt.Sprint("args.", i, ".out"), "two arguments set the output %q", arg.Out)
		}
	}
}

func planProcedure(t *activities.Task, o procedureOptions) (activities.Step, error) {
	r := &renderer{Task: t}
	dialect, name := r.dialect(o.Connection), r.sqlName(o.Call)
	if dialect != sqlparse.Postgres && dialect != sqlparse.MySQL && !t.Previewing() {
		r.fail(fmt.Errorf("connection %q is neither PostgreSQL nor MySQL; call the procedure from an sql task", o.Connection))
	}
	// MySQL passes values back in variables. A function of PostgreSQL takes only the inputs.
	var arguments, values, inputs, outs, variables []string
	var prepare string
	for i, arg := range o.Args {
		value := r.sqlLiteral(r.value(arg.In), dialect)
		values = append(values, value)
		if arg.Out == "" || !arg.In.IsNull() {
			inputs = append(inputs, value)
		}
		if arg.Out != "" {
			outs = append(outs, arg.Out)
			if dialect == sqlparse.MySQL {
				variable := fmt.Sprint("@argument_", i+1)
				prepare += "SET " + variable + " = " + value + "; "
				variables = append(variables, variable)
				value = variable
			}
		}
		arguments = append(arguments, value)
	}
	call := prepare + "CALL " + name + "(" + strings.Join(arguments, ", ") + ")"

	return activities.Step{Preview: call, Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		db, err := openDatabase(ctx, a, o.Connection)
		if err != nil {
			return nil, err
		}
		defer db.close()
		if dialect == sqlparse.Postgres && db.isFunction(ctx, name) {
			call = "SELECT * FROM " + name + "(" + strings.Join(inputs, ", ") + ")"
		}
		// A procedure may commit, which it cannot do inside its caller's transaction.
		script, keep := newScript("", call, dialect), database.Keep{Rows: 1, Bytes: pipeline.MaxOutputBytes}
		result, _, err := db.run(ctx, db.Start(script.statements, false, a.BeginEffect), script, keep)
		if err != nil {
			return nil, err
		}
		outputs, err := queryOutputs(result, false)
		if err == nil && len(variables) > 0 {
			result, err = db.Query(ctx, "SELECT "+strings.Join(variables, ", "), 1)
		}
		if err != nil {
			return nil, err
		}
		for i, out := range outs {
			if len(result.Rows) == 0 || i >= len(result.Columns) {
				return nil, fmt.Errorf("%s ran, but gave no value for the output %q", name, out)
			}
			outputs[out] = result.Rows[0][i]
		}
		db.recordLineage(ctx, newScript("", "CALL "+name+"("+strings.Join(values, ", ")+")", dialect))
		return outputs, nil
	}}, r.err
}

// sqlLiteral writes a value so that the database converts it to whatever type is wanted there.
func (r *renderer) sqlLiteral(v pipeline.Value, dialect sqlparse.Dialect) string {
	text := v.String()
	switch {
	case v.IsNull():
		return "NULL"
	case !v.IsText() && (text == "true" || text == "false"):
		return strings.ToUpper(text)
	}
	literal := sqlparse.Literal(text, dialect)
	if r.HasSecret(text) && strings.ContainsAny(text, `'\`) { // escaped, it would no longer be found
		r.AddSecret(literal)
	}
	return literal
}

func (db *session) isFunction(ctx context.Context, name string) bool {
	kinds, err := db.Query(ctx, `SELECT bool_and(prokind = 'f') FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace,
		parse_ident(`+sqlparse.Literal(name, sqlparse.Postgres)+`) parts WHERE proname = parts[cardinality(parts)]
		AND CASE cardinality(parts) WHEN 1 THEN pg_function_is_visible(pg_proc.oid) ELSE nspname = parts[cardinality(parts) - 1] END`, 1)
	return err == nil && kinds.First().String() == "true"
}
