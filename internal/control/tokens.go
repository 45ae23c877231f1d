package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// How long credentials last, unless someone says otherwise.
const (
	SessionLife = 7 * 24 * time.Hour
	linkLife    = time.Hour
	tokenLife   = 90 * 24 * time.Hour
)

// firstToken is the id of the administrator's first token. Its row stays when
// it is revoked, so that a restart with the same TIDEWAY_TOKEN does not bring it back.
const firstToken = "first"

// errUnknownToken refuses a token that is wrong, has expired or was revoked.
var errUnknownToken = api.NewProblem(http.StatusUnauthorized, "this needs a valid token, as Authorization: Bearer TOKEN, or a browser session; see `tideway login` and `tideway sign-in`")

func newSecret() string { return "tw_" + rand.Text() }

// hashToken can be quick, since a token is not a word that someone could guess.
func hashToken(secret string) string { return files.Digest([]byte(secret)) }

func (d desk) issue(token models.Token, secret string) error {
	token.ID, token.Hash, token.Created = cmp.Or(token.ID, randomID()), hashToken(secret), d.instant()
	return models.Put(d.tx, &token)
}

// LocalToken makes sure of the administrator, and gives the process itself a
// token of theirs, in place of the last one with the same label.
func (s *Service) LocalToken(ctx context.Context, label string) (string, error) {
	secret := newSecret()
	return secret, s.write(ctx, func(d desk) error {
		user, err := d.tx.User(Administrator)
		if user == nil && err == nil {
			err = models.Put(d.tx, &models.User{Name: Administrator, Admin: true, Created: d.instant()})
		}
		if err != nil {
			return err
		}
		return d.issue(models.Token{ID: derivedID(label), Kind: api.APIToken, UserName: Administrator, Name: label}, secret)
	})
}

// FirstToken gives the administrator a token at the first start: the one
// wanted, or a new one. At any later start it does nothing, and returns none.
func (s *Service) FirstToken(ctx context.Context, wanted string) (secret string, err error) {
	err = s.write(ctx, func(d desk) error {
		if issued, err := d.tx.Tokens(models.Token{ID: firstToken}); len(issued) > 0 || err != nil {
			return err
		}
		secret = cmp.Or(wanted, newSecret())
		return d.issue(models.Token{ID: firstToken, Kind: api.APIToken, UserName: Administrator, Name: "made at the first start"}, secret)
	})
	return secret, err
}

func (d desk) expired(t *models.Token) bool { return t.Expires != 0 && t.Expires <= d.instant() }

func (d desk) token(secret string, kinds ...api.TokenKind) (*models.Token, *models.User, error) {
	tokens, err := d.tx.Tokens(models.Token{Hash: hashToken(secret)})
	if err != nil {
		return nil, nil, err
	} else if len(tokens) == 0 || d.expired(&tokens[0]) || !slices.Contains(kinds, tokens[0].Kind) {
		return nil, nil, errUnknownToken
	}
	user, err := d.tx.User(tokens[0].UserName)
	if err == nil && (user == nil || user.Disabled) {
		err = errUnknownToken
	}
	return &tokens[0], user, err
}

// Authenticate tells who holds a token, and what the token lets them do.
func (s *Service) Authenticate(ctx context.Context, secret string) (*api.Caller, error) {
	d := s.read(ctx)
	token, user, err := d.token(secret, api.APIToken, api.WorkerToken, api.SessionToken)
	if err != nil {
		return nil, err
	}
	caller := &api.Caller{User: user.Name, Roles: map[string]api.Role{}, Groups: token.Serves}
	caller.Scoped = token.Project != "" || token.Role != "" || token.Kind == api.WorkerToken
	most := cmp.Or(token.Role, api.Owner)
	switch {
	case token.Kind == api.WorkerToken:
	case user.Admin:
		caller.Admin, caller.Roles[cmp.Or(token.Project, api.EveryProject)] = !caller.Scoped, most
	default:
		members, err := d.tx.Members(models.Member{UserName: user.Name, Project: token.Project})
		for _, m := range members {
			if caller.Roles[m.Project] = m.Role; m.Role.Includes(most) {
				caller.Roles[m.Project] = most
			}
		}
		return caller, err
	}
	return caller, nil
}

// OpenSession gives a token for a user who has proved who they are.
func (s *Service) OpenSession(ctx context.Context, user string) (string, error) {
	return s.pass(ctx, user, api.SessionToken, SessionLife)
}

// SignInCode gives a code that opens one session for a user, within an hour.
func (s *Service) SignInCode(ctx context.Context, user string) (string, error) {
	return s.pass(ctx, user, api.LinkToken, linkLife)
}

func (s *Service) pass(ctx context.Context, user string, kind api.TokenKind, life time.Duration) (string, error) {
	secret := newSecret()
	return secret, s.write(ctx, func(d desk) error {
		if err := d.tx.DeleteExpiredSessions(d.instant()); err != nil {
			return err
		}
		return d.issue(models.Token{Kind: kind, UserName: user, Expires: models.At(d.now.Add(life))}, secret)
	})
}

// Redeem uses up a sign-in code or a session, and tells whose it was.
func (s *Service) Redeem(ctx context.Context, secret string, kind api.TokenKind) (user string, err error) {
	if _, _, err := s.read(ctx).token(secret, kind); err != nil { // a stranger costs no write
		return "", err
	}
	err = s.write(ctx, func(d desk) error {
		token, _, err := d.token(secret, kind)
		if err != nil {
			return err
		}
		user = token.UserName
		return d.tx.DeleteTokens(models.Token{ID: token.ID})
	})
	return user, err
}

// CreateToken makes an API token, or a worker's.
func (s *Service) CreateToken(ctx context.Context, request api.TokenRequest) (api.Token, error) {
	caller, secret := CallerOf(ctx), newSecret()
	token := models.Token{
		ID: randomID(), Kind: api.APIToken, UserName: cmp.Or(request.User, caller.User), Name: request.Name,
		Project: request.Project, Role: request.Role, Serves: request.Groups, Expires: models.At(s.o.Now().Add(tokenLife)),
	}
	if len(request.Groups) > 0 {
		token.Kind, token.Expires = api.WorkerToken, 0
	}
	if request.ExpiresAt != nil {
		token.Expires = models.At(*request.ExpiresAt)
	}
	switch {
	case !caller.Admin && (token.UserName != caller.User || token.Kind == api.WorkerToken):
		return api.Token{}, api.Forbidden("only an administrator may make a token for a worker or for someone else")
	case token.Kind == api.WorkerToken && (token.Project != "" || token.Role != ""):
		return api.Token{}, api.Invalid("a worker's token has groups, and no project or role")
	case request.ExpiresAt != nil && !request.ExpiresAt.After(s.o.Now()):
		return api.Token{}, api.Invalid("the token would already have expired")
	}
	for _, name := range append(slices.Clone(token.Serves), cmp.Or(token.Project, "any")) {
		if err := pipeline.CheckName(name); err != nil {
			return api.Token{}, api.Invalid("%v", err)
		}
	}
	made := describeToken(token)
	made.Secret = secret
	return made, s.write(ctx, func(d desk) error {
		if _, err := d.user(token.UserName); err != nil {
			return err
		}
		return d.issue(token, secret)
	})
}

func describeToken(t models.Token) api.Token {
	return api.Token{ID: t.ID, Kind: t.Kind, TokenRequest: api.TokenRequest{
		Name: t.Name, User: t.UserName, Project: t.Project, Role: t.Role, Groups: t.Serves, ExpiresAt: timeOf(t.Expires),
	}}
}

// owned selects the caller's tokens; for an administrator, everyone's.
func owned(ctx context.Context) models.Token {
	if caller := CallerOf(ctx); !caller.Admin {
		return models.Token{UserName: caller.User}
	}
	return models.Token{}
}

// Tokens lists the tokens and sessions that are in force.
func (s *Service) Tokens(ctx context.Context) ([]api.Token, error) {
	d := s.read(ctx)
	tokens, err := d.tx.Tokens(owned(ctx))
	return derive.Each(slices.DeleteFunc(tokens, func(t models.Token) bool { return d.expired(&t) }), describeToken), err
}

// RevokeToken ends a token at once, on every server.
func (s *Service) RevokeToken(ctx context.Context, id string) error {
	like := owned(ctx)
	like.ID = id
	return s.write(ctx, func(d desk) error {
		tokens, err := d.tx.Tokens(like)
		if len(tokens) != 1 {
			return cmp.Or(err, api.NotFound("unknown token %q", id))
		}
		tokens[0].Expires = 1
		return models.Put(d.tx, &tokens[0])
	})
}
