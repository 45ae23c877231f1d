package control

import (
	"bytes"
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
	"github.com/tideway-dev/tideway/models"
)

// Secrets lists a project's secrets, without their values.
func (s *Service) Secrets(ctx context.Context, project string) ([]api.Secret, error) {
	secrets, err := s.o.Store.Read(ctx).Secrets(project)
	return mapSlice(secrets, func(s *models.Secret) api.Secret {
		return api.Secret{Name: s.Name, UpdatedBy: s.Actor, UpdatedAt: s.Updated.Time()}
	}), err
}

// SetSecret stores a project's secret. The project need not exist yet.
func (s *Service) SetSecret(ctx context.Context, project, name, value string) error {
	if err := cmp.Or(pipeline.CheckName(project), pipeline.CheckName(name)); err != nil {
		return api.Invalid("%v", err)
	}
	return s.write(ctx, func(d desk) error {
		if taken, err := d.granted(project, api.KindSecret, name); taken || err != nil {
			return cmp.Or(err, api.Conflict("project %q is granted a shared secret named %q", project, name))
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
		return d.tx.DeleteSecret(project, name)
	})
}

// secret finds a value for a project: its own, then a shared one, then the server's variable.
func (d desk) secret(project, name string) (string, error) {
	row, err := d.tx.Secret(project, name)
	if row == nil && err == nil {
		if row, err = d.tx.Secret("", name); row != nil {
			err = d.checkSharedSecret(project, name)
		}
	}
	if err != nil {
		return "", err
	} else if row != nil {
		value, err := d.keys.open(row.Sealed)
		return string(value), err
	} else if value, ok := d.o.Secret(name); ok {
		return value, nil
	}
	return "", api.NotFound("secret %q is not set; set the variable %s or, on a server, use `tideway secrets set %s/%s`", name, SecretVariable(name), project, name)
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

// A password that is typed into a connection's URL is moved into a secret, and
// a word takes its place. Unlike a reference, the word needs no quoting in YAML.
var (
	typedPassword = regexp.MustCompile(`(?i)^[^/]+://[^/:]*:([^/]+)@|[?&;]password=([^&;]+)`)
	sealedWord    = regexp.MustCompile(`sealed-[a-z2-7]{14}`)
)

// sealPassword returns a URL without its typed password, which it adds to found.
func sealPassword(connection, address string, found map[string]string) string {
	at := typedPassword.FindStringSubmatchIndex(address)
	if at == nil {
		return address
	}
	start, end, unescape := at[2], at[3], url.PathUnescape
	if start < 0 {
		start, end, unescape = at[4], at[5], url.QueryUnescape
	}
	password, err := unescape(address[start:end])
	if err != nil {
		password = address[start:end]
	}
	// The colon may be that of a reference in the user's place.
	if strings.Contains(address[start:end], "${") || strings.Count(address[:start], "${") > strings.Count(address[:start], "}") || sealedWord.FindString(password) == password {
		return address
	}
	word := "sealed-" + derivedID(connection, address[:start], address[end:])
	found[word] = password
	return address[:start] + word + address[end:]
}

// sealPasswords changes settings in place.
func sealPasswords(settings pipeline.Settings, found map[string]string) {
	for name, c := range settings.Connections {
		settings.Connections[name] = pipeline.Connection{URL: pipeline.Text(sealPassword(name, string(c.URL), found))}
	}
}

// sealProjectFile does the same to the text of project.yaml, for all its profiles.
func sealProjectFile(data []byte, found map[string]string) []byte {
	root, _ := document.Parse("project.yaml", data, pipeline.MaxFileBytes) // it has been validated
	sections := []*document.Node{root}
	if profiles := root.Get("profiles"); profiles != nil {
		for _, profile := range profiles.Entries {
			sections = append(sections, profile.Value)
		}
	}
	for _, section := range sections {
		if connections := section.Get("connections"); connections != nil {
			for _, c := range connections.Entries {
				address := cmp.Or(c.Value.Get("url"), c.Value).Text
				data = bytes.ReplaceAll(data, []byte(address), []byte(sealPassword(c.Key.Text, address, found)))
			}
		}
	}
	return data
}

// withSealedPasswords turns those words into references.
func withSealedPasswords(settings pipeline.Settings) pipeline.Settings {
	settings.Connections = overlay(settings.Connections, nil)
	for name, c := range settings.Connections {
		settings.Connections[name] = pipeline.Connection{URL: pipeline.Text(sealedWord.ReplaceAllString(string(c.URL), "$${secret:$0}"))}
	}
	return settings
}
