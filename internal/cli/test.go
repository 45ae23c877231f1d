package cli

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipetest"
)

func (a *app) test() *cobra.Command {
	var profile, only, junit string
	command := a.command(
		"test PATH",
		"Run a project's pipeline tests, with stand-ins for the tasks and time skipped",
		cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			cases, err := a.loadTests(args[0], profile)
			if err != nil {
				return err
			}
			cases = slices.DeleteFunc(cases, func(c pipetest.Case) bool { return !strings.Contains(c.Name, only) })
			if len(cases) == 0 {
				return api.Invalid("no tests found; they are in files named like x.test.yaml, beside x.pipeline.yaml")
			}
			results, failed := make([]pipetest.Result, len(cases)), 0
			for i, c := range cases {
				if results[i], err = c.Run(ctx); err != nil {
					return err
				}
				failed += min(len(results[i].Differences), 1)
			}
			if err := a.showTests(results, failed, junit); err != nil || failed == 0 {
				return err
			}
			return exit(exitFailed)
		},
	)
	command.Flags().StringVar(&profile, "profile", "", "one of the project's profiles")
	command.Flags().StringVar(&only, "run", "", "only the tests whose names hold this `text`")
	command.Flags().StringVar(&junit, "junit", "", "also write JUnit XML to this `file`")
	return command
}

// loadTests reads the tests of a project, of a folder in it, or of one test or pipeline file.
func (a *app) loadTests(at, profile string) ([]pipetest.Case, error) {
	p, err := findProject(at)
	if err != nil {
		return nil, err
	}
	entry := p.entry
	if p, err = a.loadProject(p.shown, "", profile); err != nil {
		return nil, err
	}
	tree := os.DirFS(p.root)
	names, err := pipeline.ListUnignored(tree)
	if err != nil {
		return nil, invalid(err)
	}
	stem, _, _ := strings.Cut(entry, ".pipeline.")
	names = slices.DeleteFunc(names, func(name string) bool {
		chosen := entry == "" || name == entry || strings.HasPrefix(name, entry+"/") || strings.HasPrefix(name, stem+".test.")
		return !chosen || !pipeline.IsTestFile(name)
	})
	cases, problems := pipetest.Load(p.root, tree, p.Project, names)
	p.locate(problems)
	if problems.HasErrors() {
		return nil, api.InvalidFiles(problems)
	}
	return cases, nil
}

func (a *app) showTests(results []pipetest.Result, failed int, junit string) error {
	if junit != "" {
		var report bytes.Buffer
		if err := pipetest.WriteJUnit(&report, results); err != nil {
			return err
		}
		if err := os.WriteFile(junit, report.Bytes(), 0o666); err != nil {
			return err
		}
	}
	return show(a, results, func() {
		for _, result := range results {
			verdict := a.out.paint(green, "ok  ")
			if len(result.Differences) > 0 {
				verdict = a.out.paint(red, "FAIL")
			}
			a.out.printf("%s  %s: %s\n", verdict, result.File, oneLine(result.Name))
			for _, difference := range result.Differences {
				a.out.printf("      %s\n", strings.ReplaceAll(difference, "\n", "\n      "))
			}
		}
		a.out.printf("%d passed, %d failed\n", len(results)-failed, failed)
	})
}
