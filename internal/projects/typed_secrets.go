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
// a word takes its place. Unlike a reference, the word needs no quoting in YAML.
var sealedWord = regexp.MustCompile(`sealed-[a-z2-7]{14}`)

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

// seal returns the setting's text with a word for each typed secret, and adds those to found.
// A word comes from the secret's place, so it tells nothing of the value and outlasts a change of it.
// In found, an empty value marks a word that already stands somewhere and must keep its meaning.
func (s secretSetting) seal(text string, found map[string]string) string {
	reserveWords(found, text)
	secrets := s.find(text)
	place, from := []string{s.name}, 0
	for _, secret := range secrets {
		place = append(place, text[from:secret.start])
		from = secret.end
	}
	place = append(place, text[from:])

	var sealed strings.Builder
	for i, secret := range secrets {
		sealed.WriteString(place[i+1])
		if typed := text[secret.start:secret.end]; sealedWord.MatchString(typed) {
			sealed.WriteString(typed)
		} else if i == 0 {
			sealed.WriteString(wordFor(place, secret.value, found))
		} else {
			sealed.WriteString(wordFor(slices.Concat(place, []string{"part", strconv.Itoa(i)}), secret.value, found))
		}
	}
	return sealed.String() + text[from:]
}

// wordFor finds a free word. One place can have several values: in two profiles, or in two channels of a group.
func wordFor(place []string, value string, found map[string]string) string {
	word := "sealed-" + txn.DerivedID(place...)
	for n := 2; ; n++ {
		if known, taken := found[word]; !taken || known == value {
			found[word] = value
			return word
		}
		word = "sealed-" + txn.DerivedID(slices.Concat(place, []string{strconv.Itoa(n)})...)
	}
}

// reserveWords adds to found the words that stand in some texts, with no value.
func reserveWords(found map[string]string, texts ...string) {
	for _, text := range texts {
		for _, word := range sealedWord.FindAllString(text, -1) {
			if _, taken := found[word]; !taken {
				found[word] = ""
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

// SealSettings gives settings without their typed secrets, which it adds to found.
func SealSettings(settings pipeline.Settings, found map[string]string) pipeline.Settings {
	reserveWords(found, settings.Texts()...)
	return withSecretSettings(settings, func(setting secretSetting, text string) string { return setting.seal(text, found) })
}

// WithSecretReferences turns the words in settings into references.
func WithSecretReferences(settings pipeline.Settings) pipeline.Settings {
	return withSecretSettings(settings, func(_ secretSetting, text string) string {
		return sealedWord.ReplaceAllString(text, "$${secret:$0}")
	})
}
