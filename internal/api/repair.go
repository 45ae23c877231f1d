package api

import (
	"time"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// RepairRequest says which data was bad.
type RepairRequest struct {
	Dataset string   `json:"dataset" minLength:"1"`
	Column  string   `json:"column,omitempty"`
	Date    string   `json:"date,omitempty" doc:"One date, or else give first and last."`
	First   string   `json:"first,omitempty"`
	Last    string   `json:"last,omitempty"`
	Rebuild bool     `json:"rebuild,omitempty" doc:"Begin with the tasks that write the dataset, even if they succeeded."`
	Include []string `json:"include,omitempty" doc:"Tasks to run that would be held back, as TASK or PROJECT/PIPELINE:TASK."`
	Digest  string   `json:"digest,omitempty" doc:"Refuse unless the plan still has this digest."`
}

// RepairPlan is what a repair reruns, and what it leaves.
type RepairPlan struct {
	Target  lineage.Node  `json:"target"`
	First   string        `json:"first" format:"date"`
	Last    string        `json:"last" format:"date"`
	Steps   []RepairStep  `json:"steps"`
	Held    []HeldTask    `json:"held,omitempty" doc:"Tasks that the bad data reached, and that will not be run."`
	Unknown []lineage.Gap `json:"unknown,omitempty" doc:"If there are any, the plan may be incomplete."`
	Digest  string        `json:"digest"`
}

// RepairStep reruns some tasks of one run, with its pipeline's newest version.
type RepairStep struct {
	Project  string         `json:"project"`
	Pipeline string         `json:"pipeline"`
	Date     string         `json:"date" format:"date"`
	Run      string         `json:"run,omitempty" doc:"Where the run has been pruned, a new partial one."`
	Tasks    []RepairTask   `json:"tasks"`
	Skips    []string       `json:"skips,omitempty" doc:"Held tasks that never had their turn, and are marked skipped."`
	After    []int          `json:"after,omitempty" doc:"The steps, from 1, that must succeed first."`
	State    pipeline.State `json:"state,omitempty"`
	Error    string         `json:"error,omitempty"`
}

// RepairTask is a task, and why it is rerun.
type RepairTask struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// HeldTask is a task, and why it is not rerun.
type HeldTask struct {
	Job      lineage.Job `json:"job"`
	Reason   string      `json:"reason"`
	Nameable bool        `json:"nameable" doc:"It runs if it is named under include."`
}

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
