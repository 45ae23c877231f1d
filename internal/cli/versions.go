package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
)

// versionArgs reads version numbers that were given as arguments over those given as flags.
func versionArgs(args []string, numbers ...*int) (err error) {
	for i, arg := range args {
		*numbers[i], err = strconv.Atoi(strings.TrimPrefix(arg, "v"))
		if err != nil || *numbers[i] < 1 {
			return api.Invalid("%q is not a version's number", arg)
		}
	}
	return nil
}

func (a *app) versions() *cobra.Command {
	return a.onPipeline("versions", "List a pipeline's versions", func(ctx context.Context, c *api.Client, name api.Name, _ []string) error {
		versions, err := api.Collect[api.Version](ctx, c, name.Path("versions"), nil, 0)
		return showList(a, versions, err, "VERSION|PUBLISHED|BY|MESSAGE", func(v api.Version) []string {
			return []string{strconv.Itoa(v.Number), clock(&v.CreatedAt), v.Author, oneLine(v.Message)}
		})
	})
}

func (a *app) diff() *cobra.Command {
	var from, to int
	var draft bool
	command := a.onPipeline(
		"diff [FROM] [TO]",
		"Compare two versions; by default the newest with the one before",
		func(ctx context.Context, c *api.Client, name api.Name, args []string) error {
			if err := versionArgs(args, &from, &to); err != nil {
				return err
			}
			query := url.Values{"from": {strconv.Itoa(from)}, "to": {strconv.Itoa(to)}, "draft": {strconv.FormatBool(draft)}}
			diff, err := api.Get[api.Diff](ctx, c, name.Path("diff"), query)
			if err != nil {
				return err
			}
			return show(a, diff, func() {
				if diff.Text == "" {
					a.err.printf("There is no difference.\n")
				}
				for line := range strings.Lines(diff.Text) {
					a.out.printf("%s\n", a.out.paint(map[byte]colour{'+': green, '-': red, '@': cyan}[line[0]], strings.TrimSuffix(line, "\n")))
				}
			})
		},
	)
	command.Flags().BoolVar(&draft, "draft", false, "compare with the draft")
	return command
}

func (a *app) publish() *cobra.Command {
	var release api.Release
	command := a.onPipeline(
		"publish",
		"Publish a pipeline's draft",
		func(ctx context.Context, c *api.Client, name api.Name, _ []string) error {
			return a.showPipeline(api.Send[api.Pipeline](ctx, c, api.Post(name.Path("publish"), ""), release))
		},
	)
	command.Flags().StringVarP(&release.Message, "message", "m", "", "what changed, and why")
	command.Flags().BoolVar(&release.Overwrite, "overwrite", false, "replace what was published after the draft was begun")
	return command
}

func (a *app) discard() *cobra.Command {
	return a.onPipeline("discard", "Discard a pipeline's draft", func(ctx context.Context, c *api.Client, name api.Name, _ []string) error {
		err := do(ctx, c, http.MethodDelete, name.Path("draft"), nil)
		if err == nil {
			a.err.printf("Discarded the draft of %s.\n", name)
		}
		return err
	})
}

func (a *app) rollback() *cobra.Command {
	var release api.Release
	command := a.onPipeline(
		"rollback [VERSION]",
		"Publish an earlier version again, as a new one",
		func(ctx context.Context, c *api.Client, name api.Name, args []string) error {
			if err := versionArgs(args, &release.Version); err != nil {
				return err
			}
			return a.showPipeline(api.Send[api.Pipeline](ctx, c, api.Post(name.Path("rollback"), ""), release))
		},
	)
	command.Flags().IntVar(&release.Version, "version", 0, "the version to return to (default the one before the newest)")
	command.Flags().StringVarP(&release.Message, "message", "m", "", "why")
	return command
}

func (a *app) export() *cobra.Command {
	var number int
	var out string
	command := a.onPipeline(
		"export [VERSION]",
		"Print a pipeline's file, or write it out with its project's files",
		func(ctx context.Context, c *api.Client, name api.Name, args []string) error {
			if err := versionArgs(args, &number); err != nil {
				return err
			}
			if out != "" {
				return exportTo(ctx, c, name, number, out)
			}
			version, err := api.Get[api.Version](ctx, c, name.Path("versions", strconv.Itoa(number)), nil)
			if err != nil {
				return err
			}
			return show(a, version, func() { a.out.printf("%s", version.Source) })
		},
	)
	command.Flags().IntVar(&number, "version", 0, "the version (default the newest)")
	command.Flags().StringVar(&out, "out", "", "write all its files into this `folder`; none is replaced")
	return command
}

func exportTo(ctx context.Context, c *api.Client, name api.Name, number int, dir string) error {
	answer, err := c.Do(
		ctx,
		api.Request{Method: http.MethodGet, Path: name.Path("export"), Query: url.Values{"version": {strconv.Itoa(number)}}},
	)
	if err != nil {
		return err
	}
	archive, remove, err := files.Spool(answer.Body)
	if err != nil {
		return errors.Join(err, answer.Body.Close())
	}
	defer remove()
	err = os.CopyFS(dir, archive)
	if errors.Is(err, os.ErrExist) {
		err = fmt.Errorf("%w; an export replaces nothing, so give --out a new folder", err)
	}
	return errors.Join(err, answer.Body.Close())
}
