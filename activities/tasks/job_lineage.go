package tasks

import (
	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// endpoint is one end of a data mover's job, as its configuration tells.
type endpoint struct {
	jdbc, user      string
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
	address := fromJDBC(e.jdbc, e.user)
	if address == nil {
		if e.uri != "" {
			j.evidence.State(lineage.DatasetAt(e.uri), access, "", "", sqlparse.ANSI)
		}
		return
	}
	place := lineage.PlaceOf(address)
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
