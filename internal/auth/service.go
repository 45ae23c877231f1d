// Package auth knows who is calling and what they may do: users, tokens, roles and the audit trail.
package auth

import (
	"log/slog"
	"time"

	"github.com/tideway-dev/tideway/internal/txn"
)

// Options are the parts and settings of a Service.
type Options struct {
	DB     *txn.DB
	Logger *slog.Logger

	// AuditRetention is how long an entry of the audit trail is kept; 0 is for ever.
	AuditRetention time.Duration
}

// Service keeps users, their tokens and roles, and the audit trail.
type Service struct {
	db             *txn.DB
	log            *slog.Logger
	auditRetention time.Duration
	// ownToken is the id of the token that the process has made for itself, before it serves.
	ownToken string
}

// New makes a Service.
func New(o Options) *Service {
	return &Service{db: o.DB, log: o.Logger, auditRetention: o.AuditRetention}
}
