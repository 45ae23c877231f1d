package record

import (
	"math/big"
	"regexp"
	"strings"
)

// The parts that PostgreSQL keeps an interval in, each of which is counted in its own unit.
const (
	inMonths = iota
	inDays
	inMicroseconds
)

type intervalUnit struct {
	part int
	size int64
}

var intervalUnits = func() map[string]intervalUnit {
	units := map[string]intervalUnit{}
	for names, unit := range map[string]intervalUnit{
		"millennium millennia mil": {inMonths, 12_000}, "century centuries c": {inMonths, 1200}, "decade dec": {inMonths, 120},
		"year yr y": {inMonths, 12}, "month mon": {inMonths, 1}, "week w": {inDays, 7}, "day d": {inDays, 1},
		"hour hr h": {inMicroseconds, 3600e6}, "minute min m": {inMicroseconds, 60e6}, "second sec s": {inMicroseconds, 1e6},
		"millisecond msec": {inMicroseconds, 1e3}, "microsecond usec us": {inMicroseconds, 1},
	} {
		for name := range strings.FieldsSeq(names) {
			units[name], units[name+"s"] = unit, unit
		}
	}
	units["ms"] = units["msec"]
	return units
}()

// intervalTerm is a clock, years and months as in 1-6, or an amount with its unit, before a clock, or alone.
var intervalTerm = regexp.MustCompile(`(\d+):(\d+)(?::([\d.]+))?|(\d+)-(\d+)|([\d.]+)(?: *([a-z]+)|( +[-+]?\d+:))?`)

// fitsInterval reports whether an interval has nothing finer than a field, whose seconds have scale digits. PostgreSQL would cut it in silence.
// Each term must fit by itself.
func fitsInterval(text, finest string, scale int) bool {
	limit := intervalUnits[finest]
	for i := 0; finest == "second" && i < scale; i++ {
		limit.size /= 10
	}
	fits := func(amount, name string) bool {
		n, ok := new(big.Rat).SetString("0" + amount + "e0")
		unit, known := intervalUnits[name]
		if !ok || !known {
			return false
		}
		n.Mul(n, big.NewRat(unit.size, 1))
		if unit.part == inDays && limit.part == inMicroseconds {
			unit.part, n = inMicroseconds, n.Mul(n, big.NewRat(86_400e6, 1))
		}
		if unit.part == limit.part {
			n.Quo(n, big.NewRat(limit.size, 1))
		}
		return n.Sign() == 0 || unit.part <= limit.part && n.IsInt()
	}
	text = strings.ToLower(strings.TrimSpace(text))
	if strings.HasPrefix(text, "p") { // ISO 8601, where M is a month until T
		date, clock, _ := strings.Cut(text, "t")
		text = strings.ReplaceAll(date, "m", "mon") + " " + clock
	}
	for {
		term := intervalTerm.FindStringSubmatch(text)
		if term == nil {
			return true
		}
		var ok bool
		switch {
		case term[1] != "":
			ok = fits(term[1], "hour") && fits(term[2], "minute") && fits(term[3], "second")
		case term[4] != "":
			ok = fits(term[5], "month")
		case term[7] != "":
			ok = fits(term[6], term[7])
		case term[8] != "":
			ok = fits(term[6], "day")
		default:
			ok = fits(term[6], finest)
		}
		if !ok {
			return false
		}
		_, text, _ = strings.Cut(text, strings.TrimSuffix(term[0], term[8]))
	}
}
