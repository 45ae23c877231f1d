package projects

import (
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// PutTypedSecrets stores the values that were found in a project's settings or, if project
// is empty, in a shared object. It reports whether any differs from what was stored.
func (s *Service) PutTypedSecrets(tx txn.Tx, project, actor string, found map[string]string, dryRun bool) (changed bool, err error) {
	fresh := map[string]string{}
	for placeholder, value := range found {
		if value == "" {
			continue
		}
		row, err := tx.Rows.Secret(project, placeholder)
		if err != nil {
			return false, err
		}
		if row != nil {
			// A value that no key opens is replaced.
			if stored, err := s.keys.open(row.Sealed); err == nil && string(stored) == value {
				continue
			}
		}
		fresh[placeholder] = value
	}
	if dryRun {
		return len(fresh) > 0, nil
	}
	return len(fresh) > 0, s.PutSecrets(tx, project, actor, fresh)
}

// DropUnusedSharedSecrets deletes the typed secrets that no shared object has a placeholder for.
func (s *Service) DropUnusedSharedSecrets(tx txn.Tx) error {
	objects, err := tx.Rows.SharedObjects("", "")
	if err != nil {
		return err
	}
	used := map[string]string{}
	for _, object := range objects {
		reservePlaceholders(used, object.Name)
		reservePlaceholders(used, object.Settings.Texts()...)
	}
	return s.DropTypedSecrets(tx, "", used)
}

// DropTypedSecrets deletes a project's typed secrets, but for those whose placeholders are in used and those that an unsent alert needs.
func (s *Service) DropTypedSecrets(tx txn.Tx, project string, used map[string]string) error {
	secrets, err := tx.Rows.Secrets(project)
	if err != nil {
		return err
	}
	var unused []string
	for _, secret := range secrets {
		if _, ok := used[secret.Name]; !ok && placeholderPattern.FindString(secret.Name) == secret.Name {
			unused = append(unused, secret.Name)
		}
	}
	if len(unused) == 0 {
		return nil
	}
	alerts, err := s.unsentAlerts(tx, project)
	if err != nil {
		return err
	}
	needed := map[string]string{}
	for _, alert := range alerts {
		reservePlaceholders(needed, alert.Channel.Texts()...)
	}
	for _, name := range unused {
		if _, ok := needed[name]; ok {
			continue
		}
		if err := tx.Rows.DeleteSecret(project, name); err != nil {
			return err
		}
	}
	return nil
}

// unsentAlerts lists the alerts that may yet be sent: a project's or, if project is empty, all.
func (s *Service) unsentAlerts(tx txn.Tx, project string) (alerts []models.Alert, err error) {
	for _, state := range []pipeline.State{pipeline.Pending, pipeline.Running} {
		more, err := tx.Rows.Alerts(models.Alert{Project: project, State: state}, models.Page{Limit: -1})
		if err != nil {
			return nil, err
		}
		alerts = append(alerts, more...)
	}
	return alerts, nil
}
