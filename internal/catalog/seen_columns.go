package catalog

import (
	"net/url"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// SeenColumns gives the columns that runs last saw in a table, if the project's own tasks have used it.
// What other projects have seen is not told to whoever can name their database.
func SeenColumns(tx txn.Tx, project string, address *url.URL, table string) ([]string, error) {
	address, err := locateSQLite(tx, project, "", address)
	if err != nil {
		return nil, err
	}
	dataset := lineage.PlaceOf(address).Table(table)
	known := knownColumns{tx: tx, scope: models.Production}
	columns := known.of(dataset).Columns
	if len(columns) == 0 {
		return nil, known.err
	}
	for _, direction := range []lineage.Direction{lineage.Upstream, lineage.Downstream} {
		edges, err := tx.Rows.Lineage(models.Production).Edges(direction, []lineage.Dataset{dataset}, false)
		if err != nil {
			return nil, err
		}
		for _, edge := range edges {
			if edge.Job.Project == project {
				return derive.Each(columns, func(f lineage.Field) string { return f.Name }), nil
			}
		}
	}
	return nil, nil
}
