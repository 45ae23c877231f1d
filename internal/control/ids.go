package control

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
	"time"
)

const idLength = 14

func randomID() string { return strings.ToLower(rand.Text()[:idLength]) }

// derivedID is the same for the same parts. It is not for a run's id, which must not come back once the run is pruned.
func derivedID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:idLength])
}

// tickID names the run that a schedule or a backfill makes for a tick.
func tickID(prefix string, tick time.Time) string {
	return prefix + tick.UTC().Format("-20060102-150405")
}
