package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer"
	"github.com/tideway-dev/tideway/internal/importer/dolphin"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// importedProject is what an import from a database says of one project.
type importedProject struct {
	Project string `json:"project"`
	Folder  string `json:"folder"`
	*importer.Result
}

// importDolphin is importFrom with the further source of a database.
func (a *app) importDolphin() *cobra.Command {
	command := a.importFrom(importer.DolphinScheduler, "Import DolphinScheduler's database, its exported JSON, or a folder or zip of that")
	command.Use = "dolphinscheduler {SRC | --database URL} --out DIR"
	flags := command.Flags()
	address := flags.String("database", "", "the `URL` of its metadata database, which is only read; each project gets a folder in --out")
	only := flags.StringArray("project", nil, "with --database, the `name` of a project to import; repeat it for more (default all)")
	oneSource, fromFiles := command.Args, command.RunE
	command.Args = func(command *cobra.Command, args []string) error {
		switch {
		case flags.Changed("database") && len(args) > 0:
			return errors.New("give either SRC or --database")
		case flags.Changed("database"):
			return nil
		case len(*only) > 0:
			return errors.New("--project is for --database")
		}
		return oneSource(command, args)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if !flags.Changed("database") {
			return fromFiles(command, args)
		}
		a.began = true
		return a.importDatabase(command.Context(), *address, *only, flags.Lookup("out").Value.String(), flags.Lookup("mapping").Value.String())
	}
	return command
}

// importDatabase writes nothing unless every project can be translated.
func (a *app) importDatabase(ctx context.Context, address string, only []string, out, mapping string) error {
	projects, err := readDolphinDatabase(ctx, address)
	if err == nil {
		projects, err = chooseProjects(projects, only)
	}
	if err != nil {
		return invalid(err)
	}
	var imported []importedProject
	var faults pipeline.Diagnostics
	for _, p := range projects {
		folder := filepath.Join(out, p.Name)
		options, err := importOptions(folder, mapping)
		if err != nil {
			return invalid(err)
		}
		result, err := importer.ImportStored(p, options)
		own, isFault := errors.AsType[pipeline.Diagnostics](err)
		if err != nil && !isFault {
			return invalid(err)
		}
		for _, fault := range own {
			fault.File = p.Name + "/" + fault.File
			faults = append(faults, fault)
		}
		imported = append(imported, importedProject{p.Title, folder, result})
	}
	if len(faults) > 0 {
		return api.InvalidFiles(faults)
	}
	for _, p := range imported {
		if err := p.Save(p.Folder); err != nil {
			return err
		}
	}
	return show(a, imported, func() {
		for _, p := range imported {
			a.out.printf("%s: %s\n", p.Folder, p.Summary())
		}
		a.out.printf("Each folder has its report in %s\n", importer.ReportFile)
	})
}

func chooseProjects(projects []importer.StoredProject, only []string) ([]importer.StoredProject, error) {
	if len(projects) == 0 {
		return nil, errors.New("this database has no workflows")
	}
	titles := derive.Each(projects, func(p importer.StoredProject) string { return p.Title })
	for _, name := range only {
		if !slices.Contains(titles, name) {
			return nil, fmt.Errorf("no project with workflows is named %q; there are %s", name, strings.Join(titles, ", "))
		}
	}
	return slices.DeleteFunc(projects, func(p importer.StoredProject) bool { return len(only) > 0 && !slices.Contains(only, p.Title) }), nil
}

// readDolphinDatabase reads it in one transaction, which sees one moment and can change nothing.
func readDolphinDatabase(ctx context.Context, written string) (projects []importer.StoredProject, err error) {
	address, err := url.Parse(strings.TrimPrefix(strings.TrimSpace(written), "jdbc:")) // as in DolphinScheduler's own settings
	if err != nil {
		address = &url.URL{} // the error's text would show the password
	}
	var begin []string
	var currentSchema string
	switch dialect, _ := database.DialectOf(address.Scheme); dialect {
	case sqlparse.Postgres:
		begin, currentSchema = []string{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "SET LOCAL DateStyle = ISO"}, "current_schema()"
		if options := address.Query(); options.Has("currentSchema") {
			options.Set("search_path", options.Get("currentSchema"))
			options.Del("currentSchema")
			address.RawQuery = options.Encode()
		}
	case sqlparse.MySQL:
		begin = []string{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"}
		currentSchema = "database()"
		if user, password := database.Login(address); password == "" {
			address.User = url.UserPassword(user, os.Getenv("MYSQL_PWD"))
		}
	default:
		return nil, errors.New("--database must be like mysql://user@host/dolphinscheduler or postgres://user@host/dolphinscheduler; " +
			"percent-encode a password in it, or give that in MYSQL_PWD or PGPASSWORD")
	}
	conn, err := database.Open(ctx, address, database.Options{})
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	query := func(sql string) ([]dolphin.Row, error) {
		result, err := conn.Run(ctx, sqlparse.Statement{Text: sql, Line: 1}, database.Keep{Rows: math.MaxInt, Bytes: math.MaxInt})
		if err != nil {
			return nil, fmt.Errorf("read the database: %w", err)
		}
		return derive.Each(result.Rows, func(values []pipeline.Value) dolphin.Row {
			row := dolphin.Row{}
			for i, value := range values {
				if !value.IsNull() {
					row[strings.ToLower(result.Columns[i])] = value.String()
				}
			}
			return row
		}), nil
	}
	for _, statement := range begin {
		if _, err := query(statement); err != nil {
			return nil, err
		}
	}
	return dolphin.ReadDatabase(query, currentSchema)
}
