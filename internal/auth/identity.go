package auth

import (
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Identity is someone whom the OIDC provider has signed in.
type Identity struct {
	Subject string
	Email   string
	// Verified says that the provider has checked that the address is theirs.
	Verified bool
}

// UserOfIdentity names the user behind an identity, and creates the user at the first sign-in.
// With a refusal it still gives a name, for the audit trail.
func (s *Service) UserOfIdentity(ctx context.Context, identity Identity) (string, error) {
	name := identity.Email
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		user, err := tx.Rows.UserOfSubject(identity.Subject)
		if err != nil {
			return fmt.Errorf("look up the user of an identity: %w", err)
		}
		if user == nil {
			user, err = linkIdentity(tx, identity)
			if err != nil {
				return err
			}
		}
		name = user.Name
		if user.Disabled {
			return api.Forbidden("the user %s is disabled; ask an administrator", name)
		}
		return nil
	})
	return name, err
}

// linkIdentity ties a new identity to the user whom its address names. A user who
// exists is taken over only if an administrator made them for that, without a password.
func linkIdentity(tx txn.Tx, identity Identity) (*models.User, error) {
	// Roles and approvals go by name, so a name that people choose for themselves could bring another's.
	if !identity.Verified {
		return nil, api.NewError(api.ErrorUnauthenticated, "single sign-on failed: the provider gave no verified mail address; "+
			"if it checks addresses but sends no email_verified claim, start the server with --oidc-trust-email")
	}
	name := identity.Email
	if err := checkUserName(name); err != nil {
		return nil, err
	}
	user, err := tx.Rows.User(name)
	switch {
	case err != nil:
		return nil, err
	case user == nil:
		user = &models.User{Name: name, Created: tx.Instant()}
	case user.Subject != "" || user.Password != "" || name == Administrator:
		return nil, api.Forbidden("the name %s belongs to another account", name)
	}
	user.Subject = identity.Subject
	return user, models.Put(tx.Rows, user)
}
