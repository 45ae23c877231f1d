package api

import (
	"time"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// MissedTicks are consecutive ticks of a schedule that started no run.
type MissedTicks struct {
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Count  int       `json:"count"`
	Reason string    `json:"reason"`
}

// BackfillRequest asks for runs over a range, or a list, of dates.
type BackfillRequest struct {
	pipeline.Launch
	First         calendar.Date   `json:"first,omitzero"`
	Last          calendar.Date   `json:"last,omitzero"`
	Dates         []calendar.Date `json:"dates,omitempty"`
	Parallel      int             `json:"parallel,omitempty" minimum:"0" maximum:"1000" doc:"Runs at a time; 1 by default."`
	NewestFirst   bool            `json:"newest_first,omitempty"`
	Downstream    bool            `json:"downstream,omitempty" doc:"Also run, for the same dates and in order, the pipelines that read or wait for this one."`
	SkipSucceeded bool            `json:"skip_succeeded,omitempty" doc:"Leave out the ticks whose latest run succeeded."`
}

// BackfillPlan is what a backfill would run.
type BackfillPlan struct {
	Count      int                  `json:"count"`
	Skipped    int                  `json:"skipped" doc:"Ticks left out because they already succeeded."`
	Ticks      []calendar.Tick      `json:"ticks"`
	Downstream []BackfilledPipeline `json:"downstream,omitempty" doc:"The further pipelines, in order. Count includes their runs."`
	Warnings   []string             `json:"warnings,omitempty"`
}

// BackfilledPipeline is what a backfill would run of a pipeline downstream of its own.
type BackfilledPipeline struct {
	Project  string          `json:"project"`
	Pipeline string          `json:"pipeline"`
	Ticks    []calendar.Tick `json:"ticks"`
}

// Backfill is the progress of a backfill.
type Backfill struct {
	ID         string                 `json:"id"`
	Project    string                 `json:"project"`
	Pipeline   string                 `json:"pipeline"`
	State      pipeline.State         `json:"state"`
	Downstream []string               `json:"downstream,omitempty" doc:"The further pipelines that it runs, as PROJECT/PIPELINE."`
	First      string                 `json:"first,omitempty" format:"date" doc:"The earliest date that it runs."`
	Last       string                 `json:"last,omitempty" format:"date" doc:"The latest."`
	Parallel   int                    `json:"parallel"`
	Total      int                    `json:"total"`
	Runs       map[pipeline.State]int `json:"runs" doc:"The runs started so far, counted by state."`
	Error      string                 `json:"error,omitempty"`
	Warnings   []string               `json:"warnings,omitempty" doc:"Only in the answer that starts it."`
	StartedBy  string                 `json:"started_by"`
	CreatedAt  time.Time              `json:"created_at"`
	EndedAt    *time.Time             `json:"ended_at"`
}

// BusinessDate is where a named date stands.
type BusinessDate struct {
	Name     string     `json:"name"`
	Date     string     `json:"date" format:"date"`
	Calendar string     `json:"calendar,omitempty"`
	MovedBy  string     `json:"moved_by,omitempty"`
	MovedAt  *time.Time `json:"moved_at,omitempty"`
}

// SetDate moves a business date.
type SetDate struct {
	Date calendar.Date `json:"date"`
}

// Pool is a limit on tasks across runs, with who holds it and who is next.
type Pool struct {
	Name    string     `json:"name"`
	Size    int        `json:"size"`
	Holders []PoolTask `json:"holders"`
	Waiting []PoolTask `json:"waiting"`
}

// PoolTask is a task that holds, or waits for, a slot.
type PoolTask struct {
	Run   string    `json:"run"`
	Task  string    `json:"task"`
	Item  int       `json:"item,omitempty"`
	Since time.Time `json:"since" doc:"When it asked."`
}

// Resize changes a pool's size.
type Resize struct {
	Size int `json:"size" minimum:"0"`
}

// Alert is a message for one channel, and how its delivery went.
type Alert struct {
	ID      int64          `json:"id"`
	Group   string         `json:"group,omitempty"`
	Channel string         `json:"channel" doc:"Its kind, such as email or slack."`
	State   pipeline.State `json:"state"`
	Tries   int            `json:"tries"`
	Error   string         `json:"error,omitempty"`
	Message alert.Message  `json:"message"`
}

// AlertFilter selects alerts.
type AlertFilter struct {
	Project string `query:"project"`
	Run     string `query:"run"`
	State   string `query:"state" enum:"pending,running,succeeded,failed"`
	Paging
}

// ChannelTest is the result of sending a test message to a channel.
type ChannelTest struct {
	Channel string `json:"channel"`
	Error   string `json:"error,omitempty"`
}
