// Package cli holds the commands. Each is a thin call to the API client or to a package below.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
)

// app is what every command shares.
type app struct {
	in       io.Reader
	out, err *screen

	json          bool
	server, token string
	known         instance.Known // what was remembered of the server, if anything
	began         bool           // the call was well formed, and its command has started
}

// Main runs a command line, and returns the exit status.
func Main(args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{in: in, out: newScreen(out), err: newScreen(errOut)}
	root := a.root()
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(errOut)

	// The first signal asks a command to wind up; a second has its usual effect.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)

	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !a.began:
		a.err.printf("tideway: %v\nSee %s --help.\n", err, command.CommandPath())
		return exitInvalid
	}
	return a.report(err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "tideway",
		Short:         "Tideway runs data pipelines, durably.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Without a server:", []*cobra.Command{
			a.initProject(), a.run(), a.validate(), a.graph(), a.test(), a.render(), a.schedule(), a.lineage(), a.imports(), a.schema(),
		}},
		{"Running a server:", []*cobra.Command{a.serve(), a.worker(), a.workers(), a.backup(), a.restore()}},
		{"People and permissions:", []*cobra.Command{
			a.login(), a.logout(), a.signIn(), a.users(), a.projects(), a.tokens(), a.secrets(), a.shared(), a.audit(),
		}},
		{"Pipelines on a server:", []*cobra.Command{
			a.apply(), a.pipelines(), a.versions(), a.diff(), a.export(), a.publish(), a.discard(), a.rollback(), a.delete(),
			a.online(true), a.online(false),
		}},
		{"Runs on a server:", []*cobra.Command{a.start(), a.runs(), a.backfill(), a.backfills(), a.repair(), a.repairs(), a.pools(), a.dates(), a.uploads(), a.connections(), a.alerts()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.command("version", "Print the version", cobra.NoArgs, func(context.Context, []string) error {
		a.out.printf("tideway %s\n", version())
		return nil
	}))
	a.completeArguments(root)
	return root
}

// released is set by `make release`.
var released string

func version() string {
	if released != "" {
		return released
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// command makes a command that needs no server.
func (a *app) command(use, short string, fit cobra.PositionalArgs, do func(ctx context.Context, args []string) error) *cobra.Command {
	check := func(command *cobra.Command, args []string) error {
		if fit(command, args) != nil { // cobra would only count them
			return fmt.Errorf("the arguments do not fit.\nUsage: %s", command.UseLine())
		}
		return nil
	}
	return &cobra.Command{Use: use, Short: short, Args: check, RunE: func(command *cobra.Command, args []string) error {
		a.began = true
		return do(command.Context(), args)
	}}
}

// family makes a command that only holds others.
func family(use, short string, members ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(members...)
	return command
}

// fromEnvironment lets TIDEWAY_SOME_FLAG stand for --some-flag, for the command's flags so far.
func fromEnvironment(command *cobra.Command) {
	var flags []*pflag.Flag
	command.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag) })
	command.PreRunE = func(*cobra.Command, []string) error {
		for _, flag := range flags {
			name := "TIDEWAY_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			if value := os.Getenv(name); value != "" && !flag.Changed {
				if err := flag.Value.Set(value); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
		}
		return nil
	}
}

const (
	exitFailed  = 1
	exitInvalid = 2
)

// exit ends a command that has already said what went wrong.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// report prints an error, and gives the exit status for it.
func (a *app) report(err error) int {
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	if problem := api.ProblemOf(err); problem != nil && len(problem.Diagnostics) > 0 {
		a.err.printf("%s\n", problem.Diagnostics.Error())
	} else if errors.Is(err, context.Canceled) {
		a.err.printf("tideway: interrupted\n")
	} else {
		a.err.printf("tideway: %v\n", err)
	}
	switch api.StatusOf(err) {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return exitInvalid
	}
	return exitFailed
}

// invalid marks an error, if there is one, as a fault in the call or its input.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return api.Invalid("%v", err)
}
