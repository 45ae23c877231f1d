package lineage

import (
	"cmp"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Event is an OpenLineage event, with the facets that Tideway reads and writes.
type Event struct {
	Type      string         `json:"eventType,omitempty"`
	Time      string         `json:"eventTime"`
	Producer  string         `json:"producer"`
	SchemaURL string         `json:"schemaURL"`
	Run       *eventRun      `json:"run,omitempty"`
	Job       *eventJob      `json:"job,omitempty"`
	Inputs    []eventDataset `json:"inputs,omitempty"`
	Outputs   []eventDataset `json:"outputs,omitempty"`
	Dataset   *eventDataset  `json:"dataset,omitempty"`
}

type facet struct {
	Producer  string `json:"_producer"`
	SchemaURL string `json:"_schemaURL"`
}

const producer = "https://github.com/tideway-dev/tideway"

var version = sync.OnceValue(func() string {
	build, _ := debug.ReadBuildInfo()
	return cmp.Or(cmp.Or(build, &debug.BuildInfo{}).Main.Version, "(devel)")
})

func facetOf(version, name string) facet {
	return facet{producer, "https://openlineage.io/spec/facets/" + version + "/" + name + ".json#/$defs/" + name}
}

type eventRun struct {
	ID     string `json:"runId"`
	Facets struct {
		Nominal struct {
			facet
			Start string `json:"nominalStartTime"`
		} `json:"nominalTime,omitzero"`
		Parent struct {
			facet
			parentRun
			Root parentRun `json:"root,omitzero"`
		} `json:"parent,omitzero"`
		Engine struct {
			facet
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"processing_engine,omitzero"`
		Error struct {
			facet
			Message  string `json:"message"`
			Language string `json:"programmingLanguage"`
		} `json:"errorMessage,omitzero"`
		Extraction struct {
			facet
			Total  int               `json:"totalTasks"`
			Failed int               `json:"failedTasks"`
			Errors []extractionError `json:"errors"`
		} `json:"extractionError,omitzero"`
	} `json:"facets,omitzero"`
}

type parentRun struct {
	Run *eventRun `json:"run"`
	Job *eventJob `json:"job"`
}

type extractionError struct {
	Message string `json:"errorMessage"`
}

type eventJob struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Facets    struct {
		SQL struct {
			facet
			Query string `json:"query"`
		} `json:"sql,omitzero"`
	} `json:"facets,omitzero"`
}

type eventDataset struct {
	Dataset
	Facets struct {
		Schema struct {
			facet
			Fields []Field `json:"fields"`
		} `json:"schema,omitzero"`
		Columns   columnFacet `json:"columnLineage,omitzero"`
		Lifecycle struct {
			facet
			Change string `json:"lifecycleStateChange"`
		} `json:"lifecycleStateChange,omitzero"`
		Symlinks struct {
			facet
			Identifiers []symlink `json:"identifiers"`
		} `json:"symlinks,omitzero"`
		// Some tools put among a dataset's own facets what belongs among those of an input.
		Assertions assertionFacet `json:"dataQualityAssertions,omitzero"`
	} `json:"facets,omitzero"`
	InputFacets struct {
		Assertions assertionFacet `json:"dataQualityAssertions,omitzero"`
	} `json:"inputFacets,omitzero"`
	OutputFacets struct {
		Statistics struct {
			facet
			Rows *int64 `json:"rowCount"`
		} `json:"outputStatistics,omitzero"`
	} `json:"outputFacets,omitzero"`
}

type columnFacet struct {
	facet
	Fields  map[string]columnSources `json:"fields"`
	Dataset []inputField             `json:"dataset,omitempty"`
}

type columnSources struct {
	Inputs []inputField `json:"inputFields"`
}

type inputField struct {
	Dataset
	Field           string           `json:"field"`
	Transformations []transformation `json:"transformations,omitempty"`
}

type transformation struct {
	Type        string `json:"type"`
	Subtype     string `json:"subtype,omitempty"`
	Description string `json:"description,omitempty"`
}

type assertionFacet struct {
	facet
	Assertions []assertion `json:"assertions"`
}

type assertion struct {
	Rule        string `json:"assertion"`
	Success     bool   `json:"success"`
	Column      string `json:"column,omitempty"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	Actual      string `json:"actual,omitempty"`
}

var subtypes = map[Role]string{
	RoleCopy: "IDENTITY", RoleValue: "TRANSFORMATION", "filter": "FILTER", "join": "JOIN", "group": "GROUP_BY", "sort": "SORT",
}

// Attempt is what an exported event says besides a record.
type Attempt struct {
	// ID and RunID are UUIDs.
	ID, RunID               string
	Nominal, Started, Ended time.Time
	SQL                     []string
	// Error is set if it failed.
	Error string
}

// Export gives the events of an attempt: its start and its end. A failed one has no outputs.
func Export(r Record, a Attempt) []Event {
	run, job := &eventRun{ID: a.ID}, &eventJob{Namespace: r.Job.Project, Name: r.Job.Pipeline + "." + r.Job.Task}
	facets := &run.Facets
	facets.Nominal.facet, facets.Nominal.Start = facetOf("1-0-1", "NominalTimeRunFacet"), a.Nominal.Format(time.RFC3339)
	facets.Parent.facet = facetOf("1-2-0", "ParentRunFacet")
	facets.Parent.Run, facets.Parent.Job = &eventRun{ID: a.RunID}, &eventJob{Namespace: r.Job.Project, Name: r.Job.Pipeline}
	// DataHub refuses an event that names no engine, unless it knows the producer.
	facets.Engine.facet, facets.Engine.Name, facets.Engine.Version = facetOf("1-1-1", "ProcessingEngineRunFacet"), "Tideway", version()
	if len(a.SQL) > 0 {
		job.Facets.SQL.facet, job.Facets.SQL.Query = facetOf("1-1-0", "SQLJobFacet"), strings.Join(a.SQL, "\n;\n")
	}
	start := Event{
		Type: "START", Time: a.Started.Format(time.RFC3339Nano), Run: new(*run), Job: job,
		Producer: producer, SchemaURL: "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
	}
	end := start
	end.Type, end.Time, end.Run = "COMPLETE", a.Ended.Format(time.RFC3339Nano), run
	if a.Error != "" {
		end.Type = "FAIL"
		facets.Error.facet, facets.Error.Message, facets.Error.Language = facetOf("1-0-1", "ErrorMessageRunFacet"), a.Error, "SQL"
	}
	if gaps := &facets.Extraction; len(r.Gaps) > 0 {
		gaps.facet, gaps.Total, gaps.Failed = facetOf("1-1-2", "ExtractionErrorRunFacet"), len(r.Gaps), len(r.Gaps)
		gaps.Errors = derive.Each(r.Gaps, func(gap string) extractionError { return extractionError{gap} })
	}
	columns := columnFacets(r.Edges)
	for _, use := range r.Uses {
		d := eventDataset{Dataset: use.Dataset}
		if len(use.Columns) > 0 {
			d.Facets.Schema.facet, d.Facets.Schema.Fields = facetOf("1-2-0", "SchemaDatasetFacet"), use.Columns
		}
		if use.Access == Read {
			d.InputFacets.Assertions = assertionsOf(r.Checks, use.Dataset)
			end.Inputs = append(end.Inputs, d)
		} else if a.Error == "" {
			d.Facets.Columns = columns[use.Dataset]
			if use.Rows != nil {
				d.OutputFacets.Statistics.facet, d.OutputFacets.Statistics.Rows = facetOf("1-0-2", "OutputStatisticsOutputDatasetFacet"), use.Rows
			}
			end.Outputs = append(end.Outputs, d)
		}
	}
	return []Event{start, end}
}

func columnFacets(edges []Edge) map[Dataset]columnFacet {
	facets := map[Dataset]columnFacet{}
	for _, e := range edges {
		if subtypes[e.Role] == "" || !e.Reads() || e.From.Column == AnyColumn || e.To.Column == AnyColumn {
			continue
		}
		f := facets[e.To.Dataset]
		if f.Fields == nil {
			f = columnFacet{facet: facetOf("1-2-0", "ColumnLineageDatasetFacet"), Fields: map[string]columnSources{}}
		}
		input := inputField{e.From.Dataset, e.From.Column, []transformation{{"DIRECT", subtypes[e.Role], e.Expression}}}
		if e.To.Column == "" {
			input.Transformations[0].Type = "INDIRECT"
			f.Dataset = append(f.Dataset, input)
		} else {
			f.Fields[e.To.Column] = columnSources{append(f.Fields[e.To.Column].Inputs, input)}
		}
		facets[e.To.Dataset] = f
	}
	return facets
}

func assertionsOf(checks []Check, d Dataset) (f assertionFacet) {
	for _, c := range checks {
		if c.Dataset == d {
			f.facet = facetOf("1-1-0", "DataQualityAssertionsDatasetFacet")
			f.Assertions = append(
				f.Assertions,
				assertion{cmp.Or(c.Rule, c.Name), c.Passed, strings.Join(c.Columns, ","), c.Name, c.Summary, c.Measured},
			)
		}
	}
	return f
}
