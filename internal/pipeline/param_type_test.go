package pipeline

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fromJSON[T any](t testing.TB, text string) *T {
	t.Helper()
	v := new(T)
	require.NoError(t, json.Unmarshal([]byte(text), v))
	return v
}

func TestATypedValueIsALiteralOfItsType(t *testing.T) {
	for _, c := range []struct{ written, given, want string }{
		{"text", "49", "'49'"},
		{"integer", " +007 ", "7"},
		{"integer", "9007199254740993", "9007199254740993"},
		{"number", "2", "2.0"},
		{"number", ".50", "0.5"},
		{"boolean", "tRUE", "TRUE"},
		{"date", "2027/3/1", "DATE '2027-03-01'"},
		{"list", `["a", 1]`, "'a', 1"},
		{"{type: list, items: text}", `[1, 2]`, "'1', '2'"},
		{"{type: integer, choices: [1, 2], min: 1, max: 2}", "02", "2"},
		{"{choices: [eu, 7]}", "7", "7"},
	} {
		p := mustLoad(t, "params: {x: null}\nparam_types: {x: "+c.written+"}\n"+
			"tasks: {name: a, sql: {connection: dw, script: 'SELECT ${x}'}}\n"+templates).Pipelines[0]
		launch := Values{"x": TextValue(c.given)}
		assert.NoError(t, p.CheckLaunch(Launch{Params: launch}, Settings{}))
		assert.Equal(t, "SELECT "+c.want, renderedSQL(t, p, "a", launch), c.written)
	}
}

func TestAWrongValueIsRefused(t *testing.T) {
	for _, c := range []struct{ written, given, want string }{
		{"integer", `"abc"`, `must be a whole number, not "abc"`},
		{"integer", `1.5`, "must be a whole number"},
		{"integer", `""`, "must be a whole number"},
		{"integer", `"99999999999999999999"`, "must be a whole number"},
		{"number", `"NaN"`, "must be a number"},
		{"boolean", `"yes"`, "must be true or false"},
		{"date", `"2027-02-30"`, "must be a date"},
		{"text", `[1]`, "must be text, not a list"},
		{"list", `"a,b"`, "must be a list"},
		{"{type: list, choices: [a]}", `["a", "b"]`, `has an element that must be one of a, not "b"`},
		{"{choices: [europe, us]}", `"Europe"`, `did you mean "europe"?`},
		{"{type: number, max: 0.3}", `"0.30000000000000001"`, "must be at most 0.3"},
		{"{type: date, min: 2027-01-01}", `"2026-12-31"`, "must be at least 2027-01-01"},
		{"{min: 1}", `"abc"`, "must be at least 1"},
	} {
		p := mustLoad(t, "params: {x: null}\nparam_types: {x: "+c.written+"}\ntasks: {name: a, noop: }").Pipelines[0]
		err := p.CheckLaunch(Launch{Params: Values{"x": *fromJSON[Value](t, c.given)}}, Settings{})
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, `parameter "x"`)
	}
}

func TestAValueThatOnlyARunKnowsIsCheckedThere(t *testing.T) {
	p := mustLoad(t, `
params: {n: "${a:rows}"}
param_types: {n: integer}
tasks: [{name: a, noop: }, {name: b, needs: a, shell: 'echo $n'}]
`).Pipelines[0]
	_, scope := scopeOf(t, p, "b", nil)
	_, err := scope.Params()
	assert.ErrorContains(t, err, `must be a whole number, not "a"`)
}

func TestADateKeepsItsTypeInStorage(t *testing.T) {
	assert.Equal(t, dateValue("2027-03-01"), *fromJSON[Value](t, toJSON(t, dateValue("2027-03-01"))))
	assert.Equal(t, `"2027-03-01"`, toJSON(t, dateValue("2027-03-01").Plain()))
}
