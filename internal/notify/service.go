// Package notify is the outbox of alerts: they are stored with the change that raises them, and sent afterwards.
package notify

import (
	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
)

// Options are the parts and settings of a Service.
type Options struct {
	DB       *txn.DB
	Engine   txn.Engine
	Projects *projects.Service

	Logs files.Logs
	Mail alert.SMTP
}

// Service queues and delivers alerts.
type Service struct {
	db       *txn.DB
	engine   txn.Engine
	projects *projects.Service
	logs     files.Logs
	mail     alert.SMTP
}

// New makes a Service.
func New(o Options) *Service {
	return &Service{db: o.DB, engine: o.Engine, projects: o.Projects, logs: o.Logs, mail: o.Mail}
}
