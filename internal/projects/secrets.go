package projects

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// SecretFromEnvironment finds a secret in its TIDEWAY_SECRET_ variable.
func SecretFromEnvironment(name string) (string, bool) { return os.LookupEnv(SecretVariable(name)) }

// SecretVariable names the environment variable that holds a secret.
func SecretVariable(name string) string {
	return "TIDEWAY_SECRET_" + strings.ToUpper(pipeline.EnvName(name))
}

// Secrets lists a project's secrets, without their values.
func (s *Service) Secrets(ctx context.Context, project string) ([]api.Secret, error) {
	secrets, err := s.db.Store.Read(ctx).Secrets(project)
	return derive.Each(secrets, func(item models.Secret) api.Secret {
		return api.Secret{Name: item.Name, UpdatedBy: item.Actor, UpdatedAt: item.Updated.Time()}
	}), err
}

// UnopenedSecrets names the projects' and the shared secrets that none of the server's keys opens.
func (s *Service) UnopenedSecrets(ctx context.Context) (names []string, err error) {
	tx := s.db.Store.Read(ctx)
	projects, err := tx.Projects()
	if err != nil {
		return nil, err
	}
	for _, project := range append(projects, models.Project{}) { // the shared ones have no project
		secrets, err := tx.Secrets(project.Name)
		if err != nil {
			return nil, err
		}
		for _, secret := range secrets {
			if _, err := s.keys.open(secret.Sealed); err != nil {
				names = append(names, path.Join(secret.Project, secret.Name))
			}
		}
	}
	return names, nil
}

// SetSecret stores a project's secret. The project need not exist yet.
func (s *Service) SetSecret(ctx context.Context, project, name, value string) error {
	if err := cmp.Or(pipeline.CheckName(project), pipeline.CheckName(name)); err != nil {
		return api.Invalid("%v", err)
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		_, granted, err := s.sharedSecret(tx, project, name)
		if err != nil {
			return err
		}
		if granted {
			return api.Conflict("project %q is granted a shared secret named %q", project, name)
		}
		if err := s.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
			return err
		}
		return s.PutSecrets(tx, project, auth.CallerOf(ctx).User, map[string]string{name: value})
	})
}

// PutSecrets seals and stores some values, by name. If project is empty, they are shared secrets.
func (s *Service) PutSecrets(tx txn.Tx, project, actor string, values map[string]string) error {
	for name, value := range values {
		if value == "" {
			return api.Invalid("the secret %q is empty", name)
		}
		row := &models.Secret{Project: project, Name: name, Sealed: s.SealText(value), Actor: actor, Updated: tx.Instant()}
		if err := models.Put(tx.Rows, row); err != nil {
			return fmt.Errorf("store secret %q: %w", name, err)
		}
	}
	return nil
}

// DeleteSecret removes a project's secret, unless it is in use.
func (s *Service) DeleteSecret(ctx context.Context, project, name string) error {
	return s.db.Write(ctx, func(tx txn.Tx) error {
		secret, err := tx.Rows.Secret(project, name)
		if err != nil {
			return fmt.Errorf("look up secret %q: %w", name, err)
		}
		if secret == nil {
			return api.NotFound("project %q has no secret %q", project, name)
		}
		if err := s.CheckUnused(tx, Object{Kind: api.KindSecret, Name: name}, project); err != nil {
			return err
		}
		if err := s.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
			return err
		}
		return tx.Rows.DeleteSecret(project, name)
	})
}

// SecretValue finds a secret for a project: a shared one that it may use, then its own, then the server's variable.
// A shared secret that the project is not granted hides the variable of the same name.
func (s *Service) SecretValue(tx txn.Tx, project, name string) (string, error) {
	row, err := s.storedSecret(tx, project, name)
	if err != nil {
		return "", err
	}
	if row != nil {
		value, err := s.keys.open(row.Sealed)
		return string(value), err
	}
	value, found, err := s.readSecretVariable(tx, project, name)
	if found || err != nil {
		return value, err
	}
	if placeholderPattern.MatchString(name) {
		return "", api.NotFound("project %q has no value for %s, which stands in its settings; type the value there again", project, name)
	}
	const message = "secret %q is not set; set the variable %s or, on a server, " +
		"set it in the web UI's settings or with `tideway secrets set %s/%s`"
	return "", api.NotFound(message, name, SecretVariable(name), project, name)
}

// storedSecret gives the row that a name means to a project, or nil if the database has none.
func (s *Service) storedSecret(tx txn.Tx, project, name string) (*models.Secret, error) {
	shared, granted, err := s.sharedSecret(tx, project, name)
	if err != nil {
		return nil, err
	}
	if granted {
		return shared, nil
	}
	own, err := tx.Rows.Secret(project, name)
	if err != nil {
		return nil, fmt.Errorf("look up secret %q: %w", name, err)
	}
	if own == nil && shared != nil {
		return nil, NotGranted(project, Object{Kind: api.KindSecret, Name: name})
	}
	return own, nil
}

// sharedSecret gives the shared secret of a name, or nil, and whether there is one that the project may use.
func (s *Service) sharedSecret(tx txn.Tx, project, name string) (row *models.Secret, granted bool, err error) {
	row, err = tx.Rows.Secret("", name)
	if err != nil {
		return nil, false, fmt.Errorf("look up shared secret %q: %w", name, err)
	}
	if row == nil {
		return nil, false, nil
	}
	err = s.CheckSharedSecret(tx, project, name)
	if api.Refused(err) {
		return row, false, nil
	}
	return row, err == nil, err
}

// CheckSharedSecret refuses a project a shared secret, unless it is granted the secret or an object that refers to it.
func (s *Service) CheckSharedSecret(tx txn.Tx, project, name string) error {
	objects, err := tx.Rows.GrantedObjects(project)
	if err != nil {
		return fmt.Errorf("read the grants of project %q: %w", project, err)
	}
	for _, o := range objects {
		isSecret := o.Kind == api.KindSecret && o.Name == name
		if isSecret || WithSecretReferences(o.Settings).RefersToSecret(name) {
			return nil
		}
	}
	return NotGranted(project, Object{Kind: api.KindSecret, Name: name})
}
