package calendar

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

// maxExpression is the length past which text is no time expression.
const maxExpression = 256

// Expand evaluates one of DolphinScheduler's time expressions from base. Body
// is what stands between "$[" and "]": a pattern (yyyyMMdd), a pattern with an
// offset in days (yyyyMMdd-1, HHmm+1/24), or a function (add_months(yyyyMM,-1)).
//
// JSON paths and shell arithmetic use the same brackets. For those, and any
// other text that is not meant as a time expression, ok is false. An error, with
// ok true, means that the text is meant as one but is wrong.
func Expand(body string, base time.Time) (text string, ok bool, err error) {
	body = strings.TrimSpace(body)
	if !isTimeExpression(body) {
		return "", false, nil
	}
	m, err := evaluate(body, base)
	if err == nil {
		text, err = m.render(m.time)
	}
	if err != nil {
		return "", true, fmt.Errorf("$[%s]: %w", body, err)
	}
	return text, true, nil
}

var callPattern = regexp.MustCompile(`^([a-z]+_[a-z_]+|timestamp)\s*\((.*)\)$`)

// isTimeExpression tells time expressions from other text. A known function or
// a four-letter year settles it, so that a slip elsewhere is reported. Short of
// that, the pattern must be flawless, and unlike the name of a variable.
func isTimeExpression(body string) bool {
	if body == "" || len(body) > maxExpression || strings.ContainsAny(body[:1], `"?($@`) {
		return false
	}
	if name, _, ok := strings.Cut(body, "("); ok && functions[strings.TrimSpace(name)] != nil {
		return true
	}
	text, offset := splitOffset(body)
	p, err := parsePattern(text)
	telling, flawed := false, err != nil
	for _, tok := range p {
		switch {
		case tok.text == "yyyy" || tok.text == "YYYY":
			return true
		case tok.letter == 0:
			flawed = flawed || !tok.quoted && strings.ContainsAny(tok.text, `+*%=<>!&|^~?$@#"()[]{}\`)
		case tok.letter == 'a':
			flawed = flawed || !p.shows("hK") // as in "add" or "mass"
		case len(tok.text) > 1:
			telling = telling || strings.IndexByte("yYuMdDEwHhms", tok.letter) >= 0
		case offset == "" || len(p) > 1: // $[d+1] is the shell's
			telling = telling || strings.IndexByte("MdHEQ", tok.letter) >= 0
		}
	}
	if !telling || flawed {
		return false
	}
	_, err = p.format(time.Time{})
	return err == nil
}

// fixedDigits matches patterns that end in digits which only look like an
// offset: yyyy-MM-01, yyyy-12-31, and a zone as in HH:mm+0800.
var fixedDigits = regexp.MustCompile(`^(?:[yuY]+-\d\d-\d\d|[^d]*?M-0\d|.*[ms][+-]0\d[03]0)\b`)

// splitOffset splits "yyyy-MM-dd-1+2/24" into "yyyy-MM-dd" and "-1+2/24".
func splitOffset(body string) (pattern, offset string) {
	for i := len(fixedDigits.FindString(body)); i < len(body); i++ {
		if (body[i] == '+' || body[i] == '-') && isArithmetic(body[i:]) {
			return strings.TrimSpace(body[:i]), body[i:]
		}
	}
	return body, ""
}

// moment is the value of an expression: an instant, and how to write it.
type moment struct {
	time    time.Time
	pattern string
	render  func(time.Time) (string, error)
}

func evaluate(expression string, base time.Time) (m moment, err error) {
	expression = strings.TrimSpace(expression)
	if call := callPattern.FindStringSubmatch(expression); call != nil {
		m, err = evaluateCall(call[1], call[2], base)
	} else if text, offset := splitOffset(expression); offset != "" {
		if m, err = evaluate(text, base); err == nil {
			m.time, err = shift(m.time, offset)
		}
	} else if expression == "" {
		err = errors.New("a pattern such as yyyyMMdd is missing")
	} else {
		var p pattern
		p, err = parsePattern(expression)
		m = moment{base, expression, p.format}
	}
	if err == nil && !DateOf(m.time).inRange() {
		err = errors.New("the result is outside the years 1 to 9999")
	}
	return m, err
}

func evaluateCall(name, arguments string, base time.Time) (moment, error) {
	function := functions[name]
	if function == nil {
		return moment{}, fmt.Errorf("unknown function %q; use %s", name, functionNames())
	}
	var count *int
	if i := strings.LastIndexByte(arguments, ','); i >= 0 && endsWithArgument(arguments[:i], arguments[i+1:]) {
		n, err := calculate(arguments[i+1:])
		if err != nil {
			return moment{}, err
		}
		if !n.IsInt() {
			return moment{}, fmt.Errorf("%s needs a whole number, not %s", name, strings.TrimSpace(arguments[i+1:]))
		}
		arguments, count = arguments[:i], new(int(n.Num().Int64()))
	}
	m, err := evaluate(arguments, base)
	if err != nil {
		return moment{}, err
	}
	if m, err = function(m, count); err != nil {
		return moment{}, fmt.Errorf("%s %w", name, err)
	}
	return m, nil
}

// endsWithArgument reports whether the comma between before and after starts a
// call's second argument, and is not part of a pattern or of an inner call.
func endsWithArgument(before, after string) bool {
	return strings.Count(before, "(") == strings.Count(before, ")") && !strings.ContainsAny(after, "yMdHE'")
}

// shift moves t by a number of days. Whole days keep the time of day across
// daylight saving; the rest is elapsed time.
func shift(t time.Time, offset string) (time.Time, error) {
	days, err := calculate(offset)
	if err != nil {
		return t, err
	}
	exact := days.Mul(days, big.NewRat(secondsPerDay, 1))
	seconds := new(big.Int).Quo(exact.Num(), exact.Denom()).Int64()
	if !exact.IsInt() {
		seconds -= seconds % 60 // a fraction such as 1/7 counts in whole minutes
	}
	day := DateOf(t).AddDays(int(seconds / secondsPerDay))
	return day.At(t).Add(time.Duration(seconds%secondsPerDay) * time.Second), nil
}
