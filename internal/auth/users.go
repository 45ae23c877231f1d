package auth

import (
	"context"
	"regexp"
	"sync"

	"golang.org/x/crypto/bcrypt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const minPassword, maxPassword = 10, 72 // bcrypt reads no more

var userName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._@+-]{0,254}$`)

func checkUserName(name string) error {
	if !userName.MatchString(name) || name == "schedule" || name == "temporal" {
		return api.Invalid("%q cannot be a user's name; use a word or a mail address", name)
	}
	return nil
}

func hashPassword(password string) (string, error) {
	if len(password) < minPassword || len(password) > maxPassword {
		return "", api.Invalid("a password must have from %d to %d bytes", minPassword, maxPassword)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	return string(hash), err
}

func describeUser(u models.User) api.User {
	return api.User{Name: u.Name, Admin: u.Admin, Disabled: u.Disabled, Password: u.Password != "", OIDC: u.Subject != ""}
}

// Users lists the users by name.
func (s *Service) Users(ctx context.Context) ([]api.User, error) {
	users, err := s.db.Store.Read(ctx).Users()
	return derive.Each(users, describeUser), err
}

// SetUser creates or changes a user. A new password ends the user's sessions and sign-in links, and so does disabling.
func (s *Service) SetUser(ctx context.Context, name string, change api.UserChange) (result api.User, err error) {
	var hash string
	err = checkUserName(name)
	if err == nil && change.Password != "" {
		hash, err = hashPassword(change.Password)
	}
	if err != nil {
		return result, err
	}
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		user, err := tx.Rows.User(name)
		if err != nil {
			return err
		} else if user == nil {
			user = &models.User{Name: name, Created: tx.Instant()}
		}
		if change.Admin != nil {
			user.Admin = *change.Admin
		}
		wasDisabled := user.Disabled
		if change.Disabled != nil {
			user.Disabled = *change.Disabled
		}
		if name == Administrator && (!user.Admin || user.Disabled) {
			return api.Conflict("%s stays an administrator, so that the server cannot be locked", name)
		}
		if hash != "" {
			user.Password = hash
		}
		// Enabling ends them too, since a sign-in may have been under way as the user was disabled.
		if hash != "" || user.Disabled != wasDisabled {
			if err := tx.Rows.EndSessions(name); err != nil {
				return err
			}
		}
		result = describeUser(*user)
		return models.Put(tx.Rows, user)
	})
	return result, err
}

var (
	errBadCredentials = api.NewError(api.ErrorUnauthenticated, "the name or the password is wrong")
	// decoy makes an unknown user take as long to refuse as a known one.
	decoy = sync.OnceValues(func() (string, error) { return hashPassword(txn.RandomID()) })
)

// CheckPassword refuses unless a user has this password, and may sign in.
func (s *Service) CheckPassword(ctx context.Context, name, password string) error {
	hash, err := decoy()
	if err == nil && checkUserName(name) == nil {
		var user *models.User
		user, err = s.db.Store.Read(ctx).User(name)
		if user != nil && !user.Disabled && user.Password != "" {
			hash = user.Password
		}
	}
	if err == nil && (bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil || len(password) > maxPassword) {
		return errBadCredentials
	}
	return err
}

// Identity is someone whom the OIDC provider has signed in.
type Identity struct {
	Subject string
	Email   string
	// Verified says that the provider has checked that the address is theirs.
	Verified bool
}

// UserOfIdentity finds or creates the user behind an identity at the OIDC provider.
func (s *Service) UserOfIdentity(ctx context.Context, identity Identity) (string, error) {
	name := identity.Email
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		user, err := tx.Rows.UserOfSubject(identity.Subject)
		if user == nil && err == nil {
			user, err = s.enrol(tx, identity)
		}
		if err != nil {
			return err
		}
		name = user.Name
		if user.Disabled {
			return api.Forbidden("the user %s is disabled; ask an administrator", name)
		}
		return nil
	})
	return name, err
}

// enrol ties an identity to a name. One that exists is taken over only if an administrator made it for that, without a password.
func (s *Service) enrol(tx txn.Tx, identity Identity) (*models.User, error) {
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

func (s *Service) user(tx txn.Tx, name string) (*models.User, error) {
	user, err := tx.Rows.User(name)
	if user == nil && err == nil {
		err = api.NotFound("unknown user %q; an administrator adds one in the web UI's settings or with `tideway users set NAME`", name)
	}
	return user, err
}

// Members lists who has a role in a project.
func (s *Service) Members(ctx context.Context, project string) ([]api.Member, error) {
	members, err := s.db.Store.Read(ctx).Members(models.Member{Project: project})
	return derive.Each(members, func(m models.Member) api.Member { return api.Member{User: m.UserName, Role: m.Role} }), err
}

// SetRole gives a user a role, or with none takes it away. The project need not exist yet.
func (s *Service) SetRole(ctx context.Context, project, user string, role api.Role) error {
	if err := pipeline.CheckName(project); err != nil {
		return api.Invalid("%v", err)
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		if _, err := s.user(tx, user); err != nil {
			return err
		} else if role == "" {
			return models.Delete(tx.Rows, models.Member{UserName: user, Project: project})
		}
		return models.Put(tx.Rows, &models.Member{UserName: user, Project: project, Role: role})
	})
}
