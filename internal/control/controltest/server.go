// Package controltest gives the tests of the server's packages a whole server on a real
// database, with no engine, and with a clock that they move.
package controltest

import (
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/testenv"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Server is a service that a test drives.
type Server struct {
	*control.Service
	Options control.Options
	T       *testing.T
	now     atomic.Pointer[func() time.Time]
}

// Setting changes the options that a server is made with.
type Setting func(*control.Options)

// New makes a server on SQLite, with the clock stopped at an RFC 3339 time.
func New(t *testing.T, at string, settings ...Setting) *Server {
	store, err := models.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db"), false)
	require.NoError(t, err)
	return on(t, store, at, settings)
}

// NewOnPostgres is New on a PostgreSQL database of the test's own.
func NewOnPostgres(t *testing.T, at string, settings ...Setting) *Server {
	store, err := models.OpenPostgres(t.Context(), testenv.Postgres(t))
	require.NoError(t, err)
	return on(t, store, at, settings)
}

// OnEachDatabase runs a test on SQLite and on PostgreSQL.
func OnEachDatabase(t *testing.T, at string, test func(*testing.T, *Server), settings ...Setting) {
	t.Run("sqlite", func(t *testing.T) { test(t, New(t, at, settings...)) })
	t.Run("postgres", func(t *testing.T) { test(t, NewOnPostgres(t, at, settings...)) })
}

func on(t *testing.T, store *models.Store, at string, settings []Setting) *Server {
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	start, err := time.Parse(time.RFC3339, at)
	require.NoError(t, err)
	s := &Server{T: t}
	s.StopAt(start)
	s.Options = control.Options{
		TaskTypes: tasks.Registry(),
		Store:     store, Temporal: txn.NoEngine{}, Blobs: files.Blobs{Dir: t.TempDir()}, Logs: files.Logs{Dir: t.TempDir()},
		Keys: []string{"key"}, Secret: func(string) (string, bool) { return "", false }, Now: s.Now, Logger: slog.New(slog.DiscardHandler),
	}
	for _, setting := range settings {
		setting(&s.Options)
	}
	s.Service, err = control.New(s.Options)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// Now reads the server's clock.
func (s *Server) Now() time.Time { return (*s.now.Load())() }

// StopAt stops the clock at a time.
func (s *Server) StopAt(t time.Time) { s.Follow(func() time.Time { return t }) }

// Follow has the server go by another clock, such as that of a workflow's test environment.
func (s *Server) Follow(now func() time.Time) { s.now.Store(&now) }

// Files are a project's, by slash path.
type Files map[string]string

// Apply publishes a project, as the administrator.
func (s *Server) Apply(project string, content Files) *api.Applied {
	s.T.Helper()
	applied, err := s.Publish.Apply(s.T.Context(), "test", project, content.Tree(), api.ApplyOptions{})
	require.NoError(s.T, err)
	return applied
}

// Tree gives the files as a file system.
func (f Files) Tree() fs.FS {
	tree := fstest.MapFS{}
	for name, content := range f {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return tree
}

// Write changes rows directly.
func (s *Server) Write(change func(txn.Tx) error) {
	s.T.Helper()
	require.NoError(s.T, s.DB.Write(s.T.Context(), change))
}
