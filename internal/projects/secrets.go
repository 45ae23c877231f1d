package projects

import (
	"cmp"
	"context"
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
		if err := s.CheckSharedSecret(tx, project, name); !api.Refused(err) {
			if shared, sharedErr := tx.Rows.Secret("", name); shared != nil || cmp.Or(err, sharedErr) != nil {
				return cmp.Or(err, sharedErr, api.Conflict("project %q is granted a shared secret named %q", project, name))
			}
		}
		if err := s.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
			return err
		}
		return s.PutSecrets(tx, project, auth.CallerOf(ctx).User, map[string]string{name: value})
	})
}

func (s *Service) PutSecrets(tx txn.Tx, project, actor string, values map[string]string) error {
	for name, value := range values {
		if value == "" {
			return api.Invalid("the secret %q is empty", name)
		}
		if err := models.Put(
			tx.Rows,
			&models.Secret{Project: project, Name: name, Sealed: s.keys.seal([]byte(value)), Actor: actor, Updated: tx.Instant()},
		); err != nil {
			return err
		}
	}
	return nil
}

// DeleteSecret removes a project's secret, unless it is in use.
func (s *Service) DeleteSecret(ctx context.Context, project, name string) error {
	return s.db.Write(ctx, func(tx txn.Tx) error {
		if secret, err := tx.Rows.Secret(project, name); secret == nil {
			return cmp.Or(err, api.NotFound("project %q has no secret %q", project, name))
		}
		if err := s.CheckUnused(tx, Object{api.KindSecret, name}, project); err != nil {
			return err
		}
		if err := s.NoteChange(tx, auth.CallerOf(ctx), project); err != nil {
			return err
		}
		return tx.Rows.DeleteSecret(project, name)
	})
}

// SecretValue finds a value for a project: a shared one that it may use, then its own, then the server's variable.
func (s *Service) SecretValue(tx txn.Tx, project, name string) (string, error) {
	row, err := tx.Rows.Secret("", name)
	if row != nil {
		err = s.CheckSharedSecret(tx, project, name)
	}
	if row == nil && err == nil || api.Refused(err) {
		if own, ownErr := tx.Rows.Secret(project, name); own != nil || ownErr != nil {
			row, err = own, ownErr
		}
	}
	if err != nil {
		return "", err
	} else if row != nil {
		value, err := s.keys.open(row.Sealed)
		return string(value), err
	}
	value, found, err := s.secretVariable(tx, project, name)
	if found || err != nil {
		return value, err
	}
	if sealedWord.MatchString(name) {
		return "", api.NotFound("project %q has no value for %s, which stands in its settings; type the value there again", project, name)
	}
	return "", api.NotFound(
		"secret %q is not set; set the variable %s or, on a server, set it in the web UI's settings or with `tideway secrets set %s/%s`",
		name,
		SecretVariable(name),
		project,
		name,
	)
}

// CheckSharedSecret lets a project use a secret that it is granted, or that something granted to it needs.
func (s *Service) CheckSharedSecret(tx txn.Tx, project, name string) error {
	objects, err := tx.Rows.GrantedObjects(project)
	for _, o := range objects {
		if o.Kind == api.KindSecret && o.Name == name || WithSecretReferences(o.Settings).RefersToSecret(name) {
			return nil
		}
	}
	return cmp.Or(err, NotGranted(project, Object{api.KindSecret, name}))
}
