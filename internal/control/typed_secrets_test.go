package control

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// opened writes each word as its value in angle brackets.
func opened(text string, found map[string]string) string {
	return sealedWord.ReplaceAllStringFunc(text, func(word string) string { return "<" + found[word] + ">" })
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
			sealed, err := sealProjectFile([]byte(saved), found)
			require.NoError(t, err, typed)
			if typed != "" {
				assert.Equal(t, want, opened(string(sealed), found))
			}
		}
	}
}

func (w *world) applySettings(settings string) {
	_, err := w.Apply(w.t.Context(), "test", "x", fstest.MapFS{
		"project.yaml":    {Data: []byte(settings)},
		"p.pipeline.yaml": {Data: []byte("tasks: [{name: a, noop: {}}]")},
	}, api.ApplyOptions{})
	require.NoError(w.t, err)
}

// typedSecrets gives the stored values of a project, by their words.
func (w *world) typedSecrets(project string) map[string]string {
	rows, err := w.read(w.t.Context()).tx.Secrets(project)
	require.NoError(w.t, err)
	values := map[string]string{}
	for _, row := range rows {
		value, err := w.keys.open(row.Sealed)
		require.NoError(w.t, err)
		values[row.Name] = string(value)
	}
	return values
}

func (w *world) assertSecrets(project string, want ...string) {
	w.t.Helper()
	assert.ElementsMatch(w.t, want, slices.Collect(maps.Values(w.typedSecrets(project))))
}

func TestOnlyTheTypedSecretsInUseAreKept(t *testing.T) {
	onEachDatabase(t, "2027-03-01T00:00:00Z", func(t *testing.T, w *world) {
		const profile = "\nprofiles: {test: {connections: {a: 'postgres://u:idle@h'}}}"
		require.NoError(t, w.SetSecret(t.Context(), "x", "named", "by hand"))
		w.applySettings("connections: {a: 'postgres://u:one@h'}\nalert_groups: {g: [slack: http://h/1, slack: http://h/2]}" + profile)
		w.assertSecrets("x", "by hand", "one", "idle", "http://h/1", "http://h/2")

		// An edit of the stored file removes the first channel and adds another.
		file, err := w.ProjectFile(t.Context(), "x", "project.yaml")
		require.NoError(t, err)
		words := sealedWord.FindAllString(file.Source, -1)
		edited := strings.NewReplacer(words[1], words[2], words[2], "http://h/3").Replace(file.Source)
		w.applySettings(edited)
		file, err = w.ProjectFile(t.Context(), "x", "project.yaml")
		require.NoError(t, err)
		assert.Contains(t, opened(file.Source, w.typedSecrets("x")), "[slack: <http://h/2>, slack: <http://h/3>]")
		w.assertSecrets("x", "by hand", "one", "idle", "http://h/2", "http://h/3")

		unsent := &models.Alert{Project: "x", State: pipeline.Running, Channel: pipeline.Channel{Slack: pipeline.Text("${secret:" + words[2] + "}")}}
		require.NoError(t, w.write(t.Context(), func(d desk) error { return models.Put(d.tx, unsent) }))
		w.applySettings("connections: {a: 'postgres://u:two@elsewhere'}")
		w.assertSecrets("x", "by hand", "two", "http://h/2")

		require.NoError(t, w.Share(t.Context(), "connection", "dw", "postgres://u:old@h"))
		require.NoError(t, w.Share(t.Context(), "alert_group", "all", "[slack: http://h/all]"))
		require.NoError(t, w.Share(t.Context(), "connection", "dw", "postgres://u:new@elsewhere"))
		w.assertSecrets("", "new", "http://h/all")
		require.NoError(t, w.Unshare(t.Context(), "connection", "dw"))
		w.assertSecrets("", "http://h/all")
	})
}

func TestSecretsThatWereStoredAsTypedAreSealed(t *testing.T) {
	onEachDatabase(t, "2027-03-01T00:00:00Z", func(t *testing.T, w *world) {
		tree := func(settings string) string {
			digest, err := w.o.Blobs.Put(bytes.NewReader([]byte(settings)))
			require.NoError(t, err)
			digest, err = w.o.Blobs.PutManifest(files.Manifest{"project.yaml": {Digest: digest}})
			require.NoError(t, err)
			return digest
		}
		group := func(address pipeline.Text) pipeline.Settings {
			return pipeline.Settings{AlertGroups: map[string][]pipeline.Channel{"g": {{Slack: address}}}}
		}
		require.NoError(t, w.write(t.Context(), func(d desk) error {
			require.NoError(t, models.Put(d.tx, &models.Project{Name: "x", Settings: group("http://TYPED/now"), Tree: tree("alert_groups: {g: [slack: http://TYPED/now]}")}))
			require.NoError(t, models.Put(d.tx, &models.Version{Tree: tree("connections: {a: 'postgres://u:/TYPED@h'}")}))
			require.NoError(t, models.Put(d.tx, &models.SharedObject{Kind: "alert_group", Name: "g", Settings: group("http://TYPED/shared")}))
			require.NoError(t, models.PutAll(d.tx, []models.Alert{
				{Project: "x", AlertGroup: "g", State: pipeline.Succeeded, Channel: pipeline.Channel{Slack: "http://TYPED/sent"}},
				{Project: "x", AlertGroup: "g", State: pipeline.Pending, Channel: pipeline.Channel{Slack: "http://TYPED/unsent"}},
			}))
			require.NoError(t, d.putSecrets("x", "test", map[string]string{"sealed-aaaaaaaaaaaaaa": "unused"}))
			return models.Put(d.tx, &models.PendingUpgrade{Name: sealingUpgrade})
		}))

		require.NoError(t, w.SealStoredSecrets(t.Context()))
		w.assertSecrets("x", "http://TYPED/now", "http://TYPED/unsent")
		w.assertSecrets("", "http://TYPED/shared")
		tx := w.read(t.Context()).tx
		project, err := tx.Project("x")
		require.NoError(t, err)
		shared, err := tx.SharedObjects("", "")
		require.NoError(t, err)
		alerts, err := tx.Alerts(models.Alert{}, models.Page{Limit: 10})
		require.NoError(t, err)
		assert.NotContains(t, jsonOf(project)+jsonOf(shared)+jsonOf(alerts), "TYPED")
		assert.Equal(t, "${secret:<http://TYPED/unsent>}", opened(string(alerts[0].Channel.Slack), w.typedSecrets("x")))
		trees, err := tx.VersionTrees()
		require.NoError(t, err)
		for _, digest := range append(trees, project.Tree) {
			manifest, err := w.o.Blobs.Manifest(digest)
			require.NoError(t, err)
			text, err := w.o.Blobs.Read(manifest["project.yaml"].Digest)
			require.NoError(t, err)
			assert.Regexp(t, sealedWord, string(text))
			assert.NotContains(t, string(text), "TYPED")
		}
	})
}
