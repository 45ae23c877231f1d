package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/tideway-dev/tideway/internal/api"
)

// OIDC is a provider of single sign-on.
type OIDC struct{ Issuer, ClientID, ClientSecret string }

const oidcCookie = "tideway-oidc"

// singleSignOn runs the authorization code flow, with PKCE. What ties its two
// halves together is in a cookie, so they may reach different servers.
type singleSignOn struct {
	OIDC
	callback string
	known    atomic.Pointer[oidc.Provider]
}

// config asks the provider about itself when first needed, so that a server starts while that is down.
func (s *singleSignOn) config(ctx context.Context) (*oauth2.Config, *oidc.Provider, error) {
	if s.Issuer == "" {
		return nil, nil, api.NotFound("this server has no single sign-on")
	}
	provider := s.known.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(ctx, s.Issuer); err != nil {
			return nil, nil, api.NewProblem(http.StatusBadGateway, "the sign-on provider does not answer: %v", err)
		}
		s.known.Store(provider)
	}
	return &oauth2.Config{
		ClientID: s.ClientID, ClientSecret: s.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: s.callback, Scopes: []string{oidc.ScopeOpenID, "email", "profile"},
	}, provider, nil
}

type oidcAnswer struct {
	Browser
	Code  string `query:"code"`
	State string `query:"state"`
	Error string `query:"error"`
}

// identify gives the subject and the name that the provider vouches for.
func (s *singleSignOn) identify(ctx context.Context, in *oidcAnswer) (subject, name string, err error) {
	config, provider, err := s.config(ctx)
	if err != nil {
		return "", "", err
	}
	refusal := func(why string) error {
		return api.NewProblem(http.StatusUnauthorized, "single sign-on failed: %s", why)
	}
	kept, _ := in.c.Cookie(oidcCookie) // none matches no state
	in.setCookie(oidcCookie, "", 0)
	state, verifier, _ := strings.Cut(kept, ".")
	if in.Error != "" || state == "" || subtle.ConstantTimeCompare([]byte(state), []byte(in.State)) != 1 {
		return "", "", refusal(cmp.Or(in.Error, "it was not begun in this browser"))
	}
	token, err := config.Exchange(ctx, in.Code, oauth2.VerifierOption(verifier))
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok && answer.ErrorCode == "invalid_client" {
		return "", "", refusal("the provider does not know this server; check --oidc-client-id and --oidc-client-secret")
	} else if err != nil {
		return "", "", refusal("the provider did not accept its code")
	}
	raw, _ := token.Extra("id_token").(string)
	identity, err := provider.Verifier(&oidc.Config{ClientID: s.ClientID}).Verify(ctx, raw)
	if err != nil {
		return "", "", refusal(err.Error())
	}
	var claims struct {
		Email    string `json:"email"`
		Verified *bool  `json:"email_verified"`
	}
	if err := identity.Claims(&claims); err != nil || identity.Nonce != state {
		return "", "", refusal("its token is not for this sign-in")
	}
	// A name that people choose for themselves could be one that an administrator has given roles to.
	if !strings.Contains(claims.Email, "@") || claims.Verified != nil && !*claims.Verified {
		return "", "", refusal("the provider gave no verified mail address")
	}
	return identity.Issuer + " " + identity.Subject, strings.ToLower(claims.Email), nil
}

func (r routes) singleSignOn(o Options) {
	s := &singleSignOn{OIDC: o.OIDC, callback: o.URL + authPath + "oidc/callback"}
	route(r, anyone, "GET /auth/methods", "List the ways to sign in", func(context.Context, *struct{}) (api.SignInMethods, error) {
		return api.SignInMethods{OIDC: s.Issuer != ""}, nil
	})
	register(r, redirecting(anyone, "GET /auth/oidc", "Begin single sign-on"), func(ctx context.Context, in *struct{ Browser }) (*redirect, error) {
		config, _, err := s.config(ctx)
		if err != nil {
			return nil, err
		}
		state, verifier := rand.Text(), oauth2.GenerateVerifier()
		in.setCookie(oidcCookie, state+"."+verifier, 10*time.Minute)
		return &redirect{config.AuthCodeURL(state, oidc.Nonce(state), oauth2.S256ChallengeOption(verifier))}, nil
	})
	register(r, redirecting(anyone, "GET /auth/oidc/callback", "Finish single sign-on"), func(ctx context.Context, in *oidcAnswer) (*redirect, error) {
		subject, name, err := s.identify(ctx, in)
		if err == nil {
			name, err = r.service.Welcome(ctx, subject, name)
		}
		if err == nil {
			_, err = r.enter(ctx, &in.Browser, name, "Sign in by single sign-on", true)
		}
		return &redirect{"/"}, err
	})
}
