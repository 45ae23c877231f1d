package api

import (
	"cmp"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// MaxDays is how many dates one repair or acceptance may be for.
const MaxDays = 366

// Dates are one run date, or a range of them.
type Dates struct {
	Date  string `json:"date,omitempty" query:"date" doc:"One date, or else give first and last."`
	First string `json:"first,omitempty" query:"first"`
	Last  string `json:"last,omitempty" query:"last"`
}

// Span reads the dates of some request, such as "a repair".
func (d Dates) Span(of string) (first, last calendar.Date, err error) {
	oneDate := d.Date != "" && d.First == "" && d.Last == ""
	dateRange := d.Date == "" && d.First != "" && d.Last != ""
	if !oneDate && !dateRange {
		return first, last, Invalid("%s needs either a date, or a first and a last", of)
	}
	first, err = calendar.ParseDate(cmp.Or(d.Date, d.First))
	if err != nil {
		return first, last, Invalid("%v", err)
	}
	last, err = calendar.ParseDate(cmp.Or(d.Date, d.Last))
	if err != nil {
		return first, last, Invalid("%v", err)
	}
	if last.Compare(first) < 0 {
		return first, last, Invalid("the last date, %s, is before the first", last)
	}
	if last.Sub(first) >= MaxDays {
		return first, last, Invalid("the dates exceed the limit of %d for %s", MaxDays, of)
	}
	return first, last, nil
}

// RepairRequest says which data was bad.
type RepairRequest struct {
	Dataset string `json:"dataset,omitempty"`
	Column  string `json:"column,omitempty"`
	Dates
	Rebuild bool     `json:"rebuild,omitempty" doc:"Begin with the tasks that write the dataset, even if they succeeded."`
	Stale   bool     `json:"stale,omitempty" doc:"Instead of a dataset and dates, take all that is stale."`
	Project string   `json:"project,omitempty" doc:"With stale, take only what this project's tasks wrote."`
	Include []string `json:"include,omitempty" doc:"Tasks to run that would be held back, as TASK or PROJECT/PIPELINE:TASK."`
	Digest  string   `json:"digest,omitempty" doc:"Refuse unless the plan still has this digest."`
}

// RepairPlan is what a repair reruns, and what it leaves.
type RepairPlan struct {
	Target  lineage.Node      `json:"target" doc:"Empty in a repair of what is stale."`
	First   string            `json:"first"`
	Last    string            `json:"last"`
	Steps   []RepairStep      `json:"steps"`
	Held    []HeldTask        `json:"held,omitempty" doc:"Tasks that the bad data reached, and that will not be run."`
	Wrong   []WrongData       `json:"wrong,omitempty" doc:"What it leaves wrong."`
	Writes  []lineage.Dataset `json:"writes,omitempty" doc:"The datasets that its steps write."`
	Notes   []string          `json:"notes,omitempty"`
	Unknown []lineage.Gap     `json:"unknown,omitempty" doc:"If there are any, the plan may be incomplete."`
	Digest  string            `json:"digest"`
}

// Subject is what the repair is of, in words.
func (p RepairPlan) Subject() string { return cmp.Or(p.Target.Label(), "stale data") }

// RepairStep reruns some tasks of one run, with its pipeline's newest version.
type RepairStep struct {
	Project  string         `json:"project"`
	Pipeline string         `json:"pipeline"`
	Series   string         `json:"series,omitempty"`
	Date     string         `json:"date" format:"date"`
	Run      string         `json:"run,omitempty" doc:"Where the run has been pruned, a new partial one."`
	Build    int64          `json:"build,omitempty" doc:"The record from which such a run takes its time and parameters."`
	Tasks    []RepairTask   `json:"tasks"`
	Skips    []string       `json:"skips,omitempty" doc:"Held tasks that never had their turn, and are marked skipped."`
	After    []int          `json:"after,omitempty" doc:"The steps, from 1, that must succeed first."`
	State    pipeline.State `json:"state,omitempty"`
	Error    string         `json:"error,omitempty"`
}

// RepairTask is a task, and why it is rerun.
type RepairTask struct {
	Name     string   `json:"name"`
	Reason   string   `json:"reason"`
	Items    []int    `json:"items,omitempty" doc:"Only these items of its fan-out, numbered as they were first listed."`
	Nodes    []string `json:"nodes,omitempty" doc:"Only these of its nodes, such as models of dbt, and what it has left if it resumes."`
	Restores bool     `json:"restores,omitempty" doc:"It only puts rows back as they were."`
	Resumes  bool     `json:"resumes,omitempty" doc:"It has not succeeded, and keeps the items and called tasks that have."`
}

// HeldTask is a task, and why it is not rerun.
type HeldTask struct {
	Job      lineage.Job `json:"job"`
	Dates    []string    `json:"dates,omitempty"`
	Reason   string      `json:"reason"`
	Mend     string      `json:"mend,omitempty" doc:"What would put its rows right."`
	Nameable bool        `json:"nameable" doc:"It runs if it is named under include."`
}

// Incomplete is the state of a repair whose steps have all succeeded, and that has left some data wrong.
const Incomplete pipeline.State = "incomplete"

// Repair is a plan under way, or ended.
type Repair struct {
	ID    string         `json:"id"`
	State pipeline.State `json:"state"`
	RepairPlan
	Error     string     `json:"error,omitempty"`
	StartedBy string     `json:"started_by"`
	CreatedAt time.Time  `json:"created_at"`
	EndedAt   *time.Time `json:"ended_at"`
}
