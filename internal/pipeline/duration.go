package pipeline

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time, written 500ms, 30s, 5m, 2h, 1d or 1h30m.
type Duration time.Duration

const (
	day             = 24 * time.Hour
	durationPattern = `^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d) ?)+)$`
)

var (
	durationSyntax = regexp.MustCompile(durationPattern)
	durationPart   = regexp.MustCompile(`([0-9.]+)([a-z]+)`)
	durationUnits  = map[string]time.Duration{"d": day, "h": time.Hour, "m": time.Minute, "s": time.Second, "ms": time.Millisecond}
)

// ParseDuration reads a duration. It refuses a number without a unit.
func ParseDuration(text string) (Duration, error) {
	if !durationSyntax.MatchString(text) {
		if _, err := strconv.ParseUint(text, 10, 64); err == nil {
			return 0, fmt.Errorf("the duration %s needs a unit, as in %[1]ss or %[1]sm", text)
		}
		return 0, fmt.Errorf("%q is not a duration such as 500ms, 30s, 5m, 2h or 1d", text)
	}
	var milliseconds float64
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseFloat(part[1], 64) // infinite when out of range
		milliseconds += count * float64(durationUnits[part[2]].Milliseconds())
	}
	if milliseconds > float64(math.MaxInt64/time.Millisecond) {
		return 0, fmt.Errorf("the duration %s is too long", text)
	}
	return Duration(math.Round(milliseconds)) * Duration(time.Millisecond), nil
}

// String writes the duration to the millisecond, largest units first.
func (d Duration) String() string {
	var text strings.Builder
	left := time.Duration(d)
	for _, name := range []string{"d", "h", "m", "s", "ms"} {
		if unit := durationUnits[name]; left >= unit {
			text.WriteString(strconv.FormatInt(int64(left/unit), 10) + name)
			left %= unit
		}
	}
	if text.Len() == 0 {
		return "0s"
	}
	return text.String()
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}
