package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/importer"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (a *app) imports() *cobra.Command {
	return family("import", "Translate another scheduler's project into a project folder",
		a.importFrom(importer.Azkaban, "Import an Azkaban project from its zip or folder"),
		a.importDolphin())
}

func (a *app) importFrom(tool importer.Tool, short string) *cobra.Command {
	var out, mapping string
	command := a.command(string(tool)+" SRC --out DIR", short, cobra.ExactArgs(1), func(_ context.Context, args []string) error {
		result, err := translate(tool, args[0], out, mapping)
		if faults, ok := errors.AsType[pipeline.Diagnostics](err); ok {
			for i := range faults {
				if faults[i].File == "." { // the source as a whole
					faults[i].File = args[0]
				} else if faults[i].File == importer.MappingFile && mapping != "" {
					faults[i].File = mapping
				}
			}
			return api.InvalidFiles(faults)
		} else if err != nil {
			return invalid(err)
		}
		if err := result.Save(out); err != nil {
			return err
		}
		return show(a, result, func() {
			a.out.printf("%s: %s\nThe report is %s\n", out, result.Summary(), filepath.Join(out, importer.ReportFile))
		})
	})
	command.Flags().StringVar(&out, "out", "", "the project's `folder`; pipelines that it already has are updated by name")
	command.Flags().
		StringVar(&mapping, "mapping", "", "a `file` that fills in placeholders, like the "+importer.MappingFile+" that an import writes")
	cobra.CheckErr(command.MarkFlagRequired("out"))
	return command
}

func translate(tool importer.Tool, src, out, mapping string) (*importer.Result, error) {
	from, fromErr := filepath.Abs(src)
	to, toErr := filepath.Abs(out)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	} else if inside, err := filepath.Rel(from, to); err == nil && filepath.IsLocal(inside) {
		return nil, errors.New("--out must be outside the source, or the next import would take it in")
	}
	source, err := openSource(src)
	if err != nil {
		return nil, err
	}
	options, err := importOptions(out, mapping)
	if err != nil {
		return nil, err
	}
	options.Name = filepath.Base(to)
	return importer.Import(tool, source, options)
}

// importOptions finds what a project's folder has already, and reads the mapping file, if one is named.
func importOptions(out, mapping string) (options importer.Options, err error) {
	options.Kinds = tasks.Registry().Kinds()
	if info, err := os.Stat(out); err == nil && !info.IsDir() {
		return options, errors.New("--out must be a folder, and " + out + " is a file")
	} else if err == nil {
		options.Existing = os.DirFS(out)
	}
	if mapping != "" {
		options.Mapping, err = readText(mapping)
	}
	return options, err
}

func openSource(src string) (fs.FS, error) {
	info, err := os.Stat(src)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New(src + ": there is no such file or folder")
	} else if err != nil || info.IsDir() {
		return os.DirFS(src), err
	}
	file, err := os.Open(src)
	if err != nil {
		return nil, err
	}
	source, err := importer.Open(filepath.ToSlash(src), file)
	return source, errors.Join(err, file.Close())
}
