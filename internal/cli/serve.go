package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/openlineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/server"
)

func (a *app) serve() *cobra.Command {
	o := instance.Options{Version: version()}
	var profile, token, receiver, receiverKey string
	var logs logFlags
	command := a.command(
		"serve [PROJECT...]",
		"Run a server, and apply the projects named",
		cobra.ArbitraryArgs,
		func(ctx context.Context, paths []string) (err error) {
			if o.Slots < 0 || o.Settings.MaxRuns < 0 {
				return api.Invalid("--slots and --max-runs cannot be negative")
			}
			if public, err := url.Parse(
				o.Settings.URL,
			); o.Settings.URL != "" &&
				(err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https") {
				return api.Invalid("--url must be a whole address, such as https://tideway.example.com")
			}
			if sso := o.OIDC; (sso.Issuer == "") != (sso.ClientID == "") {
				return api.Invalid("single sign-on needs both --oidc-issuer and --oidc-client-id")
			}
			if strings.Contains(o.Cluster.Address, "://") {
				return api.Invalid("--temporal is HOST:PORT, with no scheme")
			} else if o.Cluster.Address == "" && o.Cluster.Secure() {
				return api.Invalid("--temporal-api-key and the --temporal-tls flags are for a cluster; name it with --temporal HOST:PORT")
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
				tree, err := a.published(p, profile)
				if err != nil {
					return err
				}
				if _, err := in.Control.Publish.Apply(ctx, auth.Administrator, p.Name, tree, options); err != nil {
					return p.located(err)
				}
			}
			return a.host(ctx, in, o, token, logs.format == "json")
		},
	)
	flags := command.Flags()
	workerFlags(flags, &o)
	flags.StringVar(&o.Dir, "data", "", "the data `folder` (default ~/.tideway)")
	flags.StringVar(&o.Listen, "listen", "127.0.0.1:7878", "the address to listen on")
	flags.StringVar(&token, "token", "", "the administrator's token, at the first start (default a random one)")
	flags.StringVar(&profile, "profile", "", "the profile to apply the projects with (default the one that each was last applied with)")
	flags.StringVar(&o.Settings.URL, "url", "", "the address at which people reach the server, for links in alerts")
	flags.StringVar(&receiver, "openlineage", "", "where to send OpenLineage events: an http(s) URL, kafka://host/topic or a file")
	flags.StringVar(&receiverKey, "openlineage-key", "", "the bearer token of that URL")
	durationVar(flags, &o.Settings.Retention, "retention", 0, "how long to keep ended runs, such as 30d (default for ever)")
	durationVar(flags, &o.Settings.AuditRetention, "audit-retention", 0, "how long to keep the audit trail (default for ever)")
	durationVar(flags, &o.Settings.WorkerTimeout, "worker-patience", 2*time.Minute, "how long an attempt waits for its worker to return")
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
	usual, err := in.Announce()
	if err != nil {
		o.Logger.Warn("commands will not find this server by themselves; set TIDEWAY_SERVER and TIDEWAY_TOKEN", "error", err)
	}
	// After --take-over, or where the servers of an earlier release had different keys.
	if unopened, err := in.Control.Projects.UnopenedSecrets(ctx); err != nil {
		return err
	} else if len(unopened) > 0 {
		o.Logger.Warn("stored secrets were sealed with a key that this server lacks, so the tasks that use them will fail; "+
			"restart with --key THIS,THAT or with the old key file in the data folder, or if that key is lost set them again",
			"count", len(unopened), "first", unopened[0])
	}
	first, err := in.Control.Auth.FirstToken(ctx, token)
	if err != nil {
		return err
	}
	failed := in.Serve()
	say("Tideway is serving at %s, with its data in %s", in.Client.URL, o.Dir)
	if usual != "" {
		say("Commands still talk to the server at %s. For this one, give them --server %s, or set TIDEWAY_SERVER.", usual, in.Client.URL)
	}
	if first != "" {
		code, err := in.Control.Auth.SignInCode(ctx, auth.Administrator)
		if err != nil {
			return err
		}
		say("Sign in within an hour: %s%s", cmp.Or(strings.TrimSuffix(o.Settings.URL, "/"), in.Client.URL), server.SignInPath(code))
		if token == "" {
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
