package lineage

import "slices"

// ColumnUsers finds the jobs that the values of a column reach, directly or through other columns.
func ColumnUsers(source Source, column Node) (map[Job]bool, error) {
	w := walker{source: source, direction: Downstream, columns: true}
	w.reach(column)
	users := map[Job]bool{}
	for len(w.frontier) > 0 {
		// A table whose very rows are suspect is left by all its edges, since count(*) uses no column.
		var whole []Dataset
		for _, n := range w.frontier {
			if n.Column == AnyColumn {
				whole = append(whole, n.Dataset)
			}
		}
		edges, err := w.step()
		if err != nil {
			return nil, err
		}
		more, err := source(Downstream, whole, false)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(more, Edge.Compare)
		for _, e := range more {
			w.reach(e.To)
		}
		for _, e := range slices.Concat(edges, more) {
			users[e.Job] = true
		}
	}
	return users, nil
}
