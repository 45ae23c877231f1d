package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/server"
)

// workerFlags registers what `run` and `serve` share.
func workerFlags(flags *pflag.FlagSet, o *instance.Options) {
	flags.IntVar(&o.Slots, "slots", 32, "how many tasks the built-in worker runs at once")
	durationVar(flags, &o.Grace, "grace", 10*time.Second, "how long a process has between TERM and KILL")
	flags.StringVar(&o.Settings.Mail.URL, "smtp", "", "the mail server, as smtp://user:password@host:587")
	flags.StringVar(&o.Settings.Mail.From, "smtp-from", "", "the sender of mail")
}

func (a *app) logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(a.err, &slog.HandlerOptions{Level: level}))
}

// dataDir is the data folder that a flag names, or the user's usual one.
func dataDir(flag string) (string, error) {
	if flag != "" {
		return flag, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", api.Invalid("give --data, since there is no home folder to keep it in")
	}
	return filepath.Join(home, ".tideway"), nil
}

func (a *app) serve() *cobra.Command {
	o := instance.Options{Version: version()}
	var profile string
	command := a.command("serve [PROJECT...]", "Run a server, and apply the projects named", cobra.ArbitraryArgs, func(ctx context.Context, paths []string) (err error) {
		if o.Slots < 0 {
			return api.Invalid("--slots cannot be negative")
		}
		if o.Dir, err = dataDir(o.Dir); err != nil {
			return err
		}
		projects := make([]project, len(paths))
		for i, path := range paths {
			if projects[i], err = a.loadProject(path, "", profile); err != nil {
				return err
			}
		}
		o.Logger = a.logger(slog.LevelInfo)
		in, err := instance.Start(ctx, o)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, in.Close()) }()
		for _, p := range projects {
			options := api.ApplyOptions{Message: "Applied as the server started", Profile: profile, Entry: p.entry}
			if _, err := in.Control.Apply(ctx, server.Administrator, p.Name, os.DirFS(p.root), options); err != nil {
				return err
			}
		}
		return a.host(ctx, in, o)
	})
	flags := command.Flags()
	workerFlags(flags, &o)
	flags.StringVar(&o.Dir, "data", "", "the data `folder` (default ~/.tideway)")
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:7878", "the address to listen on")
	flags.StringVar(&o.Token, "token", "", "the administrator's token (default the stored one, made at the first start)")
	flags.StringVar(&profile, "profile", "", "the profile to apply the projects with")
	flags.StringVar(&o.Settings.URL, "url", "", "the address at which people reach the server, for links in alerts")
	durationVar(flags, &o.Settings.Retention, "retention", 0, "how long to keep ended runs, such as 30d (default for ever)")
	durationVar(flags, &o.Settings.WorkerPatience, "worker-patience", 2*time.Minute, "how long an attempt waits for its worker to return")
	fromEnvironment(command)
	return command
}

// host answers requests until ctx ends.
func (a *app) host(ctx context.Context, in *instance.Instance, o instance.Options) error {
	if err := in.Announce(); err != nil {
		o.Logger.Warn("clients will not find this server by themselves; set TIDEWAY_SERVER and TIDEWAY_TOKEN", "error", err)
	}
	failed := in.Serve()
	a.err.printf("Tideway is serving at %s, with its data in %s\n", in.Client.URL, o.Dir)
	if in.First {
		a.err.printf("Sign in within an hour: %s%s\nThe token for the API is in %s\n", in.Client.URL, server.SignInLink(in.Client.Token), filepath.Join(o.Dir, "token"))
	}
	debug.FreeOSMemory() // starting the engine leaves much behind
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		a.err.printf("Stopping. Running tasks carry on, and the next start takes them up.\n")
		return nil
	}
}

func (a *app) signIn() *cobra.Command {
	return a.remote("sign-in", "Print a link that signs a browser in", cobra.NoArgs, func(ctx context.Context, c *api.Client, _ []string) error {
		link, err := api.Call[api.SignInLink](ctx, c, api.Post("/sign-in-links", ""))
		if err != nil {
			return err
		}
		return show(a, link, func() { a.out.printf("%s%s\n", c.URL, link.Path) })
	})
}

func (a *app) backup() *cobra.Command {
	var dir string
	command := a.command("backup FILE", "Write an archive of a data folder, even while a server uses it", cobra.ExactArgs(1), func(ctx context.Context, args []string) (err error) {
		if running := instance.Discover(); dir == "" && len(running) > 0 {
			dir = running[0].Dir
		}
		if dir, err = dataDir(dir); err != nil {
			return err
		}
		if err := instance.Backup(ctx, dir, args[0]); err != nil {
			return err
		}
		a.err.printf("Backed up %s to %s. It holds the token and the key, so keep it private.\n", dir, args[0])
		return nil
	})
	command.Flags().StringVar(&dir, "data", "", "the data `folder` (default the running server's, or ~/.tideway)")
	fromEnvironment(command)
	return command
}

func (a *app) restore() *cobra.Command {
	var dir string
	command := a.command("restore FILE", "Unpack a backup into a new data folder", cobra.ExactArgs(1), func(_ context.Context, args []string) (err error) {
		if dir, err = dataDir(dir); err != nil {
			return err
		}
		if err := instance.Restore(args[0], dir); err != nil {
			return err
		}
		a.err.printf("Restored. Start it with: tideway serve --data %s\n", dir)
		return nil
	})
	command.Flags().StringVar(&dir, "data", "", "the data `folder` (default ~/.tideway)")
	fromEnvironment(command)
	return command
}
