package pipeline

import "slices"

// RefersToSecret reports whether a text has a reference to the secret, perhaps inside a filter's argument.
// An escaped one, $${secret:NAME}, is plain text.
func RefersToSecret(text, name string) bool {
	for _, segment := range scan(text) {
		ref := segment.ref
		if ref == nil {
			continue
		}
		if ref.name == secretScope && ref.key == name {
			return true
		}
		if slices.ContainsFunc(ref.filters, func(f filter) bool { return RefersToSecret(f.arg, name) }) {
			return true
		}
	}
	return false
}

// RefersToSecret reports whether any setting has a reference to the secret.
func (s Settings) RefersToSecret(name string) bool {
	return slices.ContainsFunc(s.Texts(), func(text string) bool { return RefersToSecret(text, name) })
}

// Texts lists, in no order, the settings' texts in which references are expanded.
func (s Settings) Texts() []string {
	var texts []string
	add := func(text string) { texts = append(texts, text) }
	MapValue(s.Params).scalars(add)
	for _, schedule := range s.Schedules {
		MapValue(schedule.Params).scalars(add)
	}
	for _, connection := range s.Connections {
		add(string(connection.URL))
	}
	for _, repository := range s.Repositories {
		add(string(repository.URL))
	}
	for _, environment := range s.Environments {
		for _, text := range environment.texts() {
			add(text)
		}
	}
	for _, channels := range s.AlertGroups {
		for _, channel := range channels {
			texts = append(texts, channel.Texts()...)
		}
	}
	return texts
}

// Texts lists the channel's texts in which references are expanded.
func (c Channel) Texts() []string {
	return []string{string(c.Webhook), string(c.Slack), string(c.DingTalk), string(c.Feishu), string(c.WeCom), string(c.Secret)}
}
