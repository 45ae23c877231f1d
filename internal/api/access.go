package api

import (
	"maps"
	"slices"
	"time"
)

// Role is what a user may do in a project. Each includes those before it.
type Role string

// The roles.
const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Editor   Role = "editor"
	Owner    Role = "owner"
)

// Includes reports whether a role may do all that another may. The empty role may do nothing.
func (r Role) Includes(other Role) bool {
	roles := []Role{Viewer, Operator, Editor, Owner}
	return slices.Index(roles, r) >= slices.Index(roles, other)
}

// Caller is who is making a request, with what the token allows.
type Caller struct {
	User  string          `json:"user"`
	Admin bool            `json:"admin"`
	Roles map[string]Role `json:"roles" doc:"By project; * stands for every project."`
	// Groups are those that a worker token serves. Such a token can do nothing else.
	Groups []string `json:"groups,omitempty"`
	Scoped bool     `json:"scoped,omitempty" doc:"The token allows less than its user may do."`
}

// EveryProject is the key in [Caller.Roles] of a role that holds everywhere.
const EveryProject = "*"

// May reports whether the caller has a role in a project.
func (c *Caller) May(project string, role Role) bool {
	return c.Admin || c.Roles[project].Includes(role) || c.Roles[EveryProject].Includes(role)
}

// MaySomewhere reports whether the caller has a role in any project.
func (c *Caller) MaySomewhere(role Role) bool {
	return c.Admin || slices.ContainsFunc(slices.Collect(maps.Values(c.Roles)), func(own Role) bool { return own.Includes(role) })
}

// Serves reports whether the caller may work for all of some groups.
func (c *Caller) Serves(groups ...string) bool {
	return c.Admin || len(c.Groups) > 0 && !slices.ContainsFunc(groups, func(group string) bool { return !slices.Contains(c.Groups, group) })
}

// User is someone who can sign in.
type User struct {
	Name     string `json:"name"`
	Admin    bool   `json:"admin"`
	Disabled bool   `json:"disabled"`
	Password bool   `json:"password" doc:"The user has a password."`
	OIDC     bool   `json:"oidc" doc:"The user has signed in through the OIDC provider."`
}

// UserChange creates or changes a user. What it leaves out stays as it is.
type UserChange struct {
	Password string `json:"password,omitempty"`
	Admin    *bool  `json:"admin,omitempty"`
	Disabled *bool  `json:"disabled,omitempty"`
}

// PasswordChange is a user's change of their own password.
type PasswordChange struct {
	Current string `json:"current"`
	New     string `json:"new"`
}

// Member is a user's role in a project.
type Member struct {
	User string `json:"user"`
	Role Role   `json:"role"`
}

// Credentials sign a user in.
type Credentials struct {
	User     string `json:"user" maxLength:"320"`
	Password string `json:"password" maxLength:"1000"`
	Bearer   bool   `json:"bearer,omitempty" doc:"Answer with the session's token, instead of setting a cookie."`
}

// TokenKind is what a token is for.
type TokenKind string

// The kinds of token.
const (
	APIToken     TokenKind = "api"
	WorkerToken  TokenKind = "worker"
	SessionToken TokenKind = "session"
	LinkToken    TokenKind = "link"
)

// TokenRequest asks for a token.
type TokenRequest struct {
	Name      string     `json:"name" minLength:"1" maxLength:"200" doc:"What it is for."`
	User      string     `json:"user,omitempty" doc:"Whose it is; only an administrator may name another."`
	Project   string     `json:"project,omitempty" doc:"Limits it to one project."`
	Role      Role       `json:"role,omitempty" enum:"viewer,operator,editor,owner" doc:"Limits it to this role."`
	Groups    []string   `json:"groups,omitempty" doc:"Makes it a worker's token, for these groups."`
	ExpiresAt *time.Time `json:"expires_at,omitempty" doc:"By default in 90 days; for a worker's token, never."`
}

// Token is a credential.
type Token struct {
	ID   string    `json:"id"`
	Kind TokenKind `json:"kind"`
	TokenRequest
	Own    bool   `json:"own,omitempty" doc:"The server's own commands use it, so it cannot be revoked."`
	Secret string `json:"secret,omitempty" doc:"Given once, when the token is made."`
}

// Audit is a request that could change something.
type Audit struct {
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Action  string    `json:"action"`
	Project string    `json:"project,omitempty"`
	Target  string    `json:"target" doc:"The request's path and query."`
	Status  int       `json:"status" doc:"The answer's; 0 if the server stopped before it gave one."`
	Effect
}

// Effect is what came of a request that was carried out.
type Effect struct {
	Detail string `json:"detail,omitempty" doc:"What it changed or found. It holds no value that may be secret."`
	Failed bool   `json:"failed,omitempty" doc:"It was a test, and that failed."`
}

// Kind is a kind of thing that can be granted to a project.
type Kind string

// The kinds that are not a key of project.yaml; the others are named by their key, in the singular.
const (
	KindSecret      Kind = "secret"
	KindWorkerGroup Kind = "worker_group"
	KindProject     Kind = "project"
	// KindDatasets is the part of KindProject that lets another project write its datasets.
	KindDatasets Kind = "datasets"
)

// Shared is an object of the server's, and who may use it.
type Shared struct {
	Kind     Kind     `json:"kind"`
	Name     string   `json:"name"`
	Projects []string `json:"projects"`
}

// Content is a secret's value, or a shared object as it would be written in project.yaml.
type Content struct {
	Value string `json:"value,omitempty" maxLength:"262144"`
}

// Secret is all that can be read of a secret.
type Secret struct {
	Name      string    `json:"name"`
	UpdatedBy string    `json:"updated_by"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Resealed counts the values that were sealed anew.
type Resealed struct {
	Values int `json:"values"`
}

// Worker is a process that runs tasks.
type Worker struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Groups      []string  `json:"groups"`
	Slots       int       `json:"slots" doc:"For each of its groups."`
	Running     int       `json:"running"`
	Live        bool      `json:"live"`
	Draining    bool      `json:"draining"`
	LastContact time.Time `json:"last_contact"`
}

// SignInLink signs a browser in.
type SignInLink struct {
	Path string `json:"path" doc:"Open it on the server's address within an hour."`
}
