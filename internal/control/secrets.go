package control

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// Secrets lists a project's secrets, without their values.
func (s *Service) Secrets(ctx context.Context, project string) ([]api.Secret, error) {
	secrets, err := s.o.Store.Read(ctx).Secrets(project)
	return derive.Each(secrets, func(s models.Secret) api.Secret {
		return api.Secret{Name: s.Name, UpdatedBy: s.Actor, UpdatedAt: s.Updated.Time()}
	}), err
}

// UnopenedSecrets names the projects' and the shared secrets that none of the server's keys opens.
func (s *Service) UnopenedSecrets(ctx context.Context) (names []string, err error) {
	tx := s.o.Store.Read(ctx)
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
	return s.write(ctx, func(d desk) error {
		if err := d.checkSharedSecret(project, name); !api.Refused(err) {
			if shared, sharedErr := d.tx.Secret("", name); shared != nil || cmp.Or(err, sharedErr) != nil {
				return cmp.Or(err, sharedErr, api.Conflict("project %q is granted a shared secret named %q", project, name))
			}
		}
		if err := d.noteChange(CallerOf(ctx), project); err != nil {
			return err
		}
		return d.putSecrets(project, CallerOf(ctx).User, map[string]string{name: value})
	})
}

func (d desk) putSecrets(project, actor string, values map[string]string) error {
	for name, value := range values {
		if value == "" {
			return api.Invalid("the secret %q is empty", name)
		}
		if err := models.Put(d.tx, &models.Secret{Project: project, Name: name, Sealed: d.keys.seal([]byte(value)), Actor: actor, Updated: d.instant()}); err != nil {
			return err
		}
	}
	return nil
}

// DeleteSecret removes a project's secret, unless it is in use.
func (s *Service) DeleteSecret(ctx context.Context, project, name string) error {
	return s.write(ctx, func(d desk) error {
		if secret, err := d.tx.Secret(project, name); secret == nil {
			return cmp.Or(err, api.NotFound("project %q has no secret %q", project, name))
		}
		if err := d.checkUnused(object{api.KindSecret, name}, project); err != nil {
			return err
		}
		if err := d.noteChange(CallerOf(ctx), project); err != nil {
			return err
		}
		return d.tx.DeleteSecret(project, name)
	})
}

// secret finds a value for a project: a shared one that it may use, then its own, then the server's variable.
func (d desk) secret(project, name string) (string, error) {
	row, err := d.tx.Secret("", name)
	if row != nil {
		err = d.checkSharedSecret(project, name)
	}
	if row == nil && err == nil || api.Refused(err) {
		if own, ownErr := d.tx.Secret(project, name); own != nil || ownErr != nil {
			row, err = own, ownErr
		}
	}
	if err != nil {
		return "", err
	} else if row != nil {
		value, err := d.keys.open(row.Sealed)
		return string(value), err
	}
	value, found, err := d.secretVariable(project, name)
	if found || err != nil {
		return value, err
	}
	if sealedWord.MatchString(name) {
		return "", api.NotFound("project %q has no value for %s, which stands in its settings; type the value there again", project, name)
	}
	return "", api.NotFound("secret %q is not set; set the variable %s or, on a server, set it in the web UI's settings or with `tideway secrets set %s/%s`", name, SecretVariable(name), project, name)
}

// checkSharedSecret lets a project use a secret that it is granted, or that something granted to it needs.
func (d desk) checkSharedSecret(project, name string) error {
	objects, err := d.tx.GrantedObjects(project)
	for _, o := range objects {
		if o.Kind == api.KindSecret && o.Name == name || mentionsSecret(jsonOf(withSealedPasswords(o.Settings)), name) {
			return nil
		}
	}
	return cmp.Or(err, notGranted(project, object{api.KindSecret, name}))
}

func mentionsSecret(text, name string) bool {
	return strings.Contains(text, "secret:"+name) && regexp.MustCompile(`\$\{\s*secret:`+regexp.QuoteMeta(name)+`\s*[|}]`).MatchString(text)
}
