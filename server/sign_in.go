package server

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/phrase"
)

// SignInPath is the path of the link that a sign-in code makes.
func SignInPath(code string) string { return authPath + "sign-in?code=" + code }

// Browser is the request itself, for the routes that deal in cookies.
type Browser struct{ c *gin.Context }

// Resolve implements huma.Resolver.
func (b *Browser) Resolve(ctx huma.Context) []error {
	b.c = humagin.Unwrap(ctx)
	return nil
}

// setCookie sets a cookie that scripts and other sites' requests cannot use. With no life it removes one.
func (b *Browser) setCookie(name, value string, life time.Duration) {
	request, age := b.c.Request, int(life.Seconds())
	if age == 0 {
		age = -1
	}
	http.SetCookie(b.c.Writer, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: age, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: request.TLS != nil || request.Header.Get("X-Forwarded-Proto") == "https",
	})
}

type redirect struct {
	Location string `header:"Location"`
}

// refusalCookie takes the reason for a refusal to the sign-in page. In the address, anyone could choose the words.
const refusalCookie = "tideway_refusal"

// turnBack sends a person who was refused to the sign-in page, which says why. A program gets the refusal itself.
func (b *Browser) turnBack(refusal error) (*redirect, error) {
	problem := api.ProblemOf(refusal)
	if problem == nil || !strings.Contains(b.c.GetHeader("Accept"), "text/html") {
		return nil, refusal
	}
	b.setCookie(refusalCookie, url.QueryEscape(phrase.Clip(problem.Detail, 500)), 30*time.Second)
	return &redirect{"/"}, nil
}

func redirecting(need access, pattern, summary string) huma.Operation {
	op := operation(need, pattern, summary)
	op.DefaultStatus = http.StatusFound
	return op
}

// auditRefusal enters a sign-in in the audit trail if it was refused, and passes its error on.
func (r routes) auditRefusal(ctx context.Context, b *Browser, user, how string, refusal error) error {
	status := api.StatusOf(refusal)
	if status < http.StatusBadRequest || status >= http.StatusInternalServerError || !r.guesses.mayAudit(b.c.ClientIP()) {
		return refusal
	}
	// Hanging up must not keep a guess out of the trail.
	answered, err := r.service.Auth.Audit(context.WithoutCancel(ctx), user, how, "", b.c.FullPath())
	if err != nil {
		return err
	}
	answered(status, api.Effect{})
	return refusal
}

// enter opens a session for a user who has proved who they are, and records that.
func (r routes) enter(ctx context.Context, b *Browser, user, how string, asCookie bool) (token api.Token, err error) {
	answered, err := r.service.Auth.Audit(ctx, user, how, "", b.c.FullPath())
	if err != nil {
		return token, err
	}
	answered(http.StatusOK, api.Effect{})
	token.Kind, token.User = api.SessionToken, user
	token.Secret, err = r.service.Auth.OpenSession(ctx, user)
	if err == nil && asCookie {
		b.setCookie(cookieName(b.c.Request), token.Secret, auth.SessionLife)
		token.Secret = ""
	}
	return token, err
}

func (r routes) signIn() {
	s := r.service
	checkPassword := func(ctx context.Context, b *Browser, user, password string) error {
		refund, err := r.guesses.try(user, b.c.ClientIP())
		if err != nil {
			return err
		}
		if err = s.Auth.CheckPassword(ctx, user, password); err == nil {
			refund()
		} else {
			r.logger.Warn("a password was refused", "user", user, "address", b.c.ClientIP())
		}
		return err
	}
	byPassword := operation(anyone, "POST /auth/sign-in", "Sign in with a password")
	byPassword.MaxBodyBytes = 8 << 10
	register(r, byPassword, func(ctx context.Context, in *struct {
		Browser
		Body api.Credentials
	}) (*struct{ Body api.Token }, error) {
		if err := checkPassword(ctx, &in.Browser, in.Body.User, in.Body.Password); err != nil {
			return nil, r.auditRefusal(ctx, &in.Browser, in.Body.User, byPassword.Summary, err)
		}
		token, err := r.enter(ctx, &in.Browser, in.Body.User, byPassword.Summary, !in.Body.Bearer)
		return &struct{ Body api.Token }{token}, err
	})
	register(r, redirecting(anyone, "GET /auth/sign-in", "Sign in with a link"), func(ctx context.Context, in *struct {
		Browser
		Code string `query:"code"`
	}) (*redirect, error) {
		user, err := s.Auth.Redeem(ctx, in.Code, api.LinkToken)
		if api.Refused(err) {
			refusal := api.NewProblem(http.StatusUnauthorized, "this link is wrong, used or expired; `tideway sign-in` prints a new one")
			return in.turnBack(r.auditRefusal(ctx, &in.Browser, "", "Sign in with a link", refusal))
		} else if err == nil {
			_, err = r.enter(ctx, &in.Browser, user, "Sign in with a link", true)
		}
		return &redirect{"/"}, err
	})
	action(r, anyone, "POST /auth/sign-out", "Sign out", func(ctx context.Context, in *struct{ Browser }) error {
		token, bearer := bearerOf(in.c.GetHeader("Authorization"))
		if !bearer {
			token, _ = in.c.Cookie(cookieName(in.c.Request)) // none is refused as a wrong one
			in.setCookie(cookieName(in.c.Request), "", 0)
		}
		_, err := s.Auth.Redeem(ctx, token, api.SessionToken)
		return err
	})
	route(
		r,
		wholeUser,
		"POST /sign-in-links",
		"Make a link that signs a browser in",
		func(ctx context.Context, _ *struct{}) (api.SignInLink, error) {
			code, err := s.Auth.SignInCode(ctx, actor(ctx))
			return api.SignInLink{Path: SignInPath(code)}, err
		},
	)
	action(r, wholeUser, "PUT /me/password", "Change your password", func(ctx context.Context, in *struct {
		Browser
		Body api.PasswordChange
	}) error {
		if in.Body.New == "" { // which SetUser would take for no change
			return api.Invalid("the new password is empty")
		}
		err := checkPassword(ctx, &in.Browser, actor(ctx), in.Body.Current)
		if api.StatusOf(err) == http.StatusUnauthorized {
			return api.Invalid("the current password is wrong")
		} else if err == nil {
			_, err = s.Auth.SetUser(ctx, actor(ctx), api.UserChange{Password: in.Body.New})
		}
		return err
	})
}
