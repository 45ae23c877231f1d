package control

import (
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// putTypedSecrets stores the values that were found in a project's settings, or with
// no project in a shared object. It reports whether any differs from what was stored.
func (d desk) putTypedSecrets(project, actor string, found map[string]string, dryRun bool) (changed bool, err error) {
	fresh := map[string]string{}
	for word, value := range found {
		if value == "" {
			continue
		}
		row, err := d.tx.Secret(project, word)
		if err != nil {
			return false, err
		}
		if row != nil {
			// One that no key opens is replaced.
			if stored, err := d.keys.open(row.Sealed); err == nil && string(stored) == value {
				continue
			}
		}
		fresh[word] = value
	}
	if dryRun {
		return len(fresh) > 0, nil
	}
	return len(fresh) > 0, d.putSecrets(project, actor, fresh)
}

// takeTypedSecrets makes the typed secrets of a release its project's only ones.
func (p publication) takeTypedSecrets() (changed bool, err error) {
	changed, err = p.putTypedSecrets(p.row.Name, p.caller.User, p.passwords, p.DryRun)
	// A run in place leaves the stored project.yaml, whose words it has not seen.
	if err != nil || p.DryRun || p.inPlace() && p.row.Tree != "" {
		return changed, err
	}
	return changed, p.dropTypedSecrets(p.row.Name, p.passwords)
}

// dropUnusedSharedSecrets deletes the typed secrets that no shared object has a word for.
func (d desk) dropUnusedSharedSecrets() error {
	objects, err := d.tx.SharedObjects("", "")
	if err != nil {
		return err
	}
	used := map[string]string{}
	reserveWords(jsonOf(objects), used)
	return d.dropTypedSecrets("", used)
}

// dropTypedSecrets deletes a project's typed secrets, but for those in use and those that an unsent alert needs.
func (d desk) dropTypedSecrets(project string, used map[string]string) error {
	secrets, err := d.tx.Secrets(project)
	if err != nil {
		return err
	}
	var unused []string
	for _, secret := range secrets {
		if _, ok := used[secret.Name]; !ok && sealedWord.FindString(secret.Name) == secret.Name {
			unused = append(unused, secret.Name)
		}
	}
	if len(unused) == 0 {
		return nil
	}
	alerts, err := d.unsentAlerts(project)
	if err != nil {
		return err
	}
	needed := map[string]string{}
	for _, alert := range alerts {
		reserveWords(jsonOf(alert.Channel), needed)
	}
	for _, name := range unused {
		if _, ok := needed[name]; ok {
			continue
		}
		if err := d.tx.DeleteSecret(project, name); err != nil {
			return err
		}
	}
	return nil
}

// unsentAlerts lists a project's, or with no project everyone's.
func (d desk) unsentAlerts(project string) (alerts []models.Alert, err error) {
	for _, state := range []pipeline.State{pipeline.Pending, pipeline.Running} {
		more, err := d.tx.Alerts(models.Alert{Project: project, State: state}, models.Page{Limit: -1})
		if err != nil {
			return nil, err
		}
		alerts = append(alerts, more...)
	}
	return alerts, nil
}
