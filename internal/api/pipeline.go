package api

import (
	"time"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Project is a set of pipelines and what they share.
type Project struct {
	Name     string `json:"name"`
	Profile  string `json:"profile,omitempty"`
	Revision int64  `json:"revision" doc:"Its ETag, without the quotes."`
	Trusted  bool   `json:"trusted" doc:"It may use the built-in worker, unshared worker groups and the server's secret variables."`
}

// Pipeline is a pipeline on a server.
type Pipeline struct {
	Project     string     `json:"project"`
	Name        string     `json:"name"`
	Description string     `json:"description,omitempty"`
	Labels      []string   `json:"labels,omitempty"`
	File        string     `json:"file"`
	Version     int        `json:"version" doc:"The newest; 0 while there is only a draft."`
	Draft       bool       `json:"draft" doc:"It has a saved draft."`
	DraftBy     string     `json:"draft_by,omitempty" doc:"Who last saved the draft."`
	DraftAt     *time.Time `json:"draft_at,omitempty"`
	DraftBase   int        `json:"draft_base,omitempty" doc:"The version whose file the draft was made from."`
	Revision    int64      `json:"revision" doc:"Its ETag, without the quotes."`
	Online      bool       `json:"online"`
	Timezone    string     `json:"timezone"`
	Cron        string     `json:"cron,omitempty" doc:"Several are joined by semicolons."`
	OnUpdate    []string   `json:"on_update,omitempty" doc:"The datasets whose updates start it."`
	NextFire    *time.Time `json:"next_fire,omitempty"`
	Warnings    []string   `json:"warnings,omitempty"`
}

// PipelineFilter selects pipelines.
type PipelineFilter struct {
	Project string `query:"project"`
	Label   string `query:"label"`
	Paging
}

// Version is a published state of a pipeline and its files.
type Version struct {
	Number    int       `json:"number"`
	Message   string    `json:"message"`
	Author    string    `json:"author"`
	CreatedAt time.Time `json:"created_at"`
	File      string    `json:"file,omitempty" doc:"Left out of lists."`
	Source    string    `json:"source,omitempty" doc:"The pipeline's file as it was written. Left out of lists."`
}

// ApplyOptions say how to publish a project's files.
type ApplyOptions struct {
	Message   string `query:"message" maxLength:"2000" doc:"What changed, and why."`
	Profile   string `query:"profile" doc:"By default, the one that the project was last applied with."`
	NoProfile bool   `query:"no_profile" doc:"Apply it with no profile, whichever it had."`
	Entry     string `query:"entry" doc:"Publish only this file, and the pipelines that it calls or waits for."`
	Draft     bool   `query:"draft" doc:"Save drafts instead of publishing."`
	DryRun    bool   `query:"dry_run" doc:"Report what would change, and change nothing."`
	Prune     bool   `query:"prune" doc:"Delete the project's pipelines that are not among the files."`
	Strict    bool   `query:"strict" doc:"Refuse SQL that cannot run, and a change that would break something downstream."`
	IfMatch   string `header:"If-Match" doc:"The project's ETag."`
}

// Change is what an apply did to a pipeline.
type Change string

// The changes.
const (
	Created   Change = "created"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
	Drafted   Change = "drafted"
	Deleted   Change = "deleted"
	// Kept marks a pipeline that the server has and the files do not.
	Kept Change = "kept"
)

// Applied is the result of publishing.
type Applied struct {
	Project   string               `json:"project"`
	Revision  int64                `json:"revision"`
	Pipelines []AppliedPipeline    `json:"pipelines"`
	Profile   string               `json:"profile,omitempty"`
	Changes   []ChangedPart        `json:"changes,omitempty" doc:"What changes in a project that existed, besides its pipelines' own files."`
	Warnings  pipeline.Diagnostics `json:"warnings,omitempty"`
	Breaks
}

// Part is a kind of thing in a project.
type Part string

// The parts.
const (
	PartProfile Part = "profile"
	PartSetting Part = "setting"
	PartFile    Part = "file"
)

// ChangedPart is a change to a project. It holds no value, since that may be secret.
type ChangedPart struct {
	Kind   Part   `json:"kind" enum:"profile,setting,file"`
	Name   string `json:"name" doc:"Such as connections.dw or sql/load.sql."`
	Change Change `json:"change"`
}

// AppliedPipeline is one pipeline's part in an apply.
type AppliedPipeline struct {
	Name    string `json:"name"`
	Change  Change `json:"change"`
	Version int    `json:"version"`
	Online  *bool  `json:"online,omitempty" doc:"Given if its file has put it online or offline."`
}

// Edit replaces a pipeline's file and keeps the rest of its project.
type Edit struct {
	Source  string            `json:"source" doc:"The pipeline's file, as YAML."`
	Base    int               `json:"base,omitempty" minimum:"0" doc:"For a draft, the version that it was made from or has taken in. By default that of the draft before it, or else the newest."`
	Files   map[string]string `json:"files,omitempty" doc:"For a draft, new texts of some of the project's scripts, by their paths. It keeps those that it has."`
	Merged  map[string]string `json:"merged,omitempty" doc:"For a draft, the digest of each newer text that it has taken in, by the file's path."`
	Message string            `json:"message,omitempty" maxLength:"2000"`
}

// DraftFile is a text file as a pipeline's draft has it.
type DraftFile struct {
	Source   string     `json:"source"`
	Outdated int        `json:"outdated,omitempty" doc:"The newest version, if there is no draft and that version has an older text."`
	Newer    *NewerFile `json:"newer,omitempty" doc:"Set if the project's file has changed since the draft changed it."`
}

// NewerFile is what it takes to merge a project's file into a draft's.
type NewerFile struct {
	Base   string `json:"base" doc:"The text that the draft began from."`
	Source string `json:"source"`
	Digest string `json:"digest"`
}

// Release makes an existing version, or the draft, the newest version.
type Release struct {
	Version   int    `json:"version,omitempty" minimum:"0" doc:"For a rollback; the one before the newest by default."`
	Message   string `json:"message,omitempty" maxLength:"2000"`
	Overwrite bool   `json:"overwrite,omitempty" doc:"Publish a draft even if its file has been published anew since it was begun."`
}

// Diff compares two versions.
type Diff struct {
	From       int      `json:"from"`
	To         int      `json:"to"`
	Text       string   `json:"text" doc:"A unified diff of the pipeline's file and its resources."`
	Overwrites []string `json:"overwrites,omitempty" doc:"For a draft, the files that have been published anew since it was begun. Publishing it takes overwrite."`
}
