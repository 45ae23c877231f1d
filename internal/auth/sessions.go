package auth

import (
	"context"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// SessionLife is how long a browser's session lasts.
const SessionLife = 7 * 24 * time.Hour

const signInCodeLife = time.Hour

// OpenSession gives a session's token for a user who has proved who they are.
func (s *Service) OpenSession(ctx context.Context, user string) (string, error) {
	return s.newExpiringToken(ctx, user, api.SessionToken, SessionLife)
}

// SignInCode gives a code that opens one session for a user, within an hour.
func (s *Service) SignInCode(ctx context.Context, user string) (string, error) {
	return s.newExpiringToken(ctx, user, api.LinkToken, signInCodeLife)
}

// newExpiringToken makes a session or a sign-in code, and clears away those that have expired.
func (s *Service) newExpiringToken(ctx context.Context, user string, kind api.TokenKind, life time.Duration) (string, error) {
	secret := newSecret()
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		if err := tx.Rows.DeleteExpiredSessions(tx.Instant()); err != nil {
			return err
		}
		return putToken(tx, models.Token{Kind: kind, UserName: user, Expires: models.At(tx.Now.Add(life))}, secret)
	})
	if err != nil {
		return "", fmt.Errorf("sign %s in: %w", user, err)
	}
	return secret, nil
}

// Redeem uses up a sign-in code or a session, and tells whose it was.
func (s *Service) Redeem(ctx context.Context, secret string, kind api.TokenKind) (user string, err error) {
	// Anyone can send a wrong secret, so that must not cost a write.
	if _, _, err := findToken(s.db.Read(ctx), secret, kind); err != nil {
		return "", err
	}
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		token, _, err := findToken(tx, secret, kind)
		if err != nil {
			return err
		}
		user = token.UserName
		return tx.Rows.DeleteTokens(models.Token{ID: token.ID})
	})
	return user, err
}
