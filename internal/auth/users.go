package auth

import (
	"context"
	"fmt"
	"regexp"
	"sync"

	"golang.org/x/crypto/bcrypt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const minPassword, maxPassword = 10, 72 // in bytes; bcrypt reads no more than 72

var userName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._@+-]{0,254}$`)

// checkUserName also refuses the names under which the server itself starts runs.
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
	if err := checkUserName(name); err != nil {
		return result, err
	}
	var hash string
	if change.Password != "" {
		hash, err = hashPassword(change.Password) // slow, so it stays outside the write
		if err != nil {
			return result, err
		}
	}
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		user, err := tx.Rows.User(name)
		if err != nil {
			return fmt.Errorf("look up user %q: %w", name, err)
		}
		if user == nil {
			user = &models.User{Name: name, Created: tx.Instant()}
		}
		if err := changeUser(tx, user, change, hash); err != nil {
			return err
		}
		result = describeUser(*user)
		return nil
	})
	return result, err
}

func changeUser(tx txn.Tx, user *models.User, change api.UserChange, passwordHash string) error {
	wasDisabled := user.Disabled
	if change.Admin != nil {
		user.Admin = *change.Admin
	}
	if change.Disabled != nil {
		user.Disabled = *change.Disabled
	}
	if user.Name == Administrator && (!user.Admin || user.Disabled) {
		return api.Conflict("%s stays an administrator, so that the server cannot be locked", user.Name)
	}
	if passwordHash != "" {
		user.Password = passwordHash
	}
	// Enabling ends the sessions too, since a sign-in may have been under way as the user was disabled.
	if passwordHash != "" || user.Disabled != wasDisabled {
		if err := tx.Rows.EndSessions(user.Name); err != nil {
			return fmt.Errorf("end the sessions of %s: %w", user.Name, err)
		}
	}
	return models.Put(tx.Rows, user)
}

var (
	errBadCredentials = api.NewError(api.ErrorUnauthenticated, "the name or the password is wrong")
	// decoyHash makes an unknown user take as long to refuse as a known one.
	decoyHash = sync.OnceValues(func() (string, error) { return hashPassword(txn.RandomID()) })
)

// CheckPassword refuses unless a user has this password, and may sign in.
func (s *Service) CheckPassword(ctx context.Context, name, password string) error {
	hash, err := decoyHash()
	if err != nil {
		return fmt.Errorf("hash a password: %w", err)
	}
	if checkUserName(name) == nil {
		user, err := s.db.Store.Read(ctx).User(name)
		if err != nil {
			return fmt.Errorf("look up user %q: %w", name, err)
		}
		if user != nil && !user.Disabled && user.Password != "" {
			hash = user.Password
		}
	}
	matches := bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
	if !matches || len(password) > maxPassword {
		return errBadCredentials
	}
	return nil
}

func checkUserExists(tx txn.Tx, name string) error {
	user, err := tx.Rows.User(name)
	if err != nil {
		return fmt.Errorf("look up user %q: %w", name, err)
	}
	if user == nil {
		return api.NotFound("unknown user %q; an administrator adds one in the web UI's settings or with `tideway users set NAME`", name)
	}
	return nil
}

// Members lists who has a role in a project.
func (s *Service) Members(ctx context.Context, project string) ([]api.Member, error) {
	members, err := s.db.Store.Read(ctx).Members(models.Member{Project: project})
	return derive.Each(members, func(m models.Member) api.Member { return api.Member{User: m.UserName, Role: m.Role} }), err
}

// SetRole gives a user a role in a project; an empty role takes it away. The project need not exist yet.
func (s *Service) SetRole(ctx context.Context, project, user string, role api.Role) error {
	if err := pipeline.CheckName(project); err != nil {
		return api.Invalid("%v", err)
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		if err := checkUserExists(tx, user); err != nil {
			return err
		}
		if role == "" {
			return models.Delete(tx.Rows, models.Member{UserName: user, Project: project})
		}
		return models.Put(tx.Rows, &models.Member{UserName: user, Project: project, Role: role})
	})
}
