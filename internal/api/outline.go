package api

import (
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Outline is what a form or a drawing needs to know of a version.
type Outline struct {
	Params    []Parameter     `json:"params" doc:"Those that a launch may set, inherited ones included."`
	Tasks     []OutlineTask   `json:"tasks"`
	Scheduled pipeline.Launch `json:"scheduled,omitzero" doc:"The options of its schedule that a backfill takes, unless it has its own."`
}

// Parameter is a declared parameter.
type Parameter struct {
	Name        string            `json:"name"`
	Default     string            `json:"default,omitempty" doc:"With its references unexpanded."`
	Defaults    map[string]string `json:"defaults,omitempty" doc:"By task, where they differ. The pipeline's own has an empty key."`
	Description string            `json:"description,omitempty"`
	Required    bool              `json:"required,omitempty"`
	pipeline.ParamType
	FixedBy string `json:"fixed_by,omitempty" doc:"A field that read it as the pipeline was loaded, so that a launch cannot change it."`
}

// OutlineTask is a task's place in its pipeline.
type OutlineTask struct {
	Name        string            `json:"name"`
	Type        string            `json:"type"`
	Needs       []string          `json:"needs,omitempty"`
	Inferred    []string          `json:"inferred,omitempty" doc:"Those of its needs that were worked out from its tables."`
	InferredFor map[string]string `json:"inferred_for,omitempty" doc:"For each inferred need, the table that is its reason."`
	OutputsOf   []string          `json:"outputs_of,omitempty" doc:"The tasks whose outputs it reads."`
	Connection  string            `json:"connection,omitempty"`
	File        string            `json:"file,omitempty" doc:"The project's file that holds its script."`
	Uses        []string          `json:"uses,omitempty" doc:"The uses of templates that it came from, the outermost first."`
	Breakpoint  bool              `json:"breakpoint,omitempty"`
	Approvers   []string          `json:"approvers,omitempty"`
}

// Objects names what a project defines or is granted.
type Objects struct {
	Connections  []string                     `json:"connections"`
	Environments []string                     `json:"environments"`
	AlertGroups  []string                     `json:"alert_groups"`
	Pools        []string                     `json:"pools"`
	Schedules    []string                     `json:"schedules"`
	Templates    map[string][]string          `json:"templates,omitempty" doc:"With the names of their arguments."`
	Repositories []string                     `json:"repositories"`
	Calendars    map[string]calendar.Calendar `json:"calendars,omitempty" doc:"With the days that their files list. Sunday is weekday 0."`
	Files        []string                     `json:"files" doc:"The project's files, less its pipelines."`
}

// DraftSchedule is a schedule as it would be written in a file.
type DraftSchedule struct {
	Schedule         string `query:"schedule" doc:"The name of one of the project's schedules, in place of its fields."`
	Cron             string `query:"cron" doc:"Several are joined by semicolons."`
	Timezone         string `query:"timezone"`
	Calendar         string `query:"calendar"`
	DayStart         string `query:"day_start"`
	From             string `query:"from"`
	Until            string `query:"until"`
	PipelineTimezone string `query:"pipeline_timezone" doc:"The zone of the pipeline that would use it."`
}

// Ticks are the next fire times of a schedule.
type Ticks struct {
	Items []calendar.Tick `json:"items"`
	Notes []string        `json:"notes,omitempty" doc:"Which days a cron means, where other schedulers would read it otherwise."`
}

// Review is what publishing a pipeline's file would meet.
type Review struct {
	Diagnostics pipeline.Diagnostics `json:"diagnostics"`
	Outline     *Outline             `json:"outline,omitempty" doc:"Of a pipeline that has no errors."`
	Breaks
}

// KnownTable is a table that a script may name.
type KnownTable struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns,omitempty"`
}

// ProjectFile is a text file of a project.
type ProjectFile struct {
	Source     string `json:"source"`
	Executable *bool  `json:"executable,omitempty" doc:"Whether a task may run it as a program. By default it stays as it is."`
	Revision   int64  `json:"revision" required:"false" readOnly:"true" doc:"The project's ETag, without the quotes."`
}

// SignInMethods says what a server offers besides passwords and links.
type SignInMethods struct {
	OIDC    bool   `json:"oidc"`
	Refusal string `json:"refusal,omitempty" doc:"Why a link or single sign-on has just failed in this browser."`
}
