package dates

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The model's tables have a row for each pair of points from 0 to last, and the spans lie between those.
const last = 9

type row struct{ a, b Point }

func randomSpans(random *rand.Rand) (spans []Span) {
	end := func(open Point) Point {
		if random.IntN(5) == 0 {
			return open
		}
		return Point(1 + random.IntN(last))
	}
	for range random.IntN(4) {
		spans = append(spans, Span{end(Earliest), end(Latest)})
	}
	return spans
}

func inSpans(spans []Span, p Point) bool {
	return slices.ContainsFunc(spans, func(s Span) bool { return s.From <= p && p < s.To })
}

func holds(r Range, at row) bool {
	if r.Column == "b" {
		return inSpans(r.Spans, at.b)
	}
	return r.Whole() || inSpans(r.Spans, at.a)
}

func TestRangesAgainstAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		columns := [][2]string{{"a", "a"}, {"A", "a"}, {"a", ""}, {"", "a"}, {"a", "b"}}[random.IntN(5)]
		spans := randomSpans(random)
		x, y := Of(columns[0], spans...), Of(columns[1], randomSpans(random)...)
		for i, s := range x.Spans {
			require.True(t, s.From < s.To && (i == 0 || x.Spans[i-1].To < s.From), "%v", x)
		}
		// On different columns, an answer need only hold the true rows.
		exact := y.Column != "b" || x.Whole()
		both, shared := x.Intersect(y)
		rest, left := x.Subtract(y)
		var anyShared, anyLeft bool
		for i := range (last + 1) * (last + 1) {
			at := row{Point(i / (last + 1)), Point(i % (last + 1))}
			inX, inY := holds(x, at), holds(y, at)
			anyShared, anyLeft = anyShared || inX && inY, anyLeft || inX && !inY
			for name, pair := range map[string][2]bool{
				"Of":        {x.Whole() || inSpans(spans, at.a), inX},
				"Union":     {inX || inY, holds(x.Union(y), at)},
				"Intersect": {inX && inY, shared && holds(both, at)},
				"Subtract":  {inX && !inY, left && holds(rest, at)},
				"Bounds":    {inX, inX && x.Bounds().Overlaps(Span{at.a, at.a + 1})},
			} {
				if pair[0] != pair[1] && (exact || pair[0]) {
					t.Fatalf("%s of %#v and %#v is wrong at %v", name, x, y, at)
				}
			}
		}
		require.Equal(
			t,
			[4]bool{anyShared, anyShared, anyLeft, !anyLeft},
			[4]bool{x.Overlaps(y), shared, left, y.Covers(x)},
			"%#v and %#v",
			x,
			y,
		)
	}
}

func TestDaysAndTheirText(t *testing.T) {
	tokyo := time.Date(2027, 3, 1, 2, 0, 0, 0, time.FixedZone("", 9*3600))
	require.Equal(t, "2027-03-01", At(tokyo).Date())
	require.Equal(t, Days("2027-03-01", "2027-03-01"), Day(tokyo))
	for want, r := range map[string]Range{
		"all rows":                                 Of("day", Days("", "")),
		"day 2027-03-01 to 2027-03-07":             Of("Day", Days("2027-03-04", "2027-03-07"), Days("2027-03-01", "2027-03-03")),
		"up to 1969-12-31, from 2027-03-01":        Of("", Days("2027-03-01", ""), Days("", "1969-12-31")),
		"ts 2027-03-01":                            Of("ts", Span{At(tokyo), At(tokyo) + 60}, Span{At(tokyo) + 120, At(tokyo) + 180}),
		"day 2027-02-28, 2027-03-02 to 9999-12-31": Of("day", Days("2027-02-28", "2027-02-28"), Days("2027-03-02", "9999-12-31")),
	} {
		require.Equal(t, want, r.String())
	}
}
