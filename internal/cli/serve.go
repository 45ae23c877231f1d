package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/openlineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/server"
)

// workerFlags registers what `run` and `serve` share.
func workerFlags(flags *pflag.FlagSet, o *instance.Options) {
	flags.IntVar(&o.Slots, "slots", 32, "how many tasks the built-in worker runs at once")
	durationVar(flags, &o.Grace, "grace", 10*time.Second, "how long a process has between TERM and KILL")
	flags.StringVar(&o.Settings.Mail.URL, "smtp", "", "the mail server, as smtp://user:password@host:587")
	flags.StringVar(&o.Settings.Mail.From, "smtp-from", "", "the sender of mail")
}

type logFlags struct{ format, level string }

func (l *logFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&l.format, "log-format", "text", "text or json")
	flags.StringVar(&l.level, "log-level", "info", "debug, info, warn or error")
}

func (l logFlags) logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(l.level)); err != nil || l.format != "text" && l.format != "json" {
		return nil, api.Invalid("--log-format is text or json, and --log-level is debug, info, warn or error")
	} else if l.format == "json" {
		return slog.New(slog.NewJSONHandler(to, &slog.HandlerOptions{Level: level})), nil
	}
	return slog.New(slog.NewTextHandler(to, &slog.HandlerOptions{Level: level})), nil
}

// clusterFlags registers what takes a server beyond one folder and one user.
func clusterFlags(flags *pflag.FlagSet, o *instance.Options) {
	flags.StringVar(&o.Database, "db", "", "a postgres:// address, instead of SQLite")
	flags.StringVar(&o.Storage, "storage", "", "a folder, or s3://bucket/prefix?endpoint=URL, for logs and files (default the data folder)")
	flags.StringSliceVar(&o.Settings.Keys, "key", nil, "the `keys` that open secrets, of which the first seals them (default the data folder's)")
	flags.StringVar(&o.Cluster.Address, "temporal", "", "the host:port of a Temporal cluster, instead of the embedded engine")
	flags.StringVar(&o.Cluster.Namespace, "temporal-namespace", "tideway", "its namespace")
	flags.StringVar(&o.Cluster.APIKey, "temporal-api-key", "", "its API key")
	flags.BoolVar(&o.Cluster.TLS, "temporal-tls", false, "reach it by TLS")
	flags.StringVar(&o.Cluster.CA, "temporal-tls-ca", "", "the `file` of the authority that signed its certificate")
	flags.StringVar(&o.Cluster.Cert, "temporal-tls-cert", "", "the `file` of the certificate to show it")
	flags.StringVar(&o.Cluster.Key, "temporal-tls-key", "", "the `file` of that certificate's key")
	flags.StringVar(&o.TLSCert, "tls-cert", "", "the `file` of a certificate to serve HTTPS with")
	flags.StringVar(&o.TLSKey, "tls-key", "", "the `file` of its key")
	flags.StringVar(&o.OIDC.Issuer, "oidc-issuer", "", "the address of a provider of single sign-on")
	flags.StringVar(&o.OIDC.ClientID, "oidc-client-id", "", "this server's id there")
	flags.StringVar(&o.OIDC.ClientSecret, "oidc-client-secret", "", "and its secret")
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
	var profile, token, receiver, receiverKey string
	var logs logFlags
	command := a.command("serve [PROJECT...]", "Run a server, and apply the projects named", cobra.ArbitraryArgs, func(ctx context.Context, paths []string) (err error) {
		if o.Slots < 0 || o.Settings.MaxRuns < 0 {
			return api.Invalid("--slots and --max-runs cannot be negative")
		}
		if o.Dir, err = dataDir(o.Dir); err != nil {
			return err
		}
		if receiver != "" {
			if o.Settings.OpenLineage, err = openlineage.Open(receiver, receiverKey); err != nil {
				return invalid(err)
			}
		}
		projects := make([]project, len(paths))
		for i, path := range paths {
			// On a server that has run before, what looks unknown here may be granted to the project.
			if _, statErr := os.Stat(filepath.Join(o.Dir, pipeline.DataMarker)); statErr != nil && o.Database == "" {
				projects[i], err = a.loadProject(path, "", profile)
			} else {
				projects[i], err = readProject(path, "", profile)
			}
			if err != nil {
				return err
			}
		}
		if o.Logger, err = logs.logger(a.err); err != nil {
			return err
		}
		in, err := instance.Start(ctx, o)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, in.Close()) }()
		for _, p := range projects {
			options := api.ApplyOptions{Message: "Applied as the server started", Profile: profile, Entry: p.entry}
			if _, err := in.Control.Apply(ctx, control.Administrator, p.Name, os.DirFS(p.root), options); err != nil {
				return p.located(err)
			}
		}
		return a.host(ctx, in, o, token, logs.format == "json")
	})
	flags := command.Flags()
	workerFlags(flags, &o)
	flags.StringVar(&o.Dir, "data", "", "the data `folder` (default ~/.tideway)")
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:7878", "the address to listen on")
	flags.StringVar(&token, "token", "", "the administrator's token, at the first start (default a random one)")
	flags.StringVar(&profile, "profile", "", "the profile to apply the projects with")
	flags.StringVar(&o.Settings.URL, "url", "", "the address at which people reach the server, for links in alerts")
	flags.StringVar(&receiver, "openlineage", "", "where to send OpenLineage events: an http(s) URL, kafka://host/topic or a file")
	flags.StringVar(&receiverKey, "openlineage-key", "", "the bearer token of that URL")
	durationVar(flags, &o.Settings.Retention, "retention", 0, "how long to keep ended runs, such as 30d (default for ever)")
	durationVar(flags, &o.Settings.WorkerPatience, "worker-patience", 2*time.Minute, "how long an attempt waits for its worker to return")
	flags.IntVar(&o.Settings.MaxRuns, "max-runs", 10_000, "how many runs may be unended before starts are turned away; 0 is any number")
	clusterFlags(flags, &o)
	logs.add(flags)
	fromEnvironment(command)
	return command
}

// host answers requests until ctx ends.
func (a *app) host(ctx context.Context, in *instance.Instance, o instance.Options, token string, structured bool) error {
	say := func(format string, args ...any) {
		if structured {
			o.Logger.Info(fmt.Sprintf(format, args...))
		} else {
			a.err.printf(format+"\n", args...)
		}
	}
	if err := in.Announce(); err != nil {
		o.Logger.Warn("commands will not find this server by themselves; set TIDEWAY_SERVER and TIDEWAY_TOKEN", "error", err)
	}
	if o.Database != "" && (len(o.Settings.Keys) == 0 || o.Storage == "") {
		o.Logger.Warn("servers that share a database must also share --key and --storage")
	}
	first, err := in.Control.FirstToken(ctx, token)
	if err != nil {
		return err
	}
	failed := in.Serve()
	say("Tideway is serving at %s, with its data in %s", in.Client.URL, o.Dir)
	if first != "" {
		code, err := in.Control.SignInCode(ctx, control.Administrator)
		if err != nil {
			return err
		}
		if say("Sign in within an hour: %s%s", cmp.Or(strings.TrimSuffix(o.Settings.URL, "/"), in.Client.URL), server.SignInPath(code)); token == "" {
			say("The administrator's token, which is shown only now: %s", first)
		}
	}
	debug.FreeOSMemory() // starting the engine leaves much behind
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		say("Stopping. Running tasks carry on, and the next start takes them up.")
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
