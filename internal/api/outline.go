package api

import "github.com/tideway-dev/tideway/internal/pipeline"

// Outline is what a form or a drawing needs to know of a version.
type Outline struct {
	Params []Parameter   `json:"params" doc:"Those that a launch may set, inherited ones included."`
	Tasks  []OutlineTask `json:"tasks"`
}

// Parameter is a declared parameter.
type Parameter struct {
	Name        string `json:"name"`
	Default     string `json:"default,omitempty" doc:"With its references unexpanded."`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required,omitempty"`
}

// OutlineTask is a task's place in its pipeline.
type OutlineTask struct {
	Name       string   `json:"name"`
	Type       string   `json:"type"`
	Needs      []string `json:"needs,omitempty"`
	Breakpoint bool     `json:"breakpoint,omitempty"`
	Approvers  []string `json:"approvers,omitempty"`
}

// Objects names what a project defines or is granted.
type Objects struct {
	Connections  []string `json:"connections"`
	Environments []string `json:"environments"`
	AlertGroups  []string `json:"alert_groups"`
}

// Review is what publishing a pipeline's file would meet.
type Review struct {
	Diagnostics pipeline.Diagnostics `json:"diagnostics"`
	Breaks
}

// ProjectFile is a project's project.yaml.
type ProjectFile struct {
	Source   string `json:"source"`
	Revision int64  `json:"revision" required:"false" readOnly:"true" doc:"The project's ETag, without the quotes."`
}

// SignInMethods says what a server offers besides passwords and links.
type SignInMethods struct {
	OIDC bool `json:"oidc"`
}
