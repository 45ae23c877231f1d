package projects

import (
	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
)

// Lookup gives the secret, connection or calendar that a reference in a project names.
func (s *Service) Lookup(tx txn.Tx, project string, subject api.Subject, name string) (found api.Found, err error) {
	settings, err := s.Settings(tx, project)
	if err != nil {
		return found, err
	}
	var ok bool
	switch subject {
	case api.SubjectSecret:
		found.Secret, err = s.SecretValue(tx, project, name)
		return found, err
	case api.SubjectConnection:
		found.Connection, ok = settings.Connections[name]
	case api.SubjectCalendar:
		found.Calendar, ok = settings.Calendars[name]
	}
	if !ok {
		return found, api.NotFound("project %q has, and is granted, no %s %q", project, subject, name)
	}
	return found, nil
}

// Source is [Service.Lookup] for a [pipeline.Scope] that belongs to no run.
func (s *Service) Source(tx txn.Tx, project string) pipeline.Source {
	return activities.Source(func(subject api.Subject, name string) (api.Found, error) { return s.Lookup(tx, project, subject, name) })
}
