package pipeline

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// stored passes values through JSON, as the database and the wire do.
func stored(t *testing.T, v Values) Values { return values(toJSON(t, v)) }

func scopeWith(params string, outputs Values) *Scope {
	in := sampleInputs()
	in.Params = derive.Overlay(in.Params, values(params))
	run := fakeRun{results: map[string]Result{"a": {State: Succeeded, Outputs: outputs}}, prev: &Prev{Outputs: outputs}}
	return NewScope(in, run, func(string) {})
}

func TestOutputsKeepTheirTypesInSQL(t *testing.T) {
	outputs, err := ParseOutputs([]byte(`{"code": "123", "minus": "-5", "day": "20270301", "mean": 2.3333333333333335, "id": 9007199254740993,
		"tiny": -1e-7, "yes": true, "word": "true", "mixed": ["1", 1, null, false], "deep": {"zip": "10115"}}`))
	require.NoError(t, err)
	outputs["whole"] = FloatValue("2")
	s := scopeWith(`{"alias": "${a:code}"}`, stored(t, outputs))
	for script, want := range map[SQLScript]string{
		"${a:code}, ${a:minus}, ${a:deep.zip}, ${alias}, ${prev:code}": "'123', '-5', '10115', '123', '123'",
		"${a:mean}, ${a:id}, 1-${a:tiny}, 7 / ${a:whole}":              "2.3333333333333335, 9007199254740993, 1-(-1e-7), 7 / 2.0",
		"${a:yes}, ${a:word}, '${a:yes}', (${a:mixed})":                "TRUE, 'true', 'true', ('1', 1, NULL, FALSE)",
		"${a:day|days=1}, t_${a:code}, t_${a:whole}, ${a:code|raw}":    "'20270302', t_123, t_2, 123",
		"${a:id|sql}": "'9007199254740993'",
	} {
		got, err := s.SQL(script, sqlparse.Postgres)
		assert.NoError(t, err, script)
		assert.Equal(t, want, got)
	}
	got, err := s.SQL("${a:yes}", sqlparse.SQLServer)
	require.NoError(t, err)
	assert.Equal(t, "1", got)

	got, err = s.Text("${a:mean|sql} ${a:tiny|sql} ${a:mixed|sql} ${a:code|json} ${a:whole} ${a:mixed}")
	require.NoError(t, err)
	assert.Equal(t, `2.3333333333333335 (-1e-7) '1', 1, NULL, FALSE "123" 2 ["1",1,null,false]`, got)
}

func TestTextWithoutATypeIsANumberIfItReadsAsOne(t *testing.T) {
	for text, want := range map[string]string{
		"12": "12", "2.3333333333333335": "2.3333333333333335", "1e-07": "1e-07", "1.5E10": "1.5E10",
		"007": "'007'", "12e34": "'12e34'", "1234567890123456": "'1234567890123456'",
	} {
		outputs, err := ParseOutputs([]byte("v=" + text))
		require.NoError(t, err)
		got, err := scopeWith(`{}`, stored(t, outputs)).SQL("${a:v}", sqlparse.SQLite)
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestStoredTypesAreOrdinaryJSON(t *testing.T) {
	outputs := Values{"code": TextValue("123").Typed(), "plain": TextValue("123"), "whole": FloatValue("2"), "odd": TextValue("\x01123")}
	assert.Equal(t, outputs, stored(t, outputs))
	assert.JSONEq(t, `{"code": "123", "plain": "123", "whole": 2, "odd": "\u0001123"}`, toJSON(t, outputs))
	assert.Equal(t, `{"code":"123","odd":"\u0001123","plain":"123","whole":2}`, toJSON(t, outputs.Shown()))
}

func TestMissingOutputsAreNotRead(t *testing.T) {
	one := NumberValue("1")
	outputs := stored(
		t,
		Values{"big": Withheld("too large"), "pages": ListValue([]Value{one, Withheld("too large")}), "some": ListValue([]Value{one, Unset()})},
	)
	s := scopeWith(`{"p": "${a:big}"}`, outputs)
	for text, want := range map[Text]string{
		"${a:big}": "too large", "${a:big.x|default=0}": "too large", "${a:pages|json}": `item 2 of task "a"`, "${a:pages.1.x}": "too large",
		"${a:some}": `item 2 of task "a" has no output "some"`, "${a:some.1}": "did not set",
	} {
		_, err := s.Text(text)
		assert.ErrorContains(t, err, want, text)
	}
	_, err := s.Params()
	assert.ErrorContains(t, err, "too large")
	got, err := s.Text("${a:pages.0} ${a:some|default=x} ${a:some.1|default=y}")
	require.NoError(t, err)
	assert.Equal(t, `1 [1,"x"] y`, got)
	assert.JSONEq(t, `{"pages": [1, null], "some": [1, null]}`, toJSON(t, outputs.Shown()))
}

func TestAParameterIsNotSilentlyLeftOut(t *testing.T) {
	outputs := Values{"some": ListValue([]Value{Unset()})}
	_, err := scopeWith(`{"p": "${a:some}"}`, outputs).Params()
	assert.ErrorContains(t, err, "item 1")

	s := scopeWith(`{"p": "${a:other}"}`, outputs)
	_, err = s.Params()
	assert.NoError(t, err, "the pipeline's parameter may be meant for another task")
	s.in.OwnParams = []string{"p"}
	_, err = s.Params()
	assert.ErrorContains(t, err, `has no output "other"`)
}

func TestSnippetsKeepTheirValuesAsData(t *testing.T) {
	s := scopeWith(
		`{"recent": "day >= ${date}", "both": "${recent|raw} AND who = ${quote} -- ${quote|raw}", "alias": "${recent}", "by": {"who": "who = '${quote}'"},
		"table": "${region}.t", "day": "${date}", "query": "${a:query}", "say": "printf '[%s]' ${quote} ${given}", "q": "who=${quote}&n=${n}"}`,
		values(`{"query": "SELECT ${date}"}`),
	)
	for script, want := range map[SQLScript]string{
		"${recent|raw}":                        "day >= '2027-03-01'",
		"${both|raw}":                          "day >= '2027-03-01' AND who = 'it''s' -- ${quote|raw}",
		"${alias|raw}, ${by.who|raw}":          "day >= '2027-03-01', who = 'it''s'",
		"${table|raw}, ${day|raw}":             "eu.t, '2027-03-01'",
		"${a:absent|default=x = ${quote}|raw}": "x = 'it''s'",
		"${query|raw}; ${given|raw}":           "SELECT ${date}; ${region} $[yyyy]",
		"${recent}":                            "'day >= 2027-03-01'",
	} {
		got, err := s.SQL(script, sqlparse.Postgres)
		assert.NoError(t, err, script)
		assert.Equal(t, want, got)
	}

	address, err := s.URL("http://h/?${q|raw}")
	require.NoError(t, err)
	assert.Equal(t, "http://h/?who=it%27s&n=5", address)

	body, err := scopeWith(
		`{"note": "x\", \"admin\": \"1", "body": "{\"note\": \"<${note}>\", \"n\": ${n}, \"day\": ${date}}"}`,
		nil,
	).Value(TextValue("${body|raw}"))
	require.NoError(t, err)
	assert.JSONEq(t, `{"note": "<x\", \"admin\": \"1>", "n": 5, "day": "2027-03-01"}`, body.String())

	script, err := s.Shell("${say|raw}")
	require.NoError(t, err)
	printed, err := exec.Command("sh", "-c", script).Output()
	require.NoError(t, err)
	assert.Equal(t, "[it's][${region} $[yyyy]]", string(printed))
}

func TestASnippetsCommentEndsWithIt(t *testing.T) {
	s := scopeWith(`{"noted": "n = ${n} -- why", "outer": "a AND ${noted|raw}", "quoted": "x = '--'", "off": "--", "dashes": "a -- b"}`, nil)
	for script, want := range map[SQLScript]string{
		"${noted|raw} AND old":   "n = 5 -- why\n AND old",
		"(${outer|raw}) AND old": "(a AND n = 5 -- why\n) AND old",
		"${noted|raw}\nAND old":  "n = 5 -- why\nAND old",
		"${quoted|raw} AND old":  "x = '--' AND old",
		"${off|raw} AND old":     "-- AND old",
		"x = '${dashes|raw}'":    "x = 'a -- b'",
	} {
		got, err := s.SQL(script, sqlparse.Postgres)
		assert.NoError(t, err, script)
		assert.Equal(t, want, got)
	}
}

func TestAValueCannotLeaveItsPlaceInAPath(t *testing.T) {
	s := scopeWith(`{"up": ".."}`, nil)
	_, err := s.URL("http://h/orders/${up}/items")
	assert.ErrorContains(t, err, "would lead to another path")
	address, err := s.URL("http://h/a${up}b?from=/${up}")
	require.NoError(t, err)
	assert.Equal(t, "http://h/a..b?from=/..", address)
}

func TestASnippetKeepsItsValuesThroughCalls(t *testing.T) {
	call := func(from *Scope, params string) *Scope {
		given, err := from.CallParams(values(params))
		require.NoError(t, err)
		in := Inputs{Params: Values{"who": TextValue("the child's own")}, Launch: stored(t, given)}
		for name := range given {
			in.Params[name] = Value{}
		}
		return NewScope(in, nil, func(string) {})
	}
	parent := scopeWith(`{"who": "${quote}", "ids": [1, "x"]}`, Values{"code": TextValue("123").Typed()})
	child := call(parent, `{"recent": "day >= ${date}", "by": {"who": "who = '${who}' AND id IN (${ids})"}, "code": "code = ${a:code}",
		"quoted": "day >= ${date|sql}", "table": "${region|raw}.t", "q": "who=${who}", "say": "printf '[%s]' ${who}", "body": "{\"day\": ${date}}"}`)
	grandchild := call(child, `{"recent": "${recent}", "both": "${recent|raw} AND ${code|raw}"}`)
	for script, want := range map[SQLScript]string{
		"${recent|raw}; ${recent}":    "day >= '2027-03-01'; 'day >= 2027-03-01'",
		"${by.who|raw}":               "who = 'it''s' AND id IN (1, 'x')",
		"${quoted|raw}, ${table|raw}": "day >= '2027-03-01', eu.t",
	} {
		got, err := child.SQL(script, sqlparse.Postgres)
		assert.NoError(t, err, script)
		assert.Equal(t, want, got)
	}
	got, err := grandchild.SQL("${recent|raw}; ${both|raw}", sqlparse.Postgres)
	require.NoError(t, err)
	assert.Equal(t, "day >= '2027-03-01'; day >= '2027-03-01' AND code = '123'", got)

	address, err := child.URL("http://h/?${q|raw}")
	require.NoError(t, err)
	assert.Equal(t, "http://h/?who=it%27s", address)
	body, err := child.Value(TextValue("${body|raw}"))
	require.NoError(t, err)
	assert.JSONEq(t, `{"day": "2027-03-01"}`, body.String())
	script, err := child.Shell("${say|raw}")
	require.NoError(t, err)
	printed, err := exec.Command("sh", "-c", script).Output()
	require.NoError(t, err)
	assert.Equal(t, "[it's]", string(printed))
}

func TestAnItemMayBeASnippet(t *testing.T) {
	var fan Foreach
	require.NoError(t, json.Unmarshal([]byte(`{"max": 9, "values": {"rule": [{"test": "day >= ${date}"}]}}`), &fan))
	items, err := fan.Items(sampleScope())
	require.NoError(t, err)
	in := sampleInputs()
	in.Item, in.Snippets = stored(t, items[0]), stored(t, fan.Snippets())
	got, err := NewScope(in, nil, nil).SQL("${item:rule.test|raw}", sqlparse.SQLite)
	require.NoError(t, err)
	assert.Equal(t, "day >= '2027-03-01'", got)
}

func TestPastingIsBounded(t *testing.T) {
	params := Values{"p0": TextValue("")}
	for i := 1; i <= 40; i++ {
		params[fmt.Sprint("p", i)] = TextValue(fmt.Sprintf("${p%d|raw}${p%[1]d|raw}", i-1))
	}
	_, err := NewScope(Inputs{Params: params}, nil, nil).URL("${p40|raw}")
	assert.ErrorIs(t, err, errTooLarge)
}

func TestFourByteFloatKeepsItsExactValueThroughJSON(t *testing.T) {
	for digits, exact := range map[string]string{
		"0.1": "0.10000000149011612", "-1e-20": "-9.999999682655225e-21", "1.2345679e+08": "1.23456792e+08", "0.5": "0.5", "2": "2.0",
	} {
		data, err := json.Marshal(Float32Value(digits))
		require.NoError(t, err)
		var stored Value
		require.NoError(t, json.Unmarshal(data, &stored))
		require.Equal(t, digits, stored.String())
		require.Equal(t, exact, stored.sqlDigits(sqlparse.Postgres))

		var forOthers float64
		require.NoError(t, json.Unmarshal(data, &forOthers))
		written, err := strconv.ParseFloat(digits, 64)
		require.NoError(t, err)
		require.Equal(t, written, forOthers, "any other reader of the JSON sees the digits")
	}
}
