package txn

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/models"
)

// Tx is the database at one instant: inside a write or, from [DB.Read], outside any.
type Tx struct {
	Rows *models.Tx
	Now  time.Time
	db   *DB
}

// Try runs a part of a write, and undoes it if it fails, so that a caller who
// carries on after a refusal commits no half of a change. What can never be stored is a refusal too.
func (tx Tx) Try(change func() error) error {
	err := tx.Rows.Try(change)
	if models.Permanent(err) {
		tx.db.log.Error("a change cannot be stored", "error", err)
		return api.Invalid("it cannot be stored: %s", FirstLine(err))
	}
	return err
}

// FirstLine shortens an error for a message to a user.
func FirstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return phrase.Clip(line, 500)
}

// Instant is Now, as rows store it.
func (tx Tx) Instant() models.Instant { return models.At(tx.Now) }

// Ignore turns one expected error into none.
func Ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// Notify wakes the long polls on a key, once the write has committed.
func (tx Tx) Notify(key string) { tx.Rows.OnCommit(func() { tx.db.Notifier.Notify(key) }) }

// AfterCommit does some background work once the write has committed.
func (tx Tx) AfterCommit(what string, do func(context.Context) error) {
	tx.Rows.OnCommit(func() { tx.db.Background.Run(what, do) })
}
