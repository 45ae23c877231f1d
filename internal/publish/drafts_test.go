package publish_test

import (
	"io/fs"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/importer"
	"github.com/tideway-dev/tideway/internal/projects"
)

func saying(word string) string { return "tasks: [{name: t, shell: echo " + word + "}]" }

func saveDraft(s *controltest.Server, name, source string) *api.Pipeline {
	p, err := s.Publish.Edit(s.T.Context(), "ada", "x", name, "", api.Edit{Source: source}, true)
	require.NoError(s.T, err)
	return p
}

func publishDraft(s *controltest.Server, name string, o api.Release) (*api.Pipeline, error) {
	return s.Publish.Release(s.T.Context(), "ada", "x", name, "", projects.Draft, o)
}

func draftedFile(s *controltest.Server, name, file string) string {
	tree, err := s.Publish.Export(s.T.Context(), "x", name, projects.Draft)
	require.NoError(s.T, err)
	content, err := fs.ReadFile(tree, file)
	require.NoError(s.T, err)
	return string(content)
}

func applyWith(s *controltest.Server, content controltest.Files, o api.ApplyOptions) error {
	_, err := s.Publish.Apply(s.T.Context(), "test", "x", content.Tree(), o)
	return err
}

func TestADraftOutlastsEveryOtherChange(t *testing.T) {
	for name, change := range map[string]func(*controltest.Server) error{
		"apply": func(s *controltest.Server) error {
			return applyWith(s, controltest.Files{"p.pipeline.yaml": saying("three")}, api.ApplyOptions{})
		},
		"prune": func(s *controltest.Server) error {
			return applyWith(s, controltest.Files{"q.pipeline.yaml": oneTask}, api.ApplyOptions{Prune: true})
		},
		"another's drafts": func(s *controltest.Server) error {
			return applyWith(s, controltest.Files{"p.pipeline.yaml": saying("two")}, api.ApplyOptions{Draft: true})
		},
		"rollback": func(s *controltest.Server) error {
			_, err := s.Publish.Release(s.T.Context(), "test", "x", "p", "", 1, api.Release{})
			return err
		},
		"edit": func(s *controltest.Server) error {
			_, err := s.Publish.Edit(s.T.Context(), "test", "x", "p", "", api.Edit{Source: saying("three")}, false)
			return err
		},
		"file": func(s *controltest.Server) error {
			_, err := s.Publish.SetProjectFile(s.T.Context(), "test", "x", "a.sql", "", api.ProjectFile{Source: "select 1"})
			return err
		},
		"import": func(s *controltest.Server) error {
			jobs := controltest.Files{"load.job": "type=command\ncommand=true"}.Tree()
			_, _, err := s.Publish.Import(s.T.Context(), "test", "x", importer.Azkaban, jobs, api.ApplyOptions{})
			return err
		},
		"delete": func(s *controltest.Server) error { return s.Publish.DeletePipeline(s.T.Context(), "x", "p", "") },
	} {
		t.Run(name, func(t *testing.T) {
			s := controltest.New(t, now)
			s.Apply("x", controltest.Files{"p.pipeline.yaml": saying("one")})
			s.Apply("x", controltest.Files{"p.pipeline.yaml": saying("two")})
			saveDraft(s, "p", saying("unfinished"))
			saveDraft(s, "new", saying("unfinished"))
			require.NoError(t, change(s))
			for _, name := range []string{"p", "new"} {
				assert.Equal(t, saying("unfinished"), draftedFile(s, name, name+".pipeline.yaml"))
				p, err := s.Publish.Pipeline(t.Context(), "x", name)
				require.NoError(t, err)
				assert.Equal(t, "ada", p.DraftBy)
				assert.False(t, name == "new" && p.Version > 0, "a mere draft was published")
			}
		})
	}
}

func TestPublishingADraftTakesNothingBack(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		s.Apply("x", controltest.Files{"p.pipeline.yaml": saying("one"), "a.sql": "old"})
		saveDraft(s, "p", saying("drafted"))
		s.Apply("x", controltest.Files{"p.pipeline.yaml": saying("one"), "a.sql": "new"})
		p, err := publishDraft(s, "p", api.Release{})
		require.NoError(t, err)
		assert.False(t, p.Draft)
		assert.Equal(t, []string{saying("drafted"), "new"}, []string{fileOf(s, "p.pipeline.yaml"), fileOf(s, "a.sql")})

		saveDraft(s, "p", saying("mine"))
		s.Apply("x", controltest.Files{"p.pipeline.yaml": saying("theirs")})
		saveDraft(s, "p", saying("still mine"))
		_, err = publishDraft(s, "p", api.Release{})
		require.ErrorContains(t, err, "version 4, by test, has changed p.pipeline.yaml since the draft was begun")
		_, err = publishDraft(s, "p", api.Release{Overwrite: true})
		require.NoError(t, err)

		saveDraft(s, "p", saying("mended"))
		_, err = s.Publish.Release(t.Context(), "test", "x", "p", "", 1, api.Release{})
		require.NoError(t, err)
		_, err = publishDraft(s, "p", api.Release{})
		require.NoError(t, err, "a rollback holds no new work")
	})
}

func TestADraftKeepsItsOwnFilesUntilTheyArePublished(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{"p.pipeline.yaml": oneTask, "a.sql": "old", "b.sql": "old"})
	require.NoError(
		t,
		applyWith(s, controltest.Files{"p.pipeline.yaml": oneTask, "a.sql": "drafted", "b.sql": "old"}, api.ApplyOptions{Draft: true}),
	)
	_, err := s.Publish.SetProjectFile(t.Context(), "test", "x", "b.sql", "", api.ProjectFile{Source: "new"})
	require.NoError(t, err)
	saveDraft(s, "p", saying("edited"))
	assert.Equal(t, []string{"drafted", "new"}, []string{draftedFile(s, "p", "a.sql"), draftedFile(s, "p", "b.sql")})

	err = applyWith(s, controltest.Files{"p.pipeline.yaml": saying("other")}, api.ApplyOptions{Draft: true})
	require.ErrorContains(t, err, "has a draft by ada")

	s.Apply("x", controltest.Files{"p.pipeline.yaml": saying("edited"), "a.sql": "drafted", "b.sql": "new"})
	p, err := s.Publish.Pipeline(t.Context(), "x", "p")
	require.NoError(t, err)
	assert.False(t, p.Draft, "all of it is published")
}

func querying(file string) string {
	return "tasks: [{name: t, sql: {connection: db, file: " + file + "}}]"
}

func folderOf(p, q string) controltest.Files {
	return controltest.Files{
		"project.yaml":    "connections: {db: 'sqlite:x.db'}",
		"p.pipeline.yaml": querying("p.sql"), "p.sql": p,
		"q.pipeline.yaml": querying("q.sql"), "q.sql": q,
	}
}

func setFile(s *controltest.Server, file, source string) {
	_, err := s.Publish.SetProjectFile(s.T.Context(), "test", "x", file, "", api.ProjectFile{Source: source})
	require.NoError(s.T, err)
}

func publishedFile(s *controltest.Server, name, file string) string {
	tree, err := s.Publish.Export(s.T.Context(), "x", name, 0)
	require.NoError(s.T, err)
	content, err := fs.ReadFile(tree, file)
	require.NoError(s.T, err)
	return string(content)
}

func TestADraftsFilesStayPublishedAndAnothersStayDrafted(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		s.Apply("x", folderOf("select 1", "select 1"))
		drafted := folderOf("select 2", "select 2")
		drafted["run.sh"] = "drafted"
		require.NoError(t, applyWith(s, drafted, api.ApplyOptions{Draft: true}))
		_, err := publishDraft(s, "p", api.Release{})
		require.NoError(t, err)
		_, err = s.Publish.Edit(t.Context(), "ada", "x", "p", "", api.Edit{Source: querying("p.sql") + " # edited"}, false)
		require.NoError(t, err)
		assert.Equal(t, "drafted", publishedFile(s, "p", "run.sh"))
		setFile(s, "run.sh", "edited")
		assert.Equal(t, "select 2", publishedFile(s, "p", "p.sql"))
		assert.Equal(t, "select 1", publishedFile(s, "q", "q.sql"))

		_, err = publishDraft(s, "q", api.Release{})
		require.NoError(t, err)
		setFile(s, "notes.txt", "")
		assert.Equal(t, "select 2", publishedFile(s, "q", "q.sql"))
		assert.Equal(t, "edited", publishedFile(s, "q", "run.sh"))
	})
}

func TestADraftDoesNotSilentlyReplaceANewerFile(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", folderOf("select 1", "select 1"))
	require.NoError(t, applyWith(s, folderOf("select 2", "select 1"), api.ApplyOptions{Draft: true}))
	setFile(s, "p.sql", "select 3")
	saveDraft(s, "p", querying("p.sql")+" # edited")
	_, err := publishDraft(s, "p", api.Release{})
	require.ErrorContains(t, err, "p.sql has been changed since the draft was begun")
	_, err = publishDraft(s, "p", api.Release{Overwrite: true})
	require.NoError(t, err)
	setFile(s, "notes.txt", "")
	assert.Equal(t, "select 2", publishedFile(s, "p", "p.sql"))
}

func TestADraftThatNoLongerFitsStaysAndSaysSo(t *testing.T) {
	s := controltest.New(t, now)
	withPool := controltest.Files{"project.yaml": "pools: {db: 1}", "p.pipeline.yaml": oneTask}
	s.Apply("x", withPool)
	saveDraft(s, "p", "tasks: [{name: t, pool: db, shell: 'true'}]")
	s.Apply("x", controltest.Files{"p.pipeline.yaml": oneTask})
	_, err := publishDraft(s, "p", api.Release{})
	require.ErrorContains(t, err, `unknown pool "db"`)
	s.Apply("x", withPool)
	_, err = publishDraft(s, "p", api.Release{})
	require.NoError(t, err)
}

func TestADeletedPipelinesNameIsFree(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{"p.pipeline.yaml": saying("deleted"), "q.pipeline.yaml": oneTask})
	for range 2 {
		require.NoError(t, s.Publish.DeletePipeline(t.Context(), "x", "p", ""))
		p, err := s.Publish.Edit(t.Context(), "ada", "x", "p", `"0"`, api.Edit{Source: saying("again")}, true)
		require.NoError(t, err)
		assert.Zero(t, p.Version, "the deleted version is not back")
	}
	p, err := publishDraft(s, "p", api.Release{})
	require.NoError(t, err)
	assert.Equal(t, 2, p.Version)

	saveDraft(s, "p", saying("dropped"))
	saveDraft(s, "new", saying("dropped"))
	require.NoError(t, s.Publish.DiscardDraft(t.Context(), "x", "p", ""))
	require.NoError(t, s.Publish.DiscardDraft(t.Context(), "x", "new", ""))
	left, err := s.Publish.Pipelines(t.Context(), api.PipelineFilter{})
	require.NoError(t, err)
	require.Len(t, left.Items, 2)
	assert.False(t, left.Items[0].Draft)
}

func TestANameThatDiffersOnlyByCaseIsRefused(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{"p.pipeline.yaml": oneTask, "a.sql": ""})
	renamed := controltest.Files{"P.pipeline.yaml": oneTask}
	_, draft := s.Publish.Edit(t.Context(), "test", "x", "P", "", api.Edit{Source: oneTask}, true)
	_, file := s.Publish.SetProjectFile(t.Context(), "test", "x", "A.sql", "", api.ProjectFile{})
	_, project := s.Publish.SetProjectFile(t.Context(), "test", "X", "project.yaml", "", api.ProjectFile{Source: "name: X"})
	for _, err := range []error{draft, file, project, applyWith(s, renamed, api.ApplyOptions{})} {
		require.ErrorContains(t, err, "differs only by case")
	}
	require.NoError(t, applyWith(s, renamed, api.ApplyOptions{Prune: true}))
}

func TestADraftsDiffIsWhatItPublishes(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", folderOf("select 1", "select 1"))
	drafted := folderOf("select 2", "select 2")
	drafted["project.yaml"] += "\npools: {unpublished: 1}"
	drafted["new.pipeline.yaml"], drafted["new.sql"] = querying("new.sql"), "select 4"
	require.NoError(t, applyWith(s, drafted, api.ApplyOptions{Draft: true}))
	diffOf := func(name string, to int) (api.Diff, []string) {
		diff, err := s.Publish.Diff(t.Context(), "x", name, 0, to)
		require.NoError(t, err)
		return diff, regexp.MustCompile(`(?m)^\+\+\+ .*`).FindAllString(diff.Text, -1)
	}
	_, listed := diffOf("new", projects.Draft)
	assert.Equal(t, []string{"+++ b/new.pipeline.yaml", "+++ b/new.sql"}, listed)

	shown, listed := diffOf("p", projects.Draft)
	assert.Equal(t, []string{"+++ b/p.sql"}, listed)
	assert.Empty(t, shown.Overwrites)
	_, err := publishDraft(s, "p", api.Release{})
	require.NoError(t, err)
	published, _ := diffOf("p", 0)
	assert.Equal(t, shown.Text, published.Text)

	setFile(s, "q.sql", "select 3")
	_, err = s.Publish.Edit(t.Context(), "test", "x", "q", "", api.Edit{Source: querying("q.sql") + " # theirs"}, false)
	require.NoError(t, err)
	shown, _ = diffOf("q", projects.Draft)
	assert.Equal(t, []string{"q.sql", "q.pipeline.yaml"}, shown.Overwrites)
	_, err = publishDraft(s, "q", api.Release{Overwrite: true})
	require.NoError(t, err)
	published, _ = diffOf("q", 0)
	assert.Equal(t, shown.Text, published.Text)
}

func TestADraftTakesScriptsAlong(t *testing.T) {
	reading := func(name string) string {
		return "tasks: [{name: " + name + ", noop: {}}, {name: t, needs: " + name + ", sql: {connection: db, file: a.sql}}]"
	}
	const old, renamed = "SELECT ${pick:n}", "SELECT ${choose:n}"
	s := controltest.New(t, now)
	require.NoError(t, applyWith(s, controltest.Files{
		"project.yaml": `connections: {db: "sqlite:x.db"}`, "p.pipeline.yaml": reading("pick"), "a.sql": old,
	}, api.ApplyOptions{}))
	save := func(source string, scripts map[string]string) error {
		_, err := s.Publish.Edit(t.Context(), "ada", "x", "p", "", api.Edit{Source: source, Files: scripts}, true)
		return err
	}
	requireScripts := func(inDraft, inProject string) {
		t.Helper()
		drafted, err := s.Publish.DraftFile(t.Context(), "x", "p", "a.sql")
		require.NoError(t, err)
		applied, err := s.Publish.ProjectFile(t.Context(), "x", "a.sql")
		require.NoError(t, err)
		require.Equal(t, []string{inDraft, inProject}, []string{drafted.Source, applied.Source})
	}

	both := api.Edit{Source: reading("choose"), Files: map[string]string{"a.sql": renamed}}
	review, err := s.Publish.Review(t.Context(), "x", "p", both, false)
	require.NoError(t, err)
	require.False(t, review.Diagnostics.HasErrors(), review.Diagnostics)
	require.ErrorContains(t, save(both.Source, nil), `unknown task "pick"`)
	require.ErrorContains(t, save(both.Source, map[string]string{"project.yaml": ""}), "not one of the project's scripts")
	_, err = s.Publish.Edit(t.Context(), "ada", "x", "p", "", both, false)
	require.ErrorContains(t, err, "files go with a draft")
	requireScripts(old, old)

	require.NoError(t, save(both.Source, both.Files))
	require.NoError(t, save("# Again.\n"+both.Source, nil))
	requireScripts(renamed, old)
	_, err = publishDraft(s, "p", api.Release{})
	require.NoError(t, err)
	requireScripts(renamed, renamed)

	require.NoError(t, save(both.Source, map[string]string{"a.sql": "SELECT 1"}))
	require.NoError(t, save(both.Source, both.Files))
	_, err = s.Publish.SetProjectFile(t.Context(), "bo", "x", "a.sql", "", api.ProjectFile{Source: "SELECT 2"})
	require.NoError(t, err)
	requireScripts("SELECT 2", "SELECT 2")
}
