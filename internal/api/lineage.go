package api

import (
	"time"

	"github.com/tideway-dev/tideway/internal/lineage"
)

// DatasetQuery names a dataset or one of its columns.
type DatasetQuery struct {
	Dataset string `query:"dataset" required:"true" doc:"A table's name or the end of it, or an address. A column may follow, after a dot."`
	Column  string `query:"column"`
	Debug   bool   `query:"debug" doc:"Ask the graph of debug runs."`
}

// GraphQuery selects a part of the lineage graph.
type GraphQuery struct {
	DatasetQuery
	Depth int    `query:"depth" minimum:"0" doc:"How many levels; all by default."`
	AsOf  string `query:"as_of" doc:"Read the graph as it was at this instant, or at the end of this date in UTC."`
}

// DatasetUse is one attempt's use of a dataset.
type DatasetUse struct {
	lineage.Use
	Job     lineage.Job `json:"job"`
	Run     string      `json:"run"`
	Item    int         `json:"item,omitempty"`
	Attempt int         `json:"attempt,omitempty"`
	Date    string      `json:"date" format:"date"`
	At      time.Time   `json:"at"`
}

// Quality is what one job last found in a dataset.
type Quality struct {
	Job     lineage.Job     `json:"job"`
	Run     string          `json:"run"`
	Date    string          `json:"date" format:"date"`
	At      time.Time       `json:"at"`
	Results []lineage.Check `json:"results"`
}

// DatasetState is how fresh and how sound a dataset is.
type DatasetState struct {
	lineage.Dataset
	Owner     string                 `json:"owner,omitempty" doc:"The project that first wrote it."`
	Columns   []lineage.Field        `json:"columns,omitempty"`
	LastWrite *DatasetUse            `json:"last_write"`
	Quality   []Quality              `json:"quality,omitempty"`
	Dates     []DateState            `json:"dates,omitempty" doc:"The recent dates, and older ones that are wrong, newest first. Left out of lists."`
	Changes   []lineage.SchemaChange `json:"changes,omitempty" doc:"The latest. Left out of lists."`
	Uses      []DatasetUse           `json:"uses,omitempty" doc:"The latest. Left out of lists."`
}

// DateState is how a dataset stands for one run date.
type DateState struct {
	Date   string      `json:"date" format:"date"`
	State  DataState   `json:"state" enum:"ready,missing,building,rejected,stale"`
	Run    string      `json:"run,omitempty" doc:"The run that wrote it, or that has not."`
	Lacks  lineage.Job `json:"lacks,omitzero" doc:"Where it is missing, the task that has not passed."`
	Detail string      `json:"detail,omitempty"`
}

// DataState is a state of a dataset for a date.
type DataState string

// The states of data.
const (
	DataReady    DataState = "ready"
	DataMissing  DataState = "missing"
	DataBuilding DataState = "building"
	DataRejected DataState = "rejected"
	DataStale    DataState = "stale"
)

// GridQuery selects datasets that are written, and some dates.
type GridQuery struct {
	Search  string `query:"search" doc:"Text in the name."`
	Project string `query:"project" doc:"Their owner."`
	Last    string `query:"last" doc:"By default the date of the latest run."`
	Days    int    `query:"days" default:"30" minimum:"1" maximum:"366"`
	Trouble bool   `query:"trouble" doc:"Only those that are missing, rejected or stale on one of the dates."`
	Paging
}

// Grid is how some datasets stand on some dates.
type Grid struct {
	Dates []string  `json:"dates" doc:"Oldest first."`
	Items []GridRow `json:"items"`
	Next  string    `json:"next,omitempty" doc:"The cursor of the next page, if there may be one."`
}

// GridRow is one dataset's part of a grid.
type GridRow struct {
	lineage.Dataset
	Owner  string      `json:"owner,omitempty"`
	States []DataState `json:"states" doc:"One for each date. It is empty where nothing was due or written."`
}

// WrongData is a dataset that holds wrong rows.
type WrongData struct {
	lineage.Dataset
	Rejected bool     `json:"rejected,omitempty" doc:"They failed a check. Otherwise they are stale."`
	Dates    []string `json:"dates" doc:"The dates of the runs that wrote them."`
	Cause    string   `json:"cause" doc:"That of the first date."`
	Mend     string   `json:"mend,omitempty" doc:"What would put them right."`
}

// Acceptance says that what a dataset holds for some dates will do. It is in the query, so that the audit trail shows it.
type Acceptance struct {
	Dataset string `query:"dataset" required:"true"`
	Dates
	Mended bool `query:"mended" doc:"The rows were changed by hand, so whatever read them before is stale."`
}

// Accepted lists the dates on which there was anything to accept.
type Accepted struct {
	lineage.Dataset
	Dates []string `json:"dates"`
}

// Ingest hands over statements from the log of another system.
type Ingest struct {
	Address    string              `json:"address" minLength:"1" maxLength:"500" doc:"Where they ran, such as postgres://db:5432/dw."`
	Dialect    string              `json:"dialect,omitempty" doc:"Default: that of the address."`
	Statements []lineage.Statement `json:"statements" maxItems:"1000"`
}

// Ingested says what came of statements or events.
type Ingested struct {
	Recorded int      `json:"recorded"`
	Unknown  []string `json:"unknown,omitempty" doc:"What could not be read."`
	Withheld []string `json:"withheld,omitempty" doc:"What was left as it is, since it is a project's that you do not operate."`
}

// Breaks is what a change of a project would break downstream.
type Breaks struct {
	Breaks  []lineage.Break `json:"breaks,omitempty"`
	Unknown []lineage.Gap   `json:"lineage_unknown,omitempty" doc:"If there are any, there may be more breaks."`
}

// Dependencies lists the readers that nothing orders after their writers.
type Dependencies struct {
	Missing []lineage.Missing `json:"missing"`
	Unknown []lineage.Gap     `json:"unknown,omitempty" doc:"If there are any, more may be missing."`
}
