package pipeline

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatRefersToASecret(t *testing.T) {
	for text, want := range map[string]bool{
		"a${secret:key}b":                  true,
		"${ secret:key | upper }":          true,
		"${other|default=${secret:key}}":   true,
		`${other|default="${secret:key}"}`: true,
		"$${secret:key}":                   false,
		"${secret:key2}":                   false,
		"secret:key":                       false,
	} {
		assert.Equal(t, want, RefersToSecret(text, "key"), text)
	}
}

func TestEverySettingThatIsExpandedMayReferToASecret(t *testing.T) {
	const ref = "${secret:key}"
	params := Values{"p": ListValue([]Value{TextValue(ref)})}
	for name, settings := range map[string]Settings{
		"parameter":  {Params: params},
		"schedule":   {Schedules: map[string]Schedule{"s": {Launch: Launch{Params: params}}}},
		"connection": {Connections: map[string]Connection{"c": {URL: ref}}},
		"repository": {Repositories: map[string]Repository{"r": {URL: ref}}},
		"variable":   {Environments: map[string]Environment{"e": {Env: map[string]Text{"V": ref}}}},
		"setup":      {Environments: map[string]Environment{"e": {Setup: ref}}},
		"channel":    {AlertGroups: map[string][]Channel{"g": {{Secret: ref}}}},
	} {
		assert.True(t, settings.RefersToSecret("key"), name)
		assert.False(t, settings.RefersToSecret("other"), name)
	}
	assert.False(t, Settings{LineageHook: []string{ref}}.RefersToSecret("key"), "a hook's arguments are not expanded")
}
