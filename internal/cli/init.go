package cli

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-dev/tideway/internal/api"
)

//go:embed starter
var starter embed.FS

func (a *app) initProject() *cobra.Command {
	var folder, connection string
	command := a.command(
		"init [PATH]",
		"Start a project, with a pipeline and its test, or from a folder of SQL",
		cobra.MaximumNArgs(1),
		func(_ context.Context, args []string) error {
			if (folder == "") != (connection == "") {
				return api.Invalid("--sql and --connection go together")
			}
			if folder != "" {
				return a.initFromSQL(strings.Join(args, ""), folder, connection)
			}
			dir := filepath.Clean(strings.Join(args, ""))
			tree, err := fs.Sub(starter, "starter")
			if err != nil {
				return err
			}
			written, err := unclaimed(tree, dir)
			if err != nil {
				return err
			}
			if err := os.CopyFS(dir, tree); err != nil {
				return err
			}
			typed, err := syntax.Quote(dir, syntax.LangBash)
			if err != nil {
				return err
			}
			return show(a, written, func() {
				a.out.printf("%s\n", strings.Join(written, "\n"))
				a.err.printf("\nNext:\n  tideway run %[1]s\n  tideway test %[1]s\n  tideway serve %[1]s\n", typed)
			})
		},
	)
	command.Flags().StringVar(&folder, "sql", "", "make a project of this `folder` of .sql files")
	command.Flags().StringVar(&connection, "connection", "", "the `URL` of the database that they run on")
	return command
}

// unclaimed lists the paths that a tree's files would take in a folder, unless one is taken.
func unclaimed(tree fs.FS, dir string) (paths []string, err error) {
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if there, statErr := os.Stat(path); err == nil && statErr == nil && (!there.IsDir() || !entry.IsDir()) {
			return api.Invalid("%s exists, and init overwrites nothing; name a new folder, as in `tideway init my-project`", path)
		}
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}
