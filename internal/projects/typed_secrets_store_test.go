package projects_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

var placeholderPattern = regexp.MustCompile(`sealed-[a-z2-7]{14}`)

// opened writes each word as its value in angle brackets.
func opened(text string, found map[string]string) string {
	return placeholderPattern.ReplaceAllStringFunc(text, func(word string) string { return "<" + found[word] + ">" })
}

func jsonOf[Value any](t *testing.T, value Value) string {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

type world struct{ *controltest.Server }

func onEachDatabase(t *testing.T, at string, test func(*testing.T, *world)) {
	controltest.OnEachDatabase(t, at, func(t *testing.T, s *controltest.Server) { test(t, &world{s}) })
}

func (w *world) applySettings(settings string) {
	_, err := w.Publish.Apply(w.T.Context(), "test", "x", fstest.MapFS{
		"project.yaml":    {Data: []byte(settings)},
		"p.pipeline.yaml": {Data: []byte("tasks: [{name: a, noop: {}}]")},
	}, api.ApplyOptions{})
	require.NoError(w.T, err)
}

// typedSecrets gives the stored values of a project, by their words.
func (w *world) typedSecrets(project string) map[string]string {
	rows, err := w.DB.Read(w.T.Context()).Rows.Secrets(project)
	require.NoError(w.T, err)
	values := map[string]string{}
	for _, row := range rows {
		value, err := w.Projects.SecretValue(w.DB.Read(w.T.Context()), project, row.Name)
		require.NoError(w.T, err)
		values[row.Name] = value
	}
	return values
}

func (w *world) assertSecrets(project string, want ...string) {
	w.T.Helper()
	assert.ElementsMatch(w.T, want, slices.Collect(maps.Values(w.typedSecrets(project))))
}

func TestOnlyTheTypedSecretsInUseAreKept(t *testing.T) {
	onEachDatabase(t, "2027-03-01T00:00:00Z", func(t *testing.T, w *world) {
		const profile = "\nprofiles: {test: {connections: {a: 'postgres://u:idle@h'}}}"
		require.NoError(t, w.Projects.SetSecret(t.Context(), "x", "named", "by hand"))
		w.applySettings("connections: {a: 'postgres://u:one@h'}\nalert_groups: {g: [slack: http://h/1, slack: http://h/2]}" + profile)
		w.assertSecrets("x", "by hand", "one", "idle", "http://h/1", "http://h/2")

		// An edit of the stored file removes the first channel and adds another.
		file, err := w.Publish.ProjectFile(t.Context(), "x", "project.yaml")
		require.NoError(t, err)
		words := placeholderPattern.FindAllString(file.Source, -1)
		edited := strings.NewReplacer(words[1], words[2], words[2], "http://h/3").Replace(file.Source)
		w.applySettings(edited)
		file, err = w.Publish.ProjectFile(t.Context(), "x", "project.yaml")
		require.NoError(t, err)
		assert.Contains(t, opened(file.Source, w.typedSecrets("x")), "[slack: <http://h/2>, slack: <http://h/3>]")
		w.assertSecrets("x", "by hand", "one", "idle", "http://h/2", "http://h/3")

		unsent := &models.Alert{
			Project: "x",
			State:   pipeline.Running,
			Channel: pipeline.Channel{Slack: pipeline.Text("${secret:" + words[2] + "}")},
		}
		require.NoError(t, w.DB.Write(t.Context(), func(tx txn.Tx) error { return models.Put(tx.Rows, unsent) }))
		w.applySettings("connections: {a: 'postgres://u:two@elsewhere'}")
		w.assertSecrets("x", "by hand", "two", "http://h/2")

		require.NoError(t, w.Publish.Share(t.Context(), "connection", "dw", "postgres://u:old@h"))
		require.NoError(t, w.Publish.Share(t.Context(), "alert_group", "all", "[slack: http://h/all]"))
		require.NoError(t, w.Publish.Share(t.Context(), "connection", "dw", "postgres://u:new@elsewhere"))
		w.assertSecrets("", "new", "http://h/all")
		require.NoError(t, w.Publish.Unshare(t.Context(), "connection", "dw"))
		w.assertSecrets("", "http://h/all")
	})
}

func TestSecretsThatWereStoredAsTypedAreSealed(t *testing.T) {
	onEachDatabase(t, "2027-03-01T00:00:00Z", func(t *testing.T, w *world) {
		tree := func(settings string) string {
			digest, err := w.Options.Blobs.Put(bytes.NewReader([]byte(settings)))
			require.NoError(t, err)
			digest, err = w.Options.Blobs.PutManifest(files.Manifest{"project.yaml": {Digest: digest}})
			require.NoError(t, err)
			return digest
		}
		group := func(address pipeline.Text) pipeline.Settings {
			return pipeline.Settings{AlertGroups: map[string][]pipeline.Channel{"g": {{Slack: address}}}}
		}
		require.NoError(t, w.DB.Write(t.Context(), func(tx txn.Tx) error {
			require.NoError(
				t,
				models.Put(
					tx.Rows,
					&models.Project{Name: "x", Settings: group("http://TYPED/now"), Tree: tree("alert_groups: {g: [slack: http://TYPED/now]}")},
				),
			)
			require.NoError(t, models.Put(tx.Rows, &models.Version{Tree: tree("connections: {a: 'postgres://u:/TYPED@h'}")}))
			require.NoError(t, models.Put(tx.Rows, &models.SharedObject{Kind: "alert_group", Name: "g", Settings: group("http://TYPED/shared")}))
			require.NoError(t, models.PutAll(tx.Rows, []models.Alert{
				{Project: "x", AlertGroup: "g", State: pipeline.Succeeded, Channel: pipeline.Channel{Slack: "http://TYPED/sent"}},
				{Project: "x", AlertGroup: "g", State: pipeline.Pending, Channel: pipeline.Channel{Slack: "http://TYPED/unsent"}},
			}))
			require.NoError(t, w.Projects.PutSecrets(tx, "x", "test", map[string]string{"sealed-aaaaaaaaaaaaaa": "unused"}))
			return models.Put(tx.Rows, &models.PendingUpgrade{Name: "seal typed secrets"})
		}))

		require.NoError(t, w.Cluster.SealStoredSecrets(t.Context()))
		w.assertSecrets("x", "http://TYPED/now", "http://TYPED/unsent")
		w.assertSecrets("", "http://TYPED/shared")
		tx := w.DB.Read(t.Context()).Rows
		project, err := tx.Project("x")
		require.NoError(t, err)
		shared, err := tx.SharedObjects("", "")
		require.NoError(t, err)
		alerts, err := tx.Alerts(models.Alert{}, models.Page{Limit: 10})
		require.NoError(t, err)
		assert.NotContains(t, jsonOf(t, project)+jsonOf(t, shared)+jsonOf(t, alerts), "TYPED")
		assert.Equal(t, "${secret:<http://TYPED/unsent>}", opened(string(alerts[0].Channel.Slack), w.typedSecrets("x")))
		trees, err := tx.VersionTrees()
		require.NoError(t, err)
		for _, digest := range append(trees, project.Tree) {
			manifest, err := w.Options.Blobs.Manifest(digest)
			require.NoError(t, err)
			text, err := w.Options.Blobs.Read(manifest["project.yaml"].Digest)
			require.NoError(t, err)
			assert.Regexp(t, placeholderPattern, string(text))
			assert.NotContains(t, string(text), "TYPED")
		}
	})
}
