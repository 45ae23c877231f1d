package pipeline

import (
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
)

// Project is a folder of pipelines and the settings that they share.
type Project struct {
	Name      string      `json:"name"`
	Settings  Settings    `json:"settings"`
	Pipelines []*Pipeline `json:"pipelines"`
	// ProfileConnections has, for each profile, the names of the connections that it defines itself.
	ProfileConnections map[string][]string `json:"-"`
	// Tables has the columns of each table that the scripts name, if that was asked for as the project was loaded.
	Tables map[string][]string `json:"-"`
}

// Pipeline returns the named pipeline, or nil.
func (p *Project) Pipeline(name string) *Pipeline {
	for _, pipeline := range p.Pipelines {
		if pipeline.Name == name {
			return pipeline
		}
	}
	return nil
}

// Settings is project.yaml after its profile. On a server they are live: no
// version freezes them.
type Settings struct {
	Params         Values                       `json:"params,omitempty" format:"text" doc:"Parameters of every pipeline."`
	Connections    map[string]Connection        `json:"connections,omitempty" doc:"Databases and other services, by name."`
	Pools          map[string]int               `json:"pools,omitempty" min:"1" doc:"The number of slots in each pool."`
	Environments   map[string]Environment       `json:"environments,omitempty" doc:"Set-ups for processes, by name."`
	Calendars      map[string]calendar.Calendar `json:"calendars,omitempty" format:"-"`
	Schedules      map[string]Schedule          `json:"schedules,omitempty" doc:"Schedules that pipelines share, by name."`
	BusinessDates  map[string]BusinessDate      `json:"business_dates,omitempty" doc:"Dates that move only when told to, by name."`
	AlertGroups    map[string][]Channel         `json:"alert_groups,omitempty" doc:"Where alerts go, by name."`
	Repositories   map[string]Repository        `json:"repositories,omitempty" doc:"Git repositories that tasks take files from, by name."`
	SQLConventions map[string]string            `json:"sql_conventions,omitempty" enum:"off,warn,error" doc:"The level of each SQL convention."`
	LineageHook    []string                     `json:"lineage_hook,omitempty" doc:"A program and its arguments. It gets each task that has succeeded, and prints its datasets."`
}

// With returns s with the entries of top in place of those of the same name.
func (s Settings) With(top Settings) Settings {
	if top.LineageHook != nil {
		s.LineageHook = top.LineageHook
	}
	return Settings{
		LineageHook:    s.LineageHook,
		Params:         derive.Overlay(s.Params, top.Params),
		Connections:    derive.Overlay(s.Connections, top.Connections),
		Pools:          derive.Overlay(s.Pools, top.Pools),
		Environments:   derive.Overlay(s.Environments, top.Environments),
		Calendars:      derive.Overlay(s.Calendars, top.Calendars),
		Schedules:      derive.Overlay(s.Schedules, top.Schedules),
		BusinessDates:  derive.Overlay(s.BusinessDates, top.BusinessDates),
		AlertGroups:    derive.Overlay(s.AlertGroups, top.AlertGroups),
		Repositories:   derive.Overlay(s.Repositories, top.Repositories),
		SQLConventions: derive.Overlay(s.SQLConventions, top.SQLConventions),
	}
}

// Connection is the address of a database or another service.
type Connection struct {
	URL Text `json:"url" required:"true" shorthand:"true" doc:"Such as postgres://etl:${secret:password}@db/dw."`
}

// BusinessDate is a date that moves along a calendar only when told to.
type BusinessDate struct {
	Calendar string        `json:"calendar,omitempty" doc:"The calendar that it moves along. Default: every day."`
	Start    calendar.Date `json:"start" required:"true" doc:"Its first value."`
}

// Channel is one destination of an alert group. Exactly one address is set.
type Channel struct {
	Webhook  Text     `json:"webhook,omitempty" doc:"A URL that takes each alert as JSON."`
	Slack    Text     `json:"slack,omitempty" doc:"The URL of a Slack incoming webhook."`
	DingTalk Text     `json:"dingtalk,omitempty" doc:"The URL of a DingTalk robot."`
	Feishu   Text     `json:"feishu,omitempty" doc:"The URL of a Feishu bot."`
	WeCom    Text     `json:"wecom,omitempty" doc:"The URL of a WeCom robot."`
	Secret   Text     `json:"secret,omitempty" doc:"The key that requests are signed with."`
	Email    []string `json:"email,omitempty" doc:"Mail addresses."`
}

// Repository is a Git repository that tasks take files from.
type Repository struct {
	URL Text   `json:"url" required:"true" shorthand:"true" doc:"Its address."`
	Ref string `json:"ref,omitempty" doc:"A branch, tag or commit."`
}
