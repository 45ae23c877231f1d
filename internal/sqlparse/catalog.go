package sqlparse

import "strings"

// Catalog returns a table's columns in order, partition columns last. The
// table is named as in Lineage. It is asked at most once for each name.
type Catalog func(table string) (columns []string, ok bool)

// CatalogOf returns a Catalog of fixed tables. Case does not matter, and a
// name that is qualified more or less fully than its entry still finds it,
// unless several entries would do.
func CatalogOf(tables map[string][]string) Catalog {
	exact := make(map[string][]string, len(tables))
	endings := map[string][]string{} // the end of a name, to the names that end so
	for name, columns := range tables {
		name = strings.ToLower(name)
		exact[name] = columns
		for _, ending, ok := strings.Cut(name, "."); ok; _, ending, ok = strings.Cut(ending, ".") {
			endings[ending] = append(endings[ending], name)
		}
	}
	return func(table string) ([]string, bool) {
		if _, ok := exact[table]; !ok && len(endings[table]) == 1 {
			return exact[endings[table][0]], true
		}
		for name, more := table, true; more; _, name, more = strings.Cut(name, ".") {
			if columns, ok := exact[name]; ok {
				return columns, true
			}
		}
		return nil, false
	}
}
