package cli

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/textfile"
)

const (
	sqlProject = `connections:
  dw: {url: %s}
`
	sqlPipeline = `# Each .sql file is a task, and the tables that they use put them in order.
sql_tasks:
  connection: dw
  files: %s
`
)

// initFromSQL makes a project, in dir or else in the folder itself, that runs a folder of SQL.
func (a *app) initFromSQL(dir, folder, connection string) error {
	dir = filepath.Clean(cmp.Or(dir, folder))
	root, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	below, inside := relativeTo(root, folder)
	if !inside {
		return api.Invalid("%s is not inside %s; leave out PATH to make the project in the folder itself", folder, dir)
	}
	files, err := pipeline.ListFiles(os.DirFS(folder))
	if err != nil {
		return api.Invalid("cannot read the folder %s: %v", folder, err)
	}
	files = slices.DeleteFunc(files, func(name string) bool { return !strings.EqualFold(filepath.Ext(name), ".sql") })
	if len(files) == 0 {
		return api.Invalid("the folder %s has no .sql file", folder)
	}
	connection, mode, err := connectionIn(root, connection)
	if err != nil {
		return err
	}
	drivers, searchPath := driversAmong(folder, files, connection)
	definition := fmt.Appendf(nil, sqlPipeline, strconv.Quote(below))
	if len(drivers) > 0 {
		definition = fmt.Appendf(definition, "  exclude: [%s]\n", strings.Join(derive.Each(drivers, strconv.Quote), ", "))
	}
	if len(searchPath) > 0 && strings.HasPrefix(connection, "postgres") && !strings.Contains(connection, "search_path") {
		separator := "?"
		if strings.Contains(connection, "?") {
			separator = "&"
		}
		connection += separator + "search_path=" + strings.Join(derive.Each(searchPath, url.QueryEscape), ",")
	}
	name := pipeline.NameFrom(filepath.Base(filepath.Join(root, below)), "sql")
	written := []string{filepath.Join(dir, "project.yaml"), filepath.Join(dir, name+".pipeline.yaml")}
	for _, path := range written {
		if _, err := os.Lstat(path); err == nil {
			return api.Invalid("%s exists, and init overwrites nothing; add `sql_tasks` to a pipeline of that project instead", path)
		}
	}
	if err := os.WriteFile(written[0], fmt.Appendf(nil, sqlProject, strconv.Quote(connection)), mode); err != nil {
		return err
	}
	if err := os.WriteFile(written[1], definition, 0o666); err != nil {
		return err
	}
	typed, err := syntax.Quote(dir, syntax.LangBash)
	if err != nil {
		return err
	}
	made, err := readProject(dir, "", "")
	if err != nil {
		return err
	}
	return show(a, written, func() {
		a.out.printf("%s\n", strings.Join(written, "\n"))
		if mode == privateFile {
			a.err.printf("\n%s holds a password. Before you commit it, write ${secret:dw_password} in its place.\n", written[0])
		}
		for _, driver := range drivers {
			a.err.printf("\n%s runs other files, so it is left out. If it does more, move that to a file of its own.\n", driver)
		}
		if made.diagnostics.HasErrors() {
			a.err.printf("\nBefore it can run:\n%s\n", made.diagnostics.Error())
		}
		a.err.printf("\nNext:\n  tideway graph %[1]s\n  tideway run %[1]s\n", typed)
	})
}

// driversAmong finds the files that have a client run the others, and the search path under which they all do so.
func driversAmong(folder string, files []string, connection string) (drivers, searchPath []string) {
	scheme, _, _ := strings.Cut(connection, ":")
	dialect, _ := pipeline.DialectOf(scheme)
	dialect = cmp.Or(dialect, sqlparse.Postgres)
	for _, file := range files {
		data, _ := os.ReadFile(filepath.Join(folder, file)) // loading the project reports one that cannot be read
		outline := sqlparse.OutlineOf(textfile.Decode(data), dialect)
		if !outline.Includes {
			continue
		}
		path := outline.Stretches[0].SearchPath
		if len(outline.Stretches) > 1 || len(drivers) > 0 && !slices.Equal(path, searchPath) {
			path = nil
		}
		drivers, searchPath = append(drivers, file), path
	}
	return drivers, searchPath
}

const privateFile fs.FileMode = 0o600

// connectionIn writes a URL as a project must hold it, and gives the mode that its file should have.
func connectionIn(root, typed string) (string, fs.FileMode, error) {
	if strings.Contains(typed, "${") { // a reference, such as a secret
		return typed, 0o666, nil
	}
	address, err := url.Parse(typed)
	if err != nil || address.Scheme == "" {
		return "", 0, api.Invalid("--connection must be a URL, such as postgres://user@host/database or sqlite:dw.db")
	}
	if _, err := database.DialectOf(address.Scheme); err != nil {
		return "", 0, invalid(err)
	}
	if _, has := address.User.Password(); has || address.Query().Has("password") {
		return typed, privateFile, nil
	}
	file := pipeline.DatabaseOf(address)
	if !strings.HasPrefix(address.Scheme, "sqlite") || filepath.IsAbs(file) {
		return typed, 0o666, nil
	}
	// It was typed from the working folder, and will be read from the project's.
	file, _ = relativeTo(root, file)
	moved := url.URL{Scheme: address.Scheme, Opaque: (&url.URL{Path: file}).EscapedPath(), RawQuery: address.RawQuery}
	return moved.String(), 0o666, nil
}

// relativeTo gives a slash path from root if it is inside, and otherwise an absolute one.
func relativeTo(root, name string) (path string, inside bool) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return name, false
	}
	below, err := filepath.Rel(root, absolute)
	if err != nil || !filepath.IsLocal(below) {
		return filepath.ToSlash(absolute), false
	}
	return filepath.ToSlash(below), true
}
