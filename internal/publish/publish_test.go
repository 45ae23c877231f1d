package publish_test

import (
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const (
	now     = "2027-03-01T00:00:00Z"
	oneTask = "tasks: [{name: t, shell: 'true'}]"
)

func changes(applied *api.Applied) []string {
	var lines []string
	for _, p := range applied.Pipelines {
		lines = append(lines, fmt.Sprint(p.Name, " ", p.Change, " ", p.Version))
	}
	return lines
}

// fileOf reads a file of pipeline p's newest version.
func fileOf(s *controltest.Server, file string) string {
	tree, err := s.Publish.Export(s.T.Context(), "x", "p", 0)
	require.NoError(s.T, err)
	content, err := fs.ReadFile(tree, file)
	require.NoError(s.T, err)
	return string(content)
}

func TestApplyVersionsOnlyWhatChanged(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		content := controltest.Files{"p.pipeline.yaml": oneTask, "q.pipeline.yaml": oneTask}
		apply := func(options api.ApplyOptions) []string {
			applied, err := s.Publish.Apply(t.Context(), "test", "x", content.Tree(), options)
			require.NoError(t, err)
			return changes(applied)
		}
		first := s.Apply("x", content)
		assert.Equal(t, []string{"p created 1", "q created 1"}, changes(first))
		assert.Equal(t, first.Revision, s.Apply("x", content).Revision)

		content["p.pipeline.yaml"] = "description: new\n" + oneTask
		delete(content, "q.pipeline.yaml")
		assert.Equal(t, []string{"p updated 2", "q deleted 1"}, apply(api.ApplyOptions{Prune: true, DryRun: true}))
		assert.Equal(t, []string{"p updated 2", "q kept 1"}, apply(api.ApplyOptions{}))
		assert.Equal(t, []string{"p unchanged 2", "q deleted 1"}, apply(api.ApplyOptions{Prune: true}))
	})
}

func TestApplyThatBreaksAKeptPipelinePublishesNothing(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{"project.yaml": "pools: {db: 1}", "p.pipeline.yaml": "tasks: [{name: t, pool: db, shell: 'true'}]"})
	_, err := s.Publish.Apply(t.Context(), "test", "x", controltest.Files{"q.pipeline.yaml": oneTask}.Tree(), api.ApplyOptions{})
	require.ErrorContains(t, err, `unknown pool "db"`)
	_, err = s.Publish.Pipeline(t.Context(), "x", "q")
	require.ErrorContains(t, err, `has no pipeline "q"`)
}

func TestConcurrentEditsAllStay(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		first := s.Apply("x", controltest.Files{"p.pipeline.yaml": oneTask})
		names := []string{"a.sql", "b.sql", "c.sql", "d.sql", "e.sql"}
		var editors sync.WaitGroup
		for _, name := range names {
			editors.Go(func() {
				_, err := s.Publish.SetProjectFile(t.Context(), "test", "x", name, "", api.ProjectFile{Source: "-- " + name})
				assert.NoError(t, err)
			})
		}
		editors.Wait()
		_, err := s.Publish.SetProjectFile(
			t.Context(),
			"test",
			"x",
			"a.sql",
			fmt.Sprintf(`"%d"`, first.Revision),
			api.ProjectFile{Source: "-- stale"},
		)
		require.True(t, api.Refused(err), "an edit of an old revision is refused: %v", err)
		for _, name := range names {
			assert.Equal(t, "-- "+name, fileOf(s, name))
		}
	})
}

func TestARollbackOutlastsEditsUntilTheFolderIsApplied(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{"p.pipeline.yaml": oneTask, "load.sql": "good"})
	folder := controltest.Files{"p.pipeline.yaml": oneTask, "load.sql": "bad"}
	s.Apply("x", folder)
	rolledBack, err := s.Publish.Release(t.Context(), "test", "x", "p", "", 0, api.Release{})
	require.NoError(t, err)
	assert.Equal(t, 3, rolledBack.Version)
	assert.Equal(t, "good", fileOf(s, "load.sql"))

	_, err = s.Publish.SetProjectFile(t.Context(), "test", "x", "other.sql", "", api.ProjectFile{Source: "new"})
	require.NoError(t, err)
	assert.Equal(t, []string{"good", "new"}, []string{fileOf(s, "load.sql"), fileOf(s, "other.sql")})

	applied := s.Apply("x", folder)
	assert.Contains(t, applied.Changes, api.ChangedPart{Kind: api.PartFile, Name: "load.sql", Change: api.Updated})
	assert.Equal(t, "bad", fileOf(s, "load.sql"))
}

func TestTheSweepSparesAFileOnItsWayIntoTheDatabase(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		blobs := s.Options.Blobs
		s.Write(func(tx txn.Tx) error { return models.Put(tx.Rows, &models.Installation{ID: "ours"}) })
		require.NoError(t, blobs.Mark("ours"))
		s.Apply("x", controltest.Files{"p.pipeline.yaml": oneTask, "load.sql": "kept"})
		replaced, err := s.Publish.Upload(t.Context(), "test", "x", "job.jar", strings.NewReader("old"))
		require.NoError(t, err)
		assert.EqualValues(t, 3, replaced.Size)
		sweep := func() bool {
			more, err := s.Publish.SweepFiles(t.Context())
			require.NoError(t, err)
			return more
		}

		upload := &models.Upload{Project: "x", Path: "job.jar"}
		require.NoError(t, s.Publish.StoringFiles(t.Context(), func() error {
			upload.Digest, err = blobs.Put(strings.NewReader("new"))
			require.NoError(t, err)
			assert.True(t, sweep(), "the sweep must come back later")
			s.Write(func(tx txn.Tx) error { return models.Put(tx.Rows, upload) })
			return nil
		}))
		assert.False(t, sweep())
		content, err := blobs.Read(upload.Digest)
		require.NoError(t, err)
		assert.Equal(t, "new", string(content))
		assert.Equal(t, "kept", fileOf(s, "load.sql"))
		_, err = blobs.Read(replaced.Digest)
		assert.ErrorIs(t, err, fs.ErrNotExist)

		theirs, err := blobs.Put(strings.NewReader("of another database"))
		require.NoError(t, err)
		require.NoError(t, blobs.Mark("theirs"))
		sweep()
		_, err = blobs.Read(theirs)
		assert.NoError(t, err)
	})
}
