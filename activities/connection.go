package activities

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlitepath"
)

// TestConnection signs in to what a connection names, and says what answered,
// without any secret. SQLite files are looked for only if root, their project's folder, is given.
func (r Registry) TestConnection(
	ctx context.Context, name string, params pipeline.Values, source pipeline.Source, root string,
) api.ConnectionTest {
	ctx, cancel := context.WithTimeout(ctx, PollTimeout)
	defer cancel()
	result, secrets := api.ConnectionTest{Name: name}, &masker{}
	in := pipeline.Inputs{Params: params, Time: time.Now(), Date: calendar.DateOf(time.Now())}
	address, err := pipeline.NewScope(in, source, secrets.add).Connection(pipeline.ConnectionName(name))
	switch {
	case err != nil:
	case root == "" && strings.HasPrefix(address.Scheme, "sqlite"):
		result.Answer = "SQLite, which was not opened: its file is on the worker"
	default:
		address, err = inFolder(address, sqlitepath.Folder{Dir: root})
		if err == nil {
			result.Answer, err = r.signIn(ctx, address)
		}
	}
	if err != nil {
		result.Answer, result.Error = "", secrets.text(err.Error())
	}
	return result
}

// inFolder gives a SQLite database's URL the absolute path of its file, in Path.
func inFolder(address *url.URL, folder sqlitepath.Folder) (*url.URL, error) {
	if !strings.HasPrefix(address.Scheme, "sqlite") {
		return address, nil
	}
	file, err := folder.Locate(pipeline.DatabaseOf(address))
	return &url.URL{Scheme: address.Scheme, Path: filepath.ToSlash(file), RawQuery: address.RawQuery}, err
}

// LocateConnection resolves a connection. A SQLite database's path comes back
// absolute, in Path, in a folder that outlasts the run.
func (a *Attempt) LocateConnection(name pipeline.ConnectionName) (*url.URL, error) {
	address, err := a.Connection(name)
	if err != nil || !strings.HasPrefix(address.Scheme, "sqlite") {
		return address, err
	}
	folder := a.SQLiteFolder()
	address, err = inFolder(address, folder)
	if err != nil {
		return nil, fmt.Errorf("connection %q: %w", name, err)
	}
	needed := folder.Dir
	if file := filepath.FromSlash(address.Path); strings.HasPrefix(file, folder.Dir+string(filepath.Separator)) {
		needed = filepath.Dir(file)
	}
	return address, os.MkdirAll(needed, 0o700)
}

// SQLiteFolder says which SQLite files the task may open.
func (a *Attempt) SQLiteFolder() sqlitepath.Folder {
	w := a.runner.workspaces
	return sqlitepath.Folder{Dir: w.projectDataDir(a.Spec), Reserved: append([]string{w.projectsDir()}, w.Reserved...)}
}
