package ranges

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/dates"
)

const day = 24 * 60 * 60

// box is the rows that lie in each of some ranges, which are on different columns. It is never changed once made.
type box []dates.Range

// on gives the range on one column.
func (b box) on(column string) dates.Range {
	for _, r := range b {
		if r.Column == column || column == "" {
			return r
		}
	}
	return dates.Range{}
}

// with gives the box with r in place of its range on that column.
func (b box) with(r dates.Range) box {
	if r.Whole() {
		return b
	}
	b = slices.Clone(b)
	if i := slices.IndexFunc(b, func(old dates.Range) bool { return old.Column == r.Column }); i >= 0 {
		b[i] = r
		return b
	}
	return append(b, r)
}

// within gives the rows that are also in r. If there are none, it gives false, and r stands for them.
func (b box) within(r dates.Range) (box, bool) {
	if r.Whole() {
		return b, true
	}
	shared, some := r.Intersect(b.on(r.Column))
	if !some {
		return b.with(r), false
	}
	return b.with(shared), true
}

// without gives the rows that are not in r, and false if there are none.
func (b box) without(r dates.Range) (box, bool) {
	left, some := b.on(r.Column).Subtract(r)
	return b.with(left), some
}

func (b box) overlaps(r dates.Range) bool { return b.on(r.Column).Overlaps(r) }

// join gives a box that holds the rows of either.
func (b box) join(other box) (both box) {
	for _, r := range b {
		both = both.with(r.Union(other.on(r.Column)))
	}
	return both
}

// narrowest picks the range that says most: a short one, else one with a last date.
// One that is shorter than least, in seconds, gives way to one of that length.
func (b box) narrowest(least dates.Point) (best dates.Range) {
	size := func(r dates.Range) (total dates.Point) {
		for _, s := range r.Spans {
			total += s.To - s.From
		}
		switch bounds := r.Bounds(); {
		case bounds.To == dates.Latest:
			return total + dates.Latest
		case total < least:
			return 2*least - total
		}
		return total
	}
	for _, r := range b {
		if best.Whole() || size(r) < size(best) {
			best = r
		}
	}
	return best
}

func bounded(r dates.Range) bool {
	return r.Bounds().From != dates.Earliest && r.Bounds().To != dates.Latest
}

// mapped moves the ends of each span, but for the open ones.
func mapped(r dates.Range, from, to func(dates.Point) dates.Point) dates.Range {
	spans := slices.Clone(r.Spans)
	for i, s := range spans {
		if s.From != dates.Earliest {
			spans[i].From = from(s.From)
		}
		if s.To != dates.Latest {
			spans[i].To = to(s.To)
		}
	}
	return dates.Of(r.Column, spans...)
}

func shifted(r dates.Range, seconds dates.Point) dates.Range {
	move := func(p dates.Point) dates.Point { return p + seconds }
	return mapped(r, move, move)
}

func midnight(p dates.Point) dates.Point { return p - (p%day+day)%day }

func wholeDays(r dates.Range) dates.Range {
	return mapped(r, midnight, func(p dates.Point) dates.Point { return midnight(p-1) + day })
}
