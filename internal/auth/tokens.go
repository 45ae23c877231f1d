package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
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
var errUnknownToken = api.NewError(
	api.ErrorUnauthenticated,
	"this needs a valid token, as Authorization: Bearer TOKEN, or a browser session; see `tideway login` and `tideway sign-in`",
)

func newSecret() string { return "tw_" + rand.Text() }

// hashToken can be quick, since a token is not a word that someone could guess.
func hashToken(secret string) string { return files.Digest([]byte(secret)) }

func (s *Service) issue(tx txn.Tx, token models.Token, secret string) error {
	token.ID, token.Hash, token.Created = cmp.Or(token.ID, txn.RandomID()), hashToken(secret), tx.Instant()
	return models.Put(tx.Rows, &token)
}

// LocalToken makes sure of the administrator, and gives the process itself a
// token of theirs, in place of the last one with the same label.
func (s *Service) LocalToken(ctx context.Context, label string) (string, error) {
	secret := newSecret()
	return secret, s.db.Write(ctx, func(tx txn.Tx) error {
		user, err := tx.Rows.User(Administrator)
		if user == nil && err == nil {
			err = models.Put(tx.Rows, &models.User{Name: Administrator, Admin: true, Created: tx.Instant()})
		}
		if err != nil {
			return err
		}
		return s.issue(tx, models.Token{ID: txn.DerivedID(label), Kind: api.APIToken, UserName: Administrator, Name: label}, secret)
	})
}

// FirstToken gives the administrator a token at the first start: the one
// wanted, or a new one. At any later start it does nothing, and returns none.
func (s *Service) FirstToken(ctx context.Context, wanted string) (secret string, err error) {
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		if issued, err := tx.Rows.Tokens(models.Token{ID: firstToken}); len(issued) > 0 || err != nil {
			return err
		}
		secret = cmp.Or(wanted, newSecret())
		return s.issue(tx, models.Token{ID: firstToken, Kind: api.APIToken, UserName: Administrator, Name: "made at the first start"}, secret)
	})
	return secret, err
}

func (s *Service) expired(tx txn.Tx, t *models.Token) bool {
	return t.Expires != 0 && t.Expires <= tx.Instant()
}

func (s *Service) token(tx txn.Tx, secret string, kinds ...api.TokenKind) (*models.Token, *models.User, error) {
	tokens, err := tx.Rows.Tokens(models.Token{Hash: hashToken(secret)})
	if err != nil {
		return nil, nil, err
	} else if len(tokens) == 0 || s.expired(tx, &tokens[0]) || !slices.Contains(kinds, tokens[0].Kind) {
		return nil, nil, errUnknownToken
	}
	user, err := tx.Rows.User(tokens[0].UserName)
	if err == nil && (user == nil || user.Disabled) {
		err = errUnknownToken
	}
	return &tokens[0], user, err
}

// Authenticate tells who holds a token, and what the token lets them do.
func (s *Service) Authenticate(ctx context.Context, secret string) (*api.Caller, error) {
	tx := s.db.Read(ctx)
	token, user, err := s.token(tx, secret, api.APIToken, api.WorkerToken, api.SessionToken)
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
		members, err := tx.Rows.Members(models.Member{UserName: user.Name, Project: token.Project})
		for _, m := range members {
			caller.Roles[m.Project] = m.Role
			if m.Role.Includes(most) {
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
	return secret, s.db.Write(ctx, func(tx txn.Tx) error {
		if err := tx.Rows.DeleteExpiredSessions(tx.Instant()); err != nil {
			return err
		}
		return s.issue(tx, models.Token{Kind: kind, UserName: user, Expires: models.At(tx.Now.Add(life))}, secret)
	})
}

// Redeem uses up a sign-in code or a session, and tells whose it was.
func (s *Service) Redeem(ctx context.Context, secret string, kind api.TokenKind) (user string, err error) {
	if _, _, err := s.token(s.db.Read(ctx), secret, kind); err != nil { // a stranger costs no write
		return "", err
	}
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		token, _, err := s.token(tx, secret, kind)
		if err != nil {
			return err
		}
		user = token.UserName
		return tx.Rows.DeleteTokens(models.Token{ID: token.ID})
	})
	return user, err
}

// CreateToken makes an API token, or a worker's.
func (s *Service) CreateToken(ctx context.Context, request api.TokenRequest) (api.Token, error) {
	caller, secret := CallerOf(ctx), newSecret()
	token := models.Token{
		ID: txn.RandomID(), Kind: api.APIToken, UserName: cmp.Or(request.User, caller.User), Name: request.Name,
		Project: request.Project, Role: request.Role, Serves: request.Groups, Expires: models.At(s.db.Now().Add(tokenLife)),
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
	case request.ExpiresAt != nil && !request.ExpiresAt.After(s.db.Now()):
		return api.Token{}, api.Invalid("the token would already have expired")
	}
	for _, name := range append(slices.Clone(token.Serves), cmp.Or(token.Project, "any")) {
		if err := pipeline.CheckName(name); err != nil {
			return api.Token{}, api.Invalid("%v", err)
		}
	}
	made := describeToken(token)
	made.Secret = secret
	return made, s.db.Write(ctx, func(tx txn.Tx) error {
		if _, err := s.user(tx, token.UserName); err != nil {
			return err
		}
		return s.issue(tx, token, secret)
	})
}

func describeToken(t models.Token) api.Token {
	return api.Token{ID: t.ID, Kind: t.Kind, TokenRequest: api.TokenRequest{
		Name: t.Name, User: t.UserName, Project: t.Project, Role: t.Role, Groups: t.Serves, ExpiresAt: txn.TimeOf(t.Expires),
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
	tx := s.db.Read(ctx)
	tokens, err := tx.Rows.Tokens(owned(ctx))
	return derive.Each(slices.DeleteFunc(tokens, func(t models.Token) bool { return s.expired(tx, &t) }), describeToken), err
}

// RevokeToken ends a token at once, on every server.
func (s *Service) RevokeToken(ctx context.Context, id string) error {
	like := owned(ctx)
	like.ID = id
	return s.db.Write(ctx, func(tx txn.Tx) error {
		tokens, err := tx.Rows.Tokens(like)
		if len(tokens) != 1 {
			return cmp.Or(err, api.NotFound("unknown token %q", id))
		}
		tokens[0].Expires = 1
		return models.Put(tx.Rows, &tokens[0])
	})
}
