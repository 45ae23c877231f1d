package projects

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// opened writes each placeholder as its value in angle brackets.
func opened(text string, found map[string]string) string {
	return placeholderPattern.ReplaceAllStringFunc(text, func(placeholder string) string { return "<" + found[placeholder] + ">" })
}

func TestWhatIsSealedInASetting(t *testing.T) {
	connection, repository := connectionSetting("c"), repositorySetting("r")
	webhook, key := channelSetting("g", "slack"), channelSetting("g", "secret")
	for _, c := range []struct {
		setting     secretSetting
		typed, want string
	}{
		{connection, "postgres://u:a%2Fb@h/d", "postgres://u:<a/b>@h/d"},
		{connection, "postgres://u:/pw@h/d", "postgres://u:</pw>@h/d"},
		{connection, "postgres://u:12/pw@h:5432/d?user=me@corp", "postgres://u:<12/pw>@h:5432/d?user=me@corp"},
		{connection, "postgres://u:p@s/s@h/d", "postgres://u:<p@s/s>@h/d"},
		{connection, "postgres://u:12#w?x@h/d", "postgres://u:<12#w?x>@h/d"},
		{connection, "postgres://u:p?a=b@h/d", "postgres://u:<p?a=b>@h/d"},
		{connection, "postgres://u:p;a=b&password=c@h/d", "postgres://u:<p;a=b&password=c>@h/d"},
		{connection, "postgres://me@corp:pw@h/d", "postgres://me@corp:<pw>@h/d"},
		{connection, "postgres://u:a$${b@h/d", "postgres://u:<a${b>@h/d"},
		{connection, "postgres://${secret:user}:pw@${host}/d", "postgres://${secret:user}:<pw>@${host}/d"},
		{connection, "postgres://u:pw@h/d?sslpassword=a+b&sslkey=/k&PASSWORD=c;d=e", "postgres://u:<pw>@h/d?sslpassword=<a b>&sslkey=/k&PASSWORD=<c;d=e>"},
		{connection, "postgres://u:${secret:pw}@h/d?sslpassword=x", "postgres://u:${secret:pw}@h/d?sslpassword=<x>"},
		{connection, "postgres://h:5432/d?password=p@ss", "postgres://h:5432/d?password=<p@ss>"},
		{connection, "sqlserver://h;pwd=x;database=d", "sqlserver://h;pwd=<x>;database=d"},
		{connection, "ssh://u@h?key=a%0Ab&passphrase=c&host_key=SHA256:x&key_file=/k", "ssh://u@h?key=<a\nb>&passphrase=<c>&host_key=SHA256:x&key_file=/k"},
		{connection, "trino://u@h:8080/c?accessToken=t", "trino://u@h:8080/c?accessToken=<t>"},
		{connection, "postgres://[::1]:5432/d@x", ""},
		{connection, "kafka://h:9092?client=a@b", ""},
		{connection, "postgres://u@h:5432/d", ""},
		{connection, "sqlite:///a:b@c.db", ""},
		{connection, "${secret:url}", ""},
		{repository, "https://token@h/x.git", "https://<token>@h/x.git"},
		{repository, "https://token:x-oauth-basic@h/x.git", "https://<token>:<x-oauth-basic>@h/x.git"},
		{repository, "https://oauth2:token@h/x@v1", "https://oauth2:<token>@h/x@v1"},
		{repository, "ssh://git@h:22/x.git", ""},
		{repository, "git@h:group/x.git", ""},
		{webhook, "https://h/T0/B0/x?a=%20", "<https://h/T0/B0/x?a=%20>"},
		{webhook, "https://h/T0?env=${env}&token=t", "<https://h/T0?env=>${env}&token=<t>"},
		{webhook, "https://h/send?access_token=${secret:t}", ""},
		{webhook, "${secret:url}", ""},
		{key, "SEC1", "<SEC1>"},
		{key, "${secret:key}", ""},
	} {
		found := map[string]string{}
		sealed := c.setting.seal(c.typed, found)
		if c.want == "" {
			c.want = c.typed
		}
		assert.Equal(t, c.want, opened(sealed, found))
		assert.Equal(t, sealed, c.setting.seal(sealed, map[string]string{}), "sealing again changes nothing")
	}
}

func TestProjectFileIsSealedHoweverItIsWritten(t *testing.T) {
	for typed, want := range map[string]string{
		"# é\r\nconnections: {é: postgres://u:pw@h/d, b: 'mysql://u:it''s@h'} # end\r\n":   "# é\r\nconnections: {é: postgres://u:<pw>@h/d, b: 'mysql://u:<it's>@h'} # end\r\n",
		`{"connections": {"a": {"url": "postgres:\/\/u:\u0070w@h"}}}`:                      `{"connections": {"a": {"url": "postgres://u:<pw>@h"}}}`,
		`{"alert_groups": {"g": {"webhook": "http://h", "secret": 1234}}}`:                 `{"alert_groups": {"g": {"webhook": "<http://h>", "secret": "<1234>"}}}`,
		"connections:\n  a: >- # note\n    postgres://u:pw@h\n  b: sqlite:x":               "connections:\n  a: \"postgres://u:<pw>@h\"\n  b: sqlite:x",
		"connections:\n  a: \"postgres://u:p\\\n    w@h\"":                                 "connections:\n  a: \"postgres://u:<pw>@h\"",
		"connections:\n  a: &x postgres://u:pw@h\n  b: *x\n  # c: postgres://u:pw@h":       "connections:\n  a: &x postgres://u:<pw>@h\n  b: *x\n  # c: postgres://u:<pw>@h",
		"name: e\nalert_groups:\n  e: [{slack: http://h/1, secret: e}, slack: http://h/2]": "name: e\nalert_groups:\n  e: [{slack: <http://h/1>, secret: <e>}, slack: <http://h/2>]",
		"connections: {a: postgres://u:one@h}\nprofiles: {p: {connections: {a: postgres://u:two@h}}}": "connections: {a: postgres://u:<one>@h}\n" +
			"profiles: {p: {connections: {a: postgres://u:<two>@h}}}",
		"": "",
	} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(typed)
		require.NoError(t, err)
		for _, saved := range []string{typed, "\uFEFF" + typed, wide} {
			found := map[string]string{}
			sealed, err := SealProjectFile([]byte(saved), found)
			require.NoError(t, err, typed)
			if typed != "" {
				assert.Equal(t, want, opened(string(sealed), found))
			}
		}
	}
}
