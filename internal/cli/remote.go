package cli

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (a *app) serverFlags(command *cobra.Command) {
	command.Flags().
		StringVar(&a.server, "server", "", "the server's address (default $TIDEWAY_SERVER, or the one you signed in to or first started here)")
	command.Flags().StringVar(&a.token, "token", "", "its token (default $TIDEWAY_TOKEN)")
}

// client finds the server. A stored token is only ever sent to the server that it belongs to.
func (a *app) client() (*api.Client, error) {
	address, token := cmp.Or(a.server, os.Getenv("TIDEWAY_SERVER")), cmp.Or(a.token, os.Getenv("TIDEWAY_TOKEN"))
	address = strings.TrimSuffix(address, "/")
	if address != "" && !strings.Contains(address, "://") {
		address = "http://" + address
	}
	for _, known := range instance.Discover() {
		if address == "" || address == known.URL ||
			known.Dir != "" && strings.Replace(address, "//localhost:", "//127.0.0.1:", 1) == known.URL {
			a.known = known
			if address == "" && known.Aside {
				a.err.printf("tideway: using the server at %s, with its data in %s; the usual one is not running\n", known.URL, known.Dir)
			}
			if address != "" {
				a.known.Public = "" // links lead where the user has pointed
			}
			return &api.Client{URL: cmp.Or(address, known.URL), Token: cmp.Or(token, known.Token), Transport: known.Transport()}, nil
		}
	}
	if address == "" {
		return nil, errors.New("no server is running here; start one with `tideway serve`, or set TIDEWAY_SERVER and TIDEWAY_TOKEN")
	}
	return &api.Client{URL: address, Token: token}, nil
}

// remote makes a command that calls a server.
func (a *app) remote(use, short string, args cobra.PositionalArgs, do func(context.Context, *api.Client, []string) error) *cobra.Command {
	command := a.command(use, short, args, func(ctx context.Context, args []string) error {
		c, err := a.client()
		if err != nil {
			return err
		}
		return do(ctx, c, args)
	})
	a.serverFlags(command)
	return command
}

// onPipeline makes a command whose first argument is PROJECT/PIPELINE. After
// the verb, use lists the further arguments, which are all optional.
func (a *app) onPipeline(use, short string, do func(context.Context, *api.Client, api.Name, []string) error) *cobra.Command {
	verb, rest, _ := strings.Cut(use, " ")
	wellNamed := func(_ *cobra.Command, args []string) error {
		_, err := parseName(args[0])
		return err
	}
	command := a.remote(
		strings.TrimSpace(verb+" PROJECT/PIPELINE "+rest),
		short,
		cobra.RangeArgs(1, len(strings.Fields(use))),
		func(ctx context.Context, c *api.Client, args []string) error {
			name, _ := parseName(args[0]) // wellNamed has checked it
			return do(ctx, c, name, args[1:])
		},
	)
	command.Args = cobra.MatchAll(command.Args, wellNamed)
	return command
}

func parseName(text string) (name api.Name, err error) {
	name.Project, name.Pipeline = pipeline.SplitName(text)
	if name.Project == "" || name.Pipeline == "" {
		return name, api.Invalid("%q is not of the form PROJECT/PIPELINE", text)
	}
	return name, nil
}

// scope reads an optional PROJECT or PROJECT/PIPELINE.
func scope(args []string) (name api.Name) {
	name.Project, name.Pipeline, _ = strings.Cut(strings.Join(args, ""), "/")
	return name
}

// collectIn is [api.Collect] for a list within a scope. A mistyped scope must not pass for a quiet one.
func collectIn[Item any](ctx context.Context, c *api.Client, name api.Name, path string, query url.Values, limit int) ([]Item, error) {
	items, err := api.Collect[Item](
		ctx,
		c,
		path,
		derive.Overlay(query, url.Values{"project": {name.Project}, "pipeline": {name.Pipeline}}),
		limit,
	)
	switch {
	case err != nil, len(items) > 0, name.Project == "":
	case name.Pipeline != "":
		// A deleted pipeline is known by the runs that it left.
		if left, _ := api.Collect[api.Run](
			ctx,
			c,
			"/runs",
			url.Values{"project": {name.Project}, "pipeline": {name.Pipeline}},
			1,
		); len(
			left,
		) == 0 {
			err = do(ctx, c, http.MethodGet, name.Path(), nil)
		}
	default:
		err = do(ctx, c, http.MethodGet, api.Path("projects", name.Project), nil)
	}
	return items, err
}

func zoneOf(ctx context.Context, c *api.Client, name api.Name) (*time.Location, error) {
	p, err := api.Get[api.Pipeline](ctx, c, name.Path(), nil)
	if err != nil {
		return nil, err
	}
	return calendar.LoadZone(p.Timezone)
}

// awayStatuses lists the answers of a server, or its proxy, that is busy or away.
var awayStatuses = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// retryWhileAway repeats a call while the server is away or overloaded, so that a wait outlasts a restart.
func retryWhileAway[Answer any](ctx context.Context, a *app, call func() (Answer, error)) (Answer, error) {
	const shortestPause, timeout = 500 * time.Millisecond, 10 * time.Minute
	pause := backoff.NewConstantBackOff(shortestPause)
	try := func() (Answer, error) {
		answer, err := call()
		pause.Interval = shortestPause
		if problem := api.ProblemOf(err); problem != nil && slices.Contains(awayStatuses, problem.Status) {
			pause.Interval = max(shortestPause, problem.RetryAfter)
		} else if !errors.Is(err, api.ErrUnreachable) {
			return answer, backoff.Permanent(err)
		}
		return answer, err
	}
	var once sync.Once
	tell := func(err error, _ time.Duration) {
		once.Do(func() { a.err.printf("tideway: %v; waiting for it\n", err) })
	}
	answer, err := backoff.Retry(ctx, try, backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(timeout), backoff.WithNotify(tell))
	if err != nil && ctx.Err() != nil {
		return answer, ctx.Err()
	}
	return answer, err
}

// do makes a call that has no body, and whose answer does not matter.
func do(ctx context.Context, c *api.Client, method, path string, query url.Values) error {
	_, err := api.Call[struct{}](ctx, c, api.Request{Method: method, Path: path, Query: query})
	return err
}

func put[Body any](ctx context.Context, c *api.Client, path string, body Body) error {
	_, err := api.Send[struct{}](ctx, c, api.Request{Method: http.MethodPut, Path: path}, body)
	return err
}

// objectPath is the route of the thing, such as a pool, that PROJECT/NAME names.
func objectPath(kind, arg string) (string, error) {
	name := scope([]string{arg})
	if name.Project == "" || name.Pipeline == "" {
		return "", api.Invalid("%q is not of the form PROJECT/NAME", arg)
	}
	return api.Path("projects", name.Project, kind, name.Pipeline), nil
}
