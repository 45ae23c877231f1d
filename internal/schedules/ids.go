package schedules

import (
	"time"
)

// tickID names the run that a schedule or a backfill makes for a tick.
func tickID(prefix string, tick time.Time) string {
	return prefix + tick.UTC().Format("-20060102-150405")
}
