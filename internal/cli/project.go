package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// project is a project on disk, or the part of one that a path names.
type project struct {
	*pipeline.Project
	root, entry string
	shown       string               // the root as the user would type it
	diagnostics pipeline.Diagnostics // with paths as the user would type them
}

// findProject finds the project that a path is in, and loads nothing.
func findProject(path string) (p project, err error) {
	p.root, p.entry, err = pipeline.Locate(path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, api.Invalid("%s: there is no such file or folder", path)
	} else if err != nil {
		return p, invalid(err)
	}
	p.shown = p.root
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		if relative, err := filepath.Rel(here, p.root); err == nil {
			p.shown = relative
		}
	}
	return p, nil
}

// readProject loads what a path holds; with a name, only that pipeline and what it links to.
func readProject(path, only, profile string) (p project, err error) {
	if p, err = findProject(path); err != nil {
		return p, err
	}
	p.Project, p.diagnostics = pipeline.Load(os.DirFS(p.root), pipeline.LoadOptions{
		Kinds: tasks.Registry().Kinds(), Name: filepath.Base(p.root), Profile: profile, Entry: p.entry, Only: only, Now: time.Now(),
	})
	p.locate(p.diagnostics)
	return p, nil
}

// published returns the files that a server is given, and says what is left out.
// It refuses a project that would run otherwise there than from its folder.
func (a *app) published(p project, profile string) (fs.FS, error) {
	tree, problems := p.publish(profile)
	if problems.HasErrors() {
		return nil, api.InvalidFiles(problems)
	}
	if len(problems) > 0 {
		a.err.printf("%s\n", problems.Error())
	}
	if len(tree.Ignored) > 0 {
		a.err.printf("Ignored, and not published: %s\n", phrase.Clip(oneLine(strings.Join(tree.Ignored, ", ")), 300))
	}
	return tree, nil
}

func (p project) publish(profile string) (*pipeline.Published, pipeline.Diagnostics) {
	options := pipeline.LoadOptions{Kinds: tasks.Registry().Kinds(), Profile: profile, Entry: p.entry}
	tree, problems := pipeline.Publish(os.DirFS(p.root), p.root, options)
	p.locate(problems)
	return tree, problems
}

// locate gives diagnostics the paths that the user would type.
func (p project) locate(diagnostics pipeline.Diagnostics) {
	for i := range diagnostics {
		diagnostics[i].File = filepath.Join(p.shown, filepath.FromSlash(diagnostics[i].File))
	}
}

// located is locate for the diagnostics in a server's refusal.
func (p project) located(err error) error {
	if problem := api.ProblemOf(err); problem != nil {
		p.locate(problem.Diagnostics)
	}
	return err
}

// loadProject is readProject for a command that goes on to use the project.
func (a *app) loadProject(path, only, profile string) (project, error) {
	p, err := readProject(path, only, profile)
	switch {
	case err != nil:
	case p.diagnostics.HasErrors():
		err = api.InvalidFiles(p.diagnostics)
	case len(p.diagnostics) > 0:
		a.err.printf("%s\n", p.diagnostics.Error())
	}
	return p, err
}

// loadPipeline loads the one pipeline that PATH [NAME] means, and its clock.
func (a *app) loadPipeline(args []string, profile string) (p project, chosen *pipeline.Pipeline, clock pipeline.Clock, err error) {
	path, name := args[0], strings.Join(args[1:], "")
	if p, err = a.loadProject(path, name, profile); err != nil {
		return p, nil, clock, err
	}
	if info, err := os.Stat(filepath.Join(p.root, p.entry)); err == nil && info.IsDir() && name == "" && len(p.Pipelines) > 1 {
		names := derive.Each(p.Pipelines, func(candidate *pipeline.Pipeline) string { return candidate.Name })
		return p, nil, clock, api.Invalid("%s holds %d pipelines; name one after it: %s", path, len(names), strings.Join(names, ", "))
	}
	clock, err = p.Pipelines[0].Clock(p.Settings)
	return p, p.Pipelines[0], clock, invalid(err)
}

// profileErrors loads a sound project with each of its profiles.
func (p project) profileErrors(path string) (found pipeline.Diagnostics) {
	for _, profile := range derive.Keys(p.ProfileConnections) {
		with, _ := readProject(path, "", profile) // the path has been found
		for _, d := range with.diagnostics {
			if d.Severity == pipeline.SeverityError {
				d.Message = "with the profile " + profile + ": " + d.Message
				found = append(found, d)
			}
		}
	}
	return found
}

func (a *app) validate() *cobra.Command {
	var profile string
	command := a.command(
		"validate PATH",
		"Report a project's or a file's errors and warnings",
		cobra.ExactArgs(1),
		func(_ context.Context, args []string) error {
			p, err := readProject(args[0], "", profile)
			if err != nil {
				return err
			}
			if !p.diagnostics.HasErrors() {
				// What only keeps it from being published does not keep it from being run.
				_, problems := p.publish(profile)
				for _, problem := range problems {
					problem.Severity = pipeline.SeverityWarning
					p.diagnostics = append(p.diagnostics, problem)
				}
			}
			if profile == "" && !p.diagnostics.HasErrors() {
				p.diagnostics = append(p.diagnostics, p.profileErrors(args[0])...)
			}
			err = show(a, append(pipeline.Diagnostics{}, p.diagnostics...), func() {
				if len(p.diagnostics) > 0 {
					a.err.printf("%s\n", p.diagnostics.Error())
				}
				if !p.diagnostics.HasErrors() {
					a.out.printf(
						"%s: %s, no errors, %s\n",
						p.Name,
						phrase.Count(len(p.Pipelines), "pipeline"),
						phrase.Count(len(p.diagnostics), "warning"),
					)
				}
			})
			if err == nil && p.diagnostics.HasErrors() {
				return exit(exitInvalid)
			}
			return err
		},
	)
	command.Flags().StringVar(&profile, "profile", "", "one of the project's profiles")
	return command
}

func (a *app) schema() *cobra.Command {
	command := a.command("schema [pipeline|project]", "Print the JSON Schema of a pipeline file or of project.yaml, for editors",
		cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs), func(_ context.Context, args []string) error {
			schema := pipeline.Schema(tasks.Registry().Kinds())
			if len(args) == 1 && args[0] == "project" {
				schema = pipeline.ProjectSchema(tasks.Registry().Kinds())
			}
			a.out.printf("%s\n", strings.TrimSpace(string(schema)))
			return nil
		})
	command.ValidArgs = []string{"pipeline", "project"}
	return command
}
