package azkaban

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-dev/tideway/internal/importer/draft"
)

var (
	arithmetic = regexp.MustCompile(`^(?:[-+*/%() ]|[0-9]|\$\{[\w.]+\})+$`)
	// jodaTime is the usual way to get yesterday's date in Azkaban.
	jodaTime = regexp.MustCompile(
		`^new\(["']org\.joda\.time\.(?:DateTime|LocalDate|LocalDateTime)["'](?:, *["']\$\{azkaban\.flow\.start\.timestamp\}["'])?\)` +
			`((?:\.\w+\(-?\d+\))*)\.toString\(["']([^\[\]()]+)["']\)$`,
	)
	jodaStep  = regexp.MustCompile(`\.(\w+?)([A-Z]\w+)\((-?\d+)\)`)
	jodaUnits = map[string]string{"Days": "", "Weeks": "*7", "Hours": "/24", "Minutes": "/24/60"}
)

// enclosed returns what comes before the parenthesis that closes one just opened.
func enclosed(text string) (string, bool) {
	const longest = 1024
	depth := 0
	for i, c := range text[:min(len(text), longest)] {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
			if depth < 0 {
				return text[:i], true
			}
		}
	}
	return "", false
}

// expression translates the body of a $(...), which Azkaban evaluates as JEXL.
// It reports false for one that stays as text, such as the shell's $(pwd).
func (s scope) expression(body string, at draft.Origin) (draft.Piece, bool) {
	body = strings.TrimSpace(body)
	if clock, ok := jodaClock(body); ok {
		s.noteClock(at)
		return draft.Piece{Text: clock, Ref: true}, true
	}
	if text, known := s.static(body); known && arithmetic.MatchString(text) {
		if result, err := calculate(text); err == nil {
			if text != body {
				s.Notef(draft.Approximated, at, "$(%s) was worked out on import, as %d, and no longer follows the properties in it", body, result)
			}
			return draft.Piece{Text: strconv.Itoa(result)}, true
		}
	}
	if arithmetic.MatchString(body) || strings.HasPrefix(body, "new(") {
		s.reject(at, fmt.Sprintf("the JEXL expression $(%s) has no counterpart", body))
	} else if strings.Contains(body, " ") {
		s.Notef(draft.Approximated, at, "$(%s) is passed on as text, where Azkaban would have read it as JEXL", body)
	}
	return draft.Piece{}, false
}

func calculate(text string) (int, error) {
	parsed, err := syntax.NewParser().Arithmetic(strings.NewReader(text))
	if err != nil || parsed == nil || strings.Contains(text, "++") || strings.Contains(text, "--") {
		return 0, fmt.Errorf("%q is not arithmetic", text)
	}
	return expand.Arithm(&expand.Config{Env: expand.ListEnviron()}, parsed)
}

// jodaClock returns the time expression that does what a chain of Joda-Time calls does.
func jodaClock(body string) (string, bool) {
	match := jodaTime.FindStringSubmatch(body)
	if match == nil {
		return "", false
	}
	offset, months := "", 0
	steps := jodaStep.FindAllStringSubmatch(match[1], -1)
	for _, step := range steps {
		count, _ := strconv.Atoi(step[3]) // one out of range is refused with the time expression
		if step[1] == "minus" {
			count = -count
		} else if step[1] != "plus" {
			return "", false
		}
		if unit, ok := jodaUnits[step[2]]; ok {
			offset += fmt.Sprintf("%+d%s", count, unit)
			continue
		}
		months = count * map[string]int{"Months": 1, "Years": 12}[step[2]]
		if months == 0 || len(steps) > 1 {
			return "", false
		}
	}
	pattern := strings.ReplaceAll(match[2], "Y", "y") // Joda's Y is not the year of the week
	if months != 0 {
		return fmt.Sprintf("$[add_months(%s,%d)]", pattern, months), true
	}
	return "$[" + pattern + offset + "]", len(steps) == strings.Count(match[1], "(")
}
