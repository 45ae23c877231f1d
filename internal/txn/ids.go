package txn

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

const idLength = 14

// RandomID makes the id of a run, a backfill, a repair or a command.
func RandomID() string { return strings.ToLower(rand.Text()[:idLength]) }

// DerivedID is the same for the same parts. It is not for a run's id, which must not come back once the run is pruned.
func DerivedID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:idLength])
}
