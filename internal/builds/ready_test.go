package builds

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/lineage"
)

func march(day int) string { return fmt.Sprintf("2027-03-%02d", day) }

func marchDays(first, last int) dates.Range {
	return dates.Of("day", dates.Days(march(first), march(last)))
}

func TestWhichTicksAReaderLacks(t *testing.T) {
	table := lineage.Dataset{Name: "t"}
	ownDay := func(day int) lineage.Output { return lineage.Output{Range: marchDays(day, day), Kind: lineage.Replace} }
	behind := func(day int) lineage.Output { return ownDay(day - 1) }
	trailing := func(day int) lineage.Output {
		return lineage.Output{Range: marchDays(day-2, day), Kind: lineage.Replace}
	}
	snapshot := func(int) lineage.Output { return lineage.Output{Kind: lineage.Replace} }
	upsert := func(int) lineage.Output { return lineage.Output{Kind: lineage.Patch} }
	// The reader's date is the 14th. progress has a letter for each of the producer's ticks from the 11th.
	for name, c := range map[string]struct {
		writes   func(day int) lineage.Output
		reads    dates.Range
		undated  bool
		progress string
		want     []int
	}{
		"its own date":                        {writes: ownDay, reads: marchDays(14, 14), progress: "mmmm", want: []int{14}},
		"a window":                            {writes: ownDay, reads: marchDays(12, 14), progress: "mfsb", want: []int{12}},
		"its own date, though a day behind":   {writes: behind, reads: marchDays(12, 12), progress: "mmmu", want: []int{13, 14}},
		"a gap that a later tick has filled":  {writes: trailing, reads: marchDays(12, 14), progress: "bbmb"},
		"a gap that one has filled in part":   {writes: trailing, reads: marchDays(11, 14), progress: "bbmb", want: []int{13}},
		"a snapshot that has moved on":        {writes: snapshot, progress: "mfmmb"},
		"a snapshot that is being replaced":   {writes: snapshot, progress: "bubb", want: []int{12}},
		"a day that was never upserted":       {writes: upsert, progress: "bmbb", want: []int{12}},
		"a load by watermark that missed one": {writes: upsert, undated: true, progress: "bmbb"},
	} {
		var ticks []Tick
		for i, letter := range c.progress {
			out, in := c.writes(11+i), lineage.Input{Range: marchDays(11+i, 11+i)}
			out.Dataset = table
			if c.undated {
				in.Range = dates.Range{}
			}
			b := &Build{Date: march(11 + i), Ranges: lineage.Ranges{Inputs: []lineage.Input{in}, Outputs: []lineage.Output{out}}}
			progress := map[rune]Progress{'m': Missed, 'f': Failed, 'u': Underway, 's': Skipped, 'b': Built}[letter]
			ticks = append(ticks, Tick{Build: b, Progress: progress})
		}
		var want, got []string
		for _, day := range c.want {
			want = append(want, march(day))
		}
		for _, tick := range Lacking(&Build{Date: march(14)}, lineage.Input{Dataset: table, Range: c.reads}, ticks) {
			got = append(got, tick.Date)
		}
		assert.Equal(t, want, got, name)
	}
}
