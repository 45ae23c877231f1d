package cli

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
)

func (a *app) login() *cobra.Command {
	return a.remote(
		"login USER",
		"Sign in with a password, for this user's later commands",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			password, err := a.readSecret("Password")
			if err != nil {
				return err
			}
			session, err := api.Send[api.Token](
				ctx,
				c,
				api.Post("/auth/sign-in", ""),
				api.Credentials{User: args[0], Password: password, Bearer: true},
			)
			if err == nil {
				err = instance.Known{URL: c.URL, Token: session.Secret, Public: a.known.Public, Certificate: a.known.Certificate}.Remember()
			}
			if err == nil {
				a.err.printf("Signed in to %s as %s, for a week.\n", c.URL, session.User)
			}
			return err
		},
	)
}

func (a *app) logout() *cobra.Command {
	return a.remote("logout", "End the session that login began", cobra.NoArgs, func(ctx context.Context, c *api.Client, _ []string) error {
		err := instance.Known{URL: c.URL}.Forget()
		if errors.Is(err, os.ErrNotExist) {
			return errors.New("you have not signed in to " + c.URL)
		}
		return errors.Join(err, do(ctx, c, http.MethodPost, "/auth/sign-out", nil))
	})
}

func (a *app) signIn() *cobra.Command {
	return a.remote(
		"sign-in",
		"Print a link that signs a browser in",
		cobra.NoArgs,
		func(ctx context.Context, c *api.Client, _ []string) error {
			link, err := api.Call[api.SignInLink](ctx, c, api.Post("/sign-in-links", ""))
			if err != nil {
				return err
			}
			return show(a, link, func() { a.out.printf("%s%s\n", cmp.Or(a.known.Public, c.URL), link.Path) })
		},
	)
}
