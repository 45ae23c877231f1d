package tasks

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// endpoint is one end of a data mover's job, as its configuration tells.
type endpoint struct {
	jdbc, user string
	// address, if set, is the connection from which jdbc was made.
	address         *url.URL
	tables, queries []string
	// uri is set for files and topics.
	uri string
	// where picks the rows of its tables, and kind is how they are written, if the configuration tells.
	where string
	kind  lineage.Kind
}

// addEndpoint adds an end to the job's evidence.
func (j *job) addEndpoint(e endpoint, writes bool) {
	access := lineage.Read
	if writes {
		access = lineage.Written
	}
	address := cmp.Or(e.address, fromJDBC(e.jdbc, e.user))
	if address == nil || address.Scheme == "" {
		if e.uri != "" {
			j.evidence.State(lineage.DatasetAt(e.uri), access, "", "", sqlparse.ANSI)
		}
		return
	}
	place := lineage.PlaceOf(address)
	// No server is asked, so a bare name is taken to be in the first schema of the search path.
	path := cmp.Or(address.Query().Get("search_path"), address.Query().Get("currentSchema"))
	if schema, _, _ := strings.Cut(path, ","); strings.HasPrefix(address.Scheme, "postgres") && schema != "" {
		place.Defaults[1] = strings.ToLower(strings.Trim(schema, `" `))
	}
	dialect, known := pipeline.DialectOf(address.Scheme)
	for _, table := range e.tables {
		if table != "" {
			j.evidence.State(activities.TableAt(place, table), access, e.kind, e.where, dialect)
		}
	}
	for _, query := range e.queries {
		if known && query != "" {
			j.addSQLLineage(query, dialect, place)
		}
	}
}

// metastore is where the tables of the task's Hive and Spark are.
func (r *renderer) metastore() lineage.Place {
	return lineage.Metastore(r.keep(r.Variable("HIVE_METASTORE")), "")
}

// addSQLLineage adds a script to the job's evidence.
func (j *job) addSQLLineage(script string, dialect sqlparse.Dialect, place lineage.Place) {
	j.evidence.Scripts = append(j.evidence.Scripts, lineage.Script{SQL: script, Dialect: dialect, Place: place})
}
