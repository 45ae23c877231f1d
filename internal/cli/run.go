package cli

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (a *app) run() *cobra.Command {
	o := instance.Options{Listen: "127.0.0.1:0", Version: version()}
	var launch launchFlags
	var profile string
	command := a.command(
		"run PATH [NAME]",
		"Run one pipeline to its end, on a private engine",
		cobra.RangeArgs(1, 2),
		func(ctx context.Context, args []string) error {
			if o.Slots < 1 {
				return api.Invalid("--slots must be at least 1")
			}
			p, chosen, clock, err := a.loadPipeline(args, profile)
			if err != nil {
				return err
			}
			start, err := launch.in(clock.Zone)
			if err != nil {
				return err
			}
			if err := chosen.CheckLaunch(start.Launch, p.Settings); err != nil {
				return invalid(err)
			}
			return a.runPrivately(ctx, o, p, api.Name{Project: p.Name, Pipeline: chosen.Name}, start)
		},
	)
	flags := command.Flags()
	workerFlags(flags, &o)
	fromEnvironment(command)
	flags.StringVar(&o.Dir, "data", "", "keep the run in this `folder`, for ${prev:key}, --borrow or a later serve")
	flags.StringVar(&profile, "profile", "", "one of the project's profiles")
	launch.addSingle(flags)
	return command
}

func (a *app) runPrivately(ctx context.Context, o instance.Options, p project, name api.Name, start api.Start) (err error) {
	defer keepWritingOnBrokenPipe()()
	logs := newTaskLogs(a.err)
	o.Logger, o.Settings.Tap = slog.New(slog.NewTextHandler(a.err, &slog.HandlerOptions{Level: slog.LevelError})), logs.write
	in, err := instance.Start(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	in.Serve()
	if err := in.Control.Publish.ApplyInPlace(ctx, auth.Administrator, p.root, p.Project); err != nil {
		return err
	}
	// From here on an interrupt cancels the run, and must not cut short the calls that do so.
	interrupted, ctx := ctx.Done(), context.WithoutCancel(ctx)
	run, err := in.Client.Start(ctx, name, "", start)
	if err != nil {
		return err
	}
	console := &console{app: a, client: in.Client, run: run.ID, interrupted: interrupted}
	if _, err = a.watch(ctx, in.Client, run, logs.flush, console.attend); err != nil {
		return err
	}
	if err := in.Control.Runs.Drain(ctx, run.ID); err != nil {
		return err
	}
	alerts, err := api.Collect[api.Alert](ctx, in.Client, "/alerts", url.Values{"run": {run.ID}}, 0)
	for _, alert := range alerts {
		if alert.State != pipeline.Succeeded {
			a.err.printf("tideway: an alert by %s was not delivered: %s\n", alert.Channel, alert.Error)
		}
	}
	if err != nil {
		return err
	}
	if run, err = in.Client.Run(ctx, run.ID, 0); err != nil {
		return err
	}
	return a.conclude(ctx, in.Client, run)
}

// keepWritingOnBrokenPipe keeps `tideway run | head` from killing the process with its tasks still running.
func keepWritingOnBrokenPipe() (restore func()) {
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	return func() { signal.Stop(broken) }
}
