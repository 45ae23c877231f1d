package sqlparse

import (
	"slices"
	"strings"
)

// Report is a script's lineage as `tideway lineage sql` prints it. Its lists
// are sorted, without duplicates, and never null.
type Report struct {
	File    string   `json:"file"`
	Inputs  []string `json:"inputs"`
	Outputs []string `json:"outputs"`
	Files   Files    `json:"files"`
	// Columns holds [source column, target column] pairs.
	Columns [][2]string `json:"columns"`
	// Indirect holds [source column, target table, role] triples.
	Indirect [][3]string `json:"indirect"`
	Unparsed []Gap       `json:"unparsed"`
	Opaque   []Gap       `json:"opaque"`
}

// Files are those that a script reads and writes.
type Files struct {
	Inputs  []string `json:"inputs"`
	Outputs []string `json:"outputs"`
}

// Report summarizes the lineage of the script in a file.
func (l Lineage) Report(file string) Report {
	r := Report{
		File: file, Inputs: append([]string{}, l.Inputs...), Outputs: append([]string{}, l.Outputs...),
		Files:   Files{Inputs: append([]string{}, l.InputFiles...), Outputs: []string{}},
		Columns: [][2]string{}, Indirect: [][3]string{},
		Unparsed: append([]Gap{}, l.Unparsed...), Opaque: append([]Gap{}, l.Opaque...),
	}
	for _, w := range l.Writes {
		if w.Table == "" {
			r.Files.Outputs = append(r.Files.Outputs, w.File)
			continue
		}
		for _, c := range w.Columns {
			for _, source := range c.Sources {
				r.Columns = append(r.Columns, [2]string{source.String(), w.Table + "." + strings.ToLower(c.Name)})
			}
		}
		for _, i := range w.Indirect {
			r.Indirect = append(r.Indirect, [3]string{i.String(), w.Table, string(i.Role)})
		}
	}
	for _, altered := range l.Alterations {
		if len(altered.Attached) > 0 {
			r.Inputs, r.Outputs = append(r.Inputs, altered.Attached...), append(r.Outputs, altered.Table)
		}
	}
	for _, names := range []*[]string{&r.Inputs, &r.Outputs, &r.Files.Outputs} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	slices.SortFunc(r.Columns, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	slices.SortFunc(r.Indirect, func(a, b [3]string) int { return slices.Compare(a[:], b[:]) })
	r.Columns, r.Indirect = slices.Compact(r.Columns), slices.Compact(r.Indirect)
	return r
}
