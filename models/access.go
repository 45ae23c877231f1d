package models

import "github.com/tideway-dev/tideway/internal/api"

// User is a person, or a service that acts as one.
type User struct {
	Name     string `gorm:"primaryKey"`
	Password string // its bcrypt hash; empty if it has none
	Subject  string // its identity at the OIDC provider, once it has signed in there
	Admin    bool
	Disabled bool
	Created  Instant
}

// User finds a user, or gives nil.
func (tx *Tx) User(name string) (*User, error) { return optional[User](tx.db.Where("name = ?", name)) }

// UserOfSubject finds the user with an OIDC identity, or gives nil.
func (tx *Tx) UserOfSubject(subject string) (*User, error) {
	return optional[User](tx.db.Where("subject = ?", subject))
}

// Users lists the users by name.
func (tx *Tx) Users() ([]User, error) { return all[User](tx.db.Order("name")) }

// Member gives a user a role in a project.
type Member struct {
	UserName string `gorm:"primaryKey"`
	Project  string `gorm:"primaryKey"`
	Role     api.Role
}

// Members lists the memberships like an example.
func (tx *Tx) Members(like Member) ([]Member, error) {
	return all[Member](tx.db.Where(&like).Order("project, user_name"))
}

// Token is a credential, of which only a hash is kept.
type Token struct {
	ID       string
	Hash     string
	Kind     api.TokenKind
	UserName string
	Name     string
	Project  string   // the only one that it reaches, if any
	Role     api.Role // the most that it may do, if that is limited
	Serves   []string `gorm:"serializer:json"` // a worker token's groups
	Created  Instant
	Expires  Instant // 0 for never
}

// Tokens lists the tokens like an example, expired ones included.
func (tx *Tx) Tokens(like Token) ([]Token, error) {
	return all[Token](tx.db.Where(&like).Order("created"))
}

// DeleteTokens removes the tokens like an example.
func (tx *Tx) DeleteTokens(like Token) error { return remove[Token](tx.db.Where(&like)) }

// EndSessions removes a user's sessions and sign-in links.
func (tx *Tx) EndSessions(user string) error {
	return remove[Token](tx.db.Where("user_name = ? AND kind IN ?", user, []api.TokenKind{api.SessionToken, api.LinkToken}))
}

// DeleteExpiredSessions removes the sessions and sign-in links that expired before a time.
func (tx *Tx) DeleteExpiredSessions(before Instant) error {
	return remove[Token](tx.db.Where("kind IN ? AND expires < ?", []api.TokenKind{api.SessionToken, api.LinkToken}, before))
}

// Audit is one request that could change something.
type Audit struct {
	ID      int64
	Actor   string
	Action  string
	Project string
	Target  string
	Status  int // of its answer; 0 until there is one
	Detail  string
	Failed  bool // it was a test, and that failed
	Created Instant
}

// Audits lists the trail like an example's project and actor, newest first.
func (tx *Tx) Audits(like Audit, page Page) ([]Audit, error) {
	return all[Audit](page.of(tx.db.Where(&like), "id"))
}
