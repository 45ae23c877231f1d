package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// tokenLife is how long an API token lasts, unless its maker says otherwise.
const tokenLife = 90 * 24 * time.Hour

// firstTokenID is the id of the administrator's first token. Its row stays when
// it is revoked, so that a restart with the same TIDEWAY_TOKEN does not bring it back.
const firstTokenID = "first"

// errUnknownToken refuses a token that is wrong, has expired or was revoked.
var errUnknownToken = api.NewError(
	api.ErrorUnauthenticated,
	"this needs a valid token, as Authorization: Bearer TOKEN, or a browser session; see `tideway login` and `tideway sign-in`",
)

func newSecret() string { return "tw_" + rand.Text() }

// hashToken can be a quick hash, since a token is not a word that someone could guess.
func hashToken(secret string) string { return files.Digest([]byte(secret)) }

// putToken stores a token with the hash of its secret. The secret itself is never stored.
func putToken(tx txn.Tx, token models.Token, secret string) error {
	token.ID = cmp.Or(token.ID, txn.RandomID())
	token.Hash = hashToken(secret)
	token.Created = tx.Instant()
	return models.Put(tx.Rows, &token)
}

// LocalToken gives the process itself an administrator's token, in place of the
// last one with the same label. It creates the [Administrator] in a new database.
func (s *Service) LocalToken(ctx context.Context, label string) (string, error) {
	secret := newSecret()
	s.ownToken = txn.DerivedID(label)
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		user, err := tx.Rows.User(Administrator)
		if err != nil {
			return err
		}
		if user == nil {
			if err := models.Put(tx.Rows, &models.User{Name: Administrator, Admin: true, Created: tx.Instant()}); err != nil {
				return err
			}
		}
		return putToken(tx, models.Token{ID: s.ownToken, Kind: api.APIToken, UserName: Administrator, Name: label}, secret)
	})
	if err != nil {
		return "", fmt.Errorf("make the server's own token: %w", err)
	}
	return secret, nil
}

// FirstToken gives the administrator a token at the first start: the one
// wanted, or a new one. At any later start it does nothing, and returns none.
func (s *Service) FirstToken(ctx context.Context, wanted string) (secret string, err error) {
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		issued, err := tx.Rows.Tokens(models.Token{ID: firstTokenID})
		if err != nil || len(issued) > 0 {
			return err
		}
		secret = cmp.Or(wanted, newSecret())
		return putToken(
			tx,
			models.Token{ID: firstTokenID, Kind: api.APIToken, UserName: Administrator, Name: "made at the first start"},
			secret,
		)
	})
	return secret, err
}

func expired(tx txn.Tx, t *models.Token) bool {
	return t.Expires != 0 && t.Expires <= tx.Instant()
}

// findToken gives the token that has a secret, and its user. It refuses a
// token that has expired, is of none of the kinds, or is a disabled user's.
func findToken(tx txn.Tx, secret string, kinds ...api.TokenKind) (*models.Token, *models.User, error) {
	tokens, err := tx.Rows.Tokens(models.Token{Hash: hashToken(secret)})
	if err != nil {
		return nil, nil, fmt.Errorf("look up a token: %w", err)
	}
	if len(tokens) == 0 {
		return nil, nil, errUnknownToken
	}
	token := &tokens[0]
	if expired(tx, token) || !slices.Contains(kinds, token.Kind) {
		return nil, nil, errUnknownToken
	}
	user, err := tx.Rows.User(token.UserName)
	if err != nil {
		return nil, nil, fmt.Errorf("look up a token's user: %w", err)
	}
	if user == nil || user.Disabled {
		return nil, nil, errUnknownToken
	}
	return token, user, nil
}

// Authenticate tells who holds a token, and what the token lets them do.
// A token that names a project or a role narrows its user's roles, and never widens them.
func (s *Service) Authenticate(ctx context.Context, secret string) (*api.Caller, error) {
	tx := s.db.Read(ctx)
	token, user, err := findToken(tx, secret, api.APIToken, api.WorkerToken, api.SessionToken)
	if err != nil {
		return nil, err
	}
	caller := &api.Caller{User: user.Name, Roles: map[string]api.Role{}, Groups: token.Serves}
	caller.Scoped = token.Project != "" || token.Role != "" || token.Kind == api.WorkerToken
	if token.Kind == api.WorkerToken {
		return caller, nil
	}
	highest := cmp.Or(token.Role, api.Owner)
	if user.Admin {
		caller.Admin = !caller.Scoped
		caller.Roles[cmp.Or(token.Project, api.EveryProject)] = highest
		return caller, nil
	}
	members, err := tx.Rows.Members(models.Member{UserName: user.Name, Project: token.Project})
	if err != nil {
		return nil, fmt.Errorf("read the roles of %s: %w", user.Name, err)
	}
	for _, member := range members {
		caller.Roles[member.Project] = member.Role
		if member.Role.Includes(highest) {
			caller.Roles[member.Project] = highest
		}
	}
	return caller, nil
}

// CreateToken makes an API token or, if the request names worker groups, a worker's token.
// Only its answer ever holds the token's secret.
func (s *Service) CreateToken(ctx context.Context, request api.TokenRequest) (api.Token, error) {
	caller := CallerOf(ctx)
	request.User = cmp.Or(request.User, caller.User)
	if err := checkTokenRequest(caller, request, s.db.Now()); err != nil {
		return api.Token{}, err
	}
	token := models.Token{
		ID: txn.RandomID(), Kind: api.APIToken, UserName: request.User, Name: request.Name,
		Project: request.Project, Role: request.Role, Serves: request.Groups, Expires: models.At(s.db.Now().Add(tokenLife)),
	}
	if len(request.Groups) > 0 {
		token.Kind = api.WorkerToken
		token.Expires = 0
	}
	if request.ExpiresAt != nil {
		token.Expires = models.At(*request.ExpiresAt)
	}
	made := describeToken(token)
	made.Secret = newSecret()
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		if err := checkUserExists(tx, token.UserName); err != nil {
			return err
		}
		return putToken(tx, token, made.Secret)
	})
	return made, err
}

func checkTokenRequest(caller *api.Caller, request api.TokenRequest, now time.Time) error {
	forWorker := len(request.Groups) > 0
	switch {
	case !caller.Admin && (request.User != caller.User || forWorker):
		return api.Forbidden("only an administrator may make a token for a worker or for someone else")
	case forWorker && (request.Project != "" || request.Role != ""):
		return api.Invalid("a worker's token has groups, and no project or role")
	case request.ExpiresAt != nil && !request.ExpiresAt.After(now):
		return api.Invalid("the token would already have expired")
	}
	names := request.Groups
	if request.Project != "" {
		names = []string{request.Project}
	}
	for _, name := range names {
		if err := pipeline.CheckName(name); err != nil {
			return api.Invalid("%v", err)
		}
	}
	return nil
}

func describeToken(t models.Token) api.Token {
	return api.Token{ID: t.ID, Kind: t.Kind, TokenRequest: api.TokenRequest{
		Name: t.Name, User: t.UserName, Project: t.Project, Role: t.Role, Groups: t.Serves, ExpiresAt: txn.TimeOf(t.Expires),
	}}
}

// ownTokens is the filter for the caller's tokens; for an administrator, everyone's.
func ownTokens(ctx context.Context) models.Token {
	if caller := CallerOf(ctx); !caller.Admin {
		return models.Token{UserName: caller.User}
	}
	return models.Token{}
}

// Tokens lists the caller's tokens and sessions that are in force; for an administrator, everyone's.
func (s *Service) Tokens(ctx context.Context) ([]api.Token, error) {
	tx := s.db.Read(ctx)
	tokens, err := tx.Rows.Tokens(ownTokens(ctx))
	if err != nil {
		return nil, fmt.Errorf("list tokens: %w", err)
	}
	tokens = slices.DeleteFunc(tokens, func(t models.Token) bool { return expired(tx, &t) })
	return derive.Each(tokens, func(t models.Token) api.Token {
		token := describeToken(t)
		token.Own = t.ID == s.ownToken
		return token
	}), nil
}

// RevokeToken ends a token at once, on every server.
func (s *Service) RevokeToken(ctx context.Context, id string) error {
	filter := ownTokens(ctx)
	filter.ID = id
	return s.db.Write(ctx, func(tx txn.Tx) error {
		tokens, err := tx.Rows.Tokens(filter)
		if err != nil {
			return fmt.Errorf("look up token %q: %w", id, err)
		}
		if len(tokens) != 1 {
			return api.NotFound("unknown token %q", id)
		}
		if id == s.ownToken {
			return api.Conflict("the server's own commands use this token, and would be locked out; restart the server to replace it")
		}
		tokens[0].Expires = 1 // long ago, whatever a server's clock says; 0 would be never
		return models.Put(tx.Rows, &tokens[0])
	})
}
