package catalog

import (
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
)

// SeenTables gives the tables of a connection that a project's runs have used, debug runs included, with the
// columns that they saw. A table goes by the name that a script on that connection would give it.
func (s *Service) SeenTables(tx txn.Tx, project string, static StaticPipeline, connection string) (map[string][]string, error) {
	in := pipeline.Inputs{Project: project, Params: static.Def.Params, Date: calendar.DateOf(tx.Now), Time: tx.Now}
	address, err := s.connectionAddress(tx, static, in, pipeline.ConnectionName(connection))
	if err != nil {
		return nil, api.Invalid("%v", err)
	}
	rows, err := tx.Rows.DatasetsUsedBy(project)
	if err != nil {
		return nil, fmt.Errorf("list the tables of project %s: %w", project, err)
	}
	tables, defaults := map[string][]string{}, lineage.PlaceOf(address).Defaults
	for _, row := range rows {
		if !isAt(row.Namespace, project, address) {
			continue
		}
		name := row.Name
		for _, part := range defaults {
			name = strings.TrimPrefix(name, part+".")
		}
		columns := tables[name]
		for _, column := range row.Columns {
			columns = append(columns, column.Name)
		}
		tables[name] = columns
	}
	return tables, nil
}

// isAt reports whether a namespace is that of the database at an address. A relative SQLite path is under the project's folder on some worker.
func isAt(namespace, project string, address *url.URL) bool {
	if file := pipeline.DatabaseOf(address); strings.HasPrefix(address.Scheme, "sqlite") && !filepath.IsAbs(file) {
		return strings.HasSuffix(namespace, path.Join("/projects", project, file))
	}
	return namespace == lineage.PlaceOf(address).Namespace
}
