package lineage

import "slices"

// WithoutWrites gives the edges of a job as if it did not write some datasets. It still reads all that it read.
func WithoutWrites(edges []Edge, datasets []Dataset) []Edge {
	if len(datasets) == 0 {
		return edges
	}
	var kept set[Edge]
	for _, e := range edges {
		if slices.Contains(datasets, e.To.Dataset) {
			e.To, e.Expression = Node{}, ""
			if e.Role != RoleTable && e.Role != RoleUnknown {
				e.Role = RoleRead
			}
		}
		if e.Reads() || e.Writes() {
			kept.add(e)
		}
	}
	return kept.items
}
