package record

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Finder looks up columns by name: as it is written, else in any case, else whatever stands between its words.
// So "Order ID" finds order_id, unless another column is nearer.
type Finder [3]map[string]int

// ambiguous stands for a spelling that several columns share.
const ambiguous = -1

// NewFinder indexes the names of some columns.
func NewFinder(names []string) Finder {
	var f Finder
	for level := range f {
		f[level] = make(map[string]int, len(names))
		for i, name := range names {
			key := spell(name, level)
			if _, taken := f[level][key]; taken {
				i = ambiguous
			}
			f[level][key] = i
		}
	}
	return f
}

// Find gives the position of the one column that a name means.
func (f Finder) Find(name string) (int, bool) {
	for level, names := range f {
		if key := spell(name, level); key != "" {
			if i, ok := names[key]; ok {
				return i, i != ambiguous
			}
		}
	}
	return 0, false
}

func spell(name string, level int) string {
	if level == 0 {
		return name
	}
	name = strings.ToLower(norm.NFC.String(name))
	if level == 1 {
		return name
	}
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '_' || r == '-' }), "")
}
