package lineage

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// symlink is another name of a dataset. Spark names a table by its path, and gives its own name only in one of these.
type symlink struct {
	Dataset
	Type string `json:"type"`
}

// databasePorts are the stores whose tables SQL's lineage names in lower case, each with its usual port.
var databasePorts = map[string]string{
	"postgres": "5432", "mysql": "3306", "trino": "8080", "clickhouse": "8123", "mssql": "1433", "oracle": "1521", "hive": "",
}

// folded spells a table or a path as SQL's lineage does, so that the two meet in one graph.
func folded(d Dataset) Dataset {
	scheme, host, hasHost := strings.Cut(d.Namespace, "://")
	scheme = usualScheme(scheme)
	port, isDatabase := databasePorts[scheme]
	switch {
	case !hasHost:
	case isDatabase:
		if at := (url.URL{Host: host}); port != "" && at.Port() == "" && !strings.ContainsAny(host, ",/;") {
			host = net.JoinHostPort(at.Hostname(), port)
		}
		d = Dataset{scheme + "://" + strings.ToLower(host), strings.ToLower(d.Name)}
	case slices.Contains(fileSchemes, scheme):
		d = Dataset{scheme + "://" + strings.TrimRight(host, "/"), cmp.Or(strings.Trim(d.Name, "/"), d.Name)}
	}
	return locate(d).dataset
}

// table gives the Hive table that a dataset's symlinks say it is, if any.
func (d eventDataset) table() (table Dataset, found bool) {
	for _, link := range d.Facets.Symlinks.Identifiers {
		scheme, _, _ := strings.Cut(link.Namespace, ":")
		name := strings.TrimPrefix(link.Name, "spark_catalog.")
		switch {
		case !strings.EqualFold(link.Type, "TABLE") || name == "" || overlong(link.Dataset):
		case scheme == "hive":
			return Dataset{link.Namespace, name}, true
		case strings.HasPrefix(link.Namespace, "arn:aws:glue:"):
			return Metastore("", "").Table(strings.ReplaceAll(strings.TrimPrefix(name, "table/"), "/", ".")), true
		case scheme == "file" || slices.Contains(fileSchemes, usualScheme(scheme)): // the warehouse of a metastore that has no address
			return Metastore("", "").Table(name), true
		}
	}
	return Dataset{}, false
}

// WithTables gives the event with Hive's tables under the names that Tideway's own tasks use.
// isNamed reports whether a task calls its metastore by a namespace. Any other address means the only one.
func (e Event) WithTables(isNamed func(namespace string) bool) Event {
	tables := map[Dataset]Dataset{}
	for _, d := range e.datasets() {
		if table, found := d.table(); found {
			tables[folded(d.Dataset)] = table
		}
	}
	rename := func(d Dataset) Dataset {
		if table, found := tables[folded(d)]; found {
			d = Dataset{table.Namespace, strings.TrimSuffix(table.Name+"/"+locate(d).partition, "/")}
		}
		if address, isHive := strings.CutPrefix(strings.ToLower(d.Namespace), "hive://"); isHive && !isNamed("hive://"+address) {
			if host, _, hasPort := strings.Cut(address, ":"); hasPort && isNamed("hive://"+host) {
				d.Namespace = "hive://" + host
			} else if hasPort {
				d.Namespace = Metastore("", "").Namespace
			}
		}
		return d
	}
	renameFields := func(fields []inputField) []inputField {
		return derive.Each(fields, func(f inputField) inputField {
			f.Dataset = rename(f.Dataset)
			return f
		})
	}
	renameWhole := func(d eventDataset) eventDataset {
		d.Dataset = rename(d.Dataset)
		columns := columnFacet{Fields: map[string]columnSources{}, Dataset: renameFields(d.Facets.Columns.Dataset)}
		for column, sources := range d.Facets.Columns.Fields {
			columns.Fields[column] = columnSources{renameFields(sources.Inputs)}
		}
		d.Facets.Columns = columns
		return d
	}
	e.Inputs, e.Outputs = derive.Each(e.Inputs, renameWhole), derive.Each(e.Outputs, renameWhole)
	if e.Dataset != nil {
		e.Dataset = new(renameWhole(*e.Dataset))
	}
	return e
}
