package projects

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
)

// A secret that is typed into a project's settings is moved into the store, and
// a placeholder takes its place. Unlike a reference, the placeholder needs no quoting in YAML.
var placeholderPattern = regexp.MustCompile(`sealed-[a-z2-7]{14}`)

// secretSetting is a place in the settings where people type secrets.
type secretSetting struct {
	name string
	find func(text string) []typedSecret
}

func connectionSetting(name string) secretSetting {
	return secretSetting{name, func(address string) []typedSecret { return secretsInURL(address, false) }}
}

func repositorySetting(name string) secretSetting {
	return secretSetting{name, func(address string) []typedSecret { return secretsInURL(address, true) }}
}

func channelSetting(group, key string) secretSetting {
	if key == "secret" {
		return secretSetting{group + "/" + key, secretsInKey}
	}
	return secretSetting{group + "/" + key, secretsInWebhook}
}

// channelSecrets gives the fields of a channel that may hold a secret, by their keys.
func channelSecrets(c *pipeline.Channel) map[string]*pipeline.Text {
	return map[string]*pipeline.Text{
		"webhook": &c.Webhook, "slack": &c.Slack, "dingtalk": &c.DingTalk, "feishu": &c.Feishu, "wecom": &c.WeCom, "secret": &c.Secret,
	}
}

// seal returns the setting's text with a placeholder for each typed secret, and adds those to found.
// A placeholder comes from the secret's place, so it tells nothing of the value and outlasts a change of it.
// In found, an empty value marks a placeholder that already stands somewhere and must keep its meaning.
func (s secretSetting) seal(text string, found map[string]string) string {
	reservePlaceholders(found, text)
	secrets := s.find(text)
	// The place is the setting's name and the text around its secrets.
	place, from := []string{s.name}, 0
	for _, secret := range secrets {
		place = append(place, text[from:secret.start])
		from = secret.end
	}
	place = append(place, text[from:])

	var sealed strings.Builder
	for i, secret := range secrets {
		sealed.WriteString(place[i+1])
		typed := text[secret.start:secret.end]
		switch {
		case placeholderPattern.MatchString(typed):
			sealed.WriteString(typed)
		case i == 0:
			sealed.WriteString(placeholderFor(place, secret.value, found))
		default:
			sealed.WriteString(placeholderFor(slices.Concat(place, []string{"part", strconv.Itoa(i)}), secret.value, found))
		}
	}
	return sealed.String() + text[from:]
}

// placeholderFor finds a free placeholder. One place can have several values: in two profiles, or in two channels of a group.
func placeholderFor(place []string, value string, found map[string]string) string {
	placeholder := "sealed-" + txn.DerivedID(place...)
	for n := 2; ; n++ {
		if known, taken := found[placeholder]; !taken || known == value {
			found[placeholder] = value
			return placeholder
		}
		placeholder = "sealed-" + txn.DerivedID(slices.Concat(place, []string{strconv.Itoa(n)})...)
	}
}

// reservePlaceholders adds to found the placeholders that stand in some texts, with no value.
func reservePlaceholders(found map[string]string, texts ...string) {
	for _, text := range texts {
		for _, placeholder := range placeholderPattern.FindAllString(text, -1) {
			if _, taken := found[placeholder]; !taken {
				found[placeholder] = ""
			}
		}
	}
}

// withSecretSettings gives a copy of settings in which every text that may hold a secret has been changed.
func withSecretSettings(settings pipeline.Settings, change func(secretSetting, string) string) pipeline.Settings {
	apply := func(setting secretSetting, text *pipeline.Text) {
		*text = pipeline.Text(change(setting, string(*text)))
	}
	settings.Connections = maps.Clone(settings.Connections)
	for _, name := range derive.Keys(settings.Connections) {
		connection := settings.Connections[name]
		apply(connectionSetting(name), &connection.URL)
		settings.Connections[name] = connection
	}
	settings.Repositories = maps.Clone(settings.Repositories)
	for _, name := range derive.Keys(settings.Repositories) {
		repository := settings.Repositories[name]
		apply(repositorySetting(name), &repository.URL)
		settings.Repositories[name] = repository
	}
	settings.AlertGroups = maps.Clone(settings.AlertGroups)
	for _, group := range derive.Keys(settings.AlertGroups) {
		channels := slices.Clone(settings.AlertGroups[group])
		for i := range channels {
			for key, text := range channelSecrets(&channels[i]) {
				apply(channelSetting(group, key), text)
			}
		}
		settings.AlertGroups[group] = channels
	}
	return settings
}

// SealSettings gives settings with a placeholder for each secret that was typed into them, and adds the values to found.
func SealSettings(settings pipeline.Settings, found map[string]string) pipeline.Settings {
	reservePlaceholders(found, settings.Texts()...)
	return withSecretSettings(settings, func(setting secretSetting, text string) string { return setting.seal(text, found) })
}

// WithSecretReferences turns each placeholder in settings into ${secret:PLACEHOLDER}.
func WithSecretReferences(settings pipeline.Settings) pipeline.Settings {
	return withSecretSettings(settings, func(_ secretSetting, text string) string {
		return placeholderPattern.ReplaceAllString(text, "$${secret:$0}")
	})
}
