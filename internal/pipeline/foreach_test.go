package pipeline

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestForeach(t *testing.T) {
	items := func(foreach string) (string, error) {
		p := mustLoad(t, "params: {n: 5}\ntasks: [{name: up, noop: {}}, {name: t, needs: up, shell: x, foreach: "+foreach+"}]").Pipelines[0]
		found, err := p.Task("t").Foreach.Items(NewScope(sampleInputs(), sampleRun, nil))
		return toJSON(t, found), err
	}
	for foreach, want := range map[string]string{
		`{values: {z: [eu, 08], day: "${up:days}"}}`:                             `[{"day":"sat","z":"eu"},{"day":"sun","z":"eu"},{"day":"sat","z":"08"},{"day":"sun","z":"08"}]`,
		`{values: {i: {from: 1, to: "${n}"}}, exclude: "${item:i} > 2", max: 2}`: `[{"i":1},{"i":2}]`,
		`{values: {i: {from: 1, to: 0}, j: [a]}}`:                                `[]`,
		`{values: {i: "${up:csv|split=,}"}}`:                                     `[{"i":"a"},{"i":"b"}]`,
		`{values: {i: only, j: ["${up:code}"]}}`:                                 `[{"i":"only","j":"${date}"}]`,
	} {
		got, err := items(foreach)
		assert.NoError(t, err, foreach)
		assert.Equal(t, want, got, foreach)
	}
	for foreach, want := range map[string]string{
		`{values: {i: {from: 1, to: "${n}"}}, max: 4}`:                  "5 items, more than its max of 4",
		`{values: {i: {from: 1, to: "${n}"}, j: {from: 1, to: 99999}}}`: "100,000 items",
		`{values: {i: "${up:csv}"}}`:                                    "not a list",
		`{values: {i: {from: 1, to: "${up:csv}"}}}`:                     "whole numbers",
		`{values: {i: "${up:days}"}, exclude: "${item:i} * 2 > 1"}`:     "foreach exclude",
	} {
		_, err := items(foreach)
		assert.ErrorContains(t, err, want, foreach)
	}
}
