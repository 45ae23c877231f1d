package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Selection says what a file's days are taken for, and which of its rows or events count.
type Selection struct {
	// DaysOff says that the days will be left out of a calendar.
	DaysOff bool
	// Where and Except give patterns by column or property, in which * is any text.
	// A row counts if it matches all columns of Where and none of Except.
	Where, Except map[string][]string
}

// entry is a row of a table, or an event.
type entry struct {
	label string // for messages
	// fields are its values, by their tidied headings or properties.
	fields map[string]string
	// doubt, if set, is a reason beyond its fields why it may be no whole day off.
	doubt string
	// add adds its days to the file's.
	add func() error
}

const (
	dayWord     = `[ _-]?days?\b`
	workingDays = `(?:work(?:ing)?|business|trading|school)` + dayWord
)

var (
	// notWorking are phrases that only seem to name a working day.
	notWorking = regexp.MustCompile(
		`\b(?:non|not?(?: an?)?)[ _-]?(?:` + workingDays + `|working|work|trading|open)|[非不](?:工作日|交易日|上班|営業日)|нерабоч`,
	)
	working = regexp.MustCompile(
		`(?:\b|_)` + workingDays + `|\bmake[ _-]?up\b|\b(?:non|not?(?: an?)?)[ _-]?(?:public |bank )?holiday|back to work|\boffices? (?:is |are )?open\b|` +
			`^(?:work|working|open|trading|weekday|normal|regular)$|\((?:work|working|open)\)|` +
			`[补補上调調加]班|^班$|[(\[【 ]班(?:[)\]】 ]|$)|^[调調]休$|\([调調]休\)|工作日|交易日|出勤|営業日|근무|làm bù|` +
			// A dot stands for an accented letter, which may not be UTF-8.
			`arbeitstag|werktag|ouvr(?:[^a-z ]|able)|(?:^|d.a )laborable|dia .til|munkanap|рабоч|\breopen(?:s|ing)?\b`,
	)
	// notAWholeDay marks what is neither a working day nor plainly a day off.
	notAWholeDay = regexp.MustCompile(
		`\bhalf` + dayWord + `|\bearly clos|\bclos(?:es|ing|ed) (?:early|at \d)|^(?:observance|gedenktag|cancell?ed|tentative)\b|` +
			`[(\[](?:cancell?ed|tentative)[)\]]|\b(?:optional|restricted) holiday|半天|半日`,
	)
	dayOff = regexp.MustCompile(
		`holiday|\bclos(?:ed|ure)|shutdown|\boff\b|weekend|^(?:public|bank|national|federal|statutory|observed|substitute|confirmed)$|` +
			`[休假]|节日|祝日|휴일|feiertag|férié|festivo|feriado`,
	)

	// kindHeading marks a column that says what kind of day its row is.
	kindHeading = regexp.MustCompile(
		`(?:^|[ _-])(?:types?|kind|category|categories|status|class|flag|typ|art|tipo|special-day)$|^daytype$|^is(?:[ _]|open|off|work|holi|trad|busi)|` +
			`类型|類型|类别|類別|性质|状态|标[记志识]|区分|種別|^是否`,
	)
	openHeading   = regexp.MustCompile(`open|work|trad(?:e|ing)|business|上班|工作|交易|开市`)
	closedHeading = regexp.MustCompile(`holiday|closed|off|non|[休假非]`)
	// incidentalHeading marks the flags of well-known exports that say nothing of the day's kind.
	incidentalHeading = regexp.MustCompile(`^(?:|#|reminder.*|private|all day.*|fixed|observed|recurring|bunting|description)$`)

	truthOf = map[string]bool{
		"1": true, "true": true, "t": true, "yes": true, "y": true, "是": true, "ja": true, "wahr": true,
		"0": false, "false": false, "f": false, "no": false, "n": false, "否": false, "nein": false, "falsch": false,
	}
)

func namesWorkingDay(text string) bool {
	return working.MatchString(notWorking.ReplaceAllString(text, "off"))
}

func namesDayOff(text string) bool {
	return dayOff.MatchString(notWorking.ReplaceAllString(text, "off")) && !namesWorkingDay(text)
}

// addAll adds the days of the entries that count. Known are the names of their fields.
func (s Selection) addAll(entries []entry, known []string) error {
	where, err := compilePatterns(s.Where, known)
	if err != nil {
		return err
	}
	except, err := compilePatterns(s.Except, known)
	if err != nil {
		return err
	}
	chosen := len(where)+len(except) > 0
	kindChosen := slices.ContainsFunc(known, func(name string) bool {
		return (where[name] != nil || except[name] != nil) && tellsKind(entries, name)
	})
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.matches(where) < len(where) || e.matches(except) > 0 })
	if len(entries) == 0 && chosen {
		return errors.New("where and except leave nothing of it")
	}
	for _, name := range known {
		// The user has looked at a column that is named, and has the last word on it.
		if where[name] != nil || except[name] != nil {
			continue
		}
		if e, problem := s.findOtherKind(entries, name, kindChosen); problem != "" {
			return mixedKinds(e, problem, name)
		}
	}
	for _, e := range entries {
		if e.doubt != "" && s.DaysOff && !chosen {
			return mixedKinds(e, e.doubt, known[0])
		}
		if err := e.add(); err != nil {
			return fmt.Errorf("%s: %w", e.label, err)
		}
	}
	return nil
}

func mixedKinds(e entry, problem, field string) error {
	return fmt.Errorf(
		`%s: %s; say which count, as in {file: FILE, where: {%q: VALUE}} or with except in place of where; "*" is any text`,
		e.label,
		problem,
		field,
	)
}

func compilePatterns(written map[string][]string, known []string) (map[string]*regexp.Regexp, error) {
	compiled := map[string]*regexp.Regexp{}
	for _, name := range derive.Keys(written) {
		if !slices.Contains(known, tidy(name)) {
			return nil, fmt.Errorf("it has no %q to choose by; it has %s", name, strings.Join(known, ", "))
		}
		patterns := derive.Each(written[name], func(pattern string) string {
			return strings.ReplaceAll(regexp.QuoteMeta(tidy(pattern)), `\*`, ".*")
		})
		pattern, err := regexp.Compile("^(?:" + strings.Join(patterns, "|") + ")$")
		if err != nil {
			return nil, fmt.Errorf("the patterns for %q: %w", name, err)
		}
		compiled[tidy(name)] = pattern
	}
	return compiled, nil
}

// matches counts the fields that match their patterns.
func (e entry) matches(patterns map[string]*regexp.Regexp) (count int) {
	for name, pattern := range patterns {
		if pattern.MatchString(e.fields[name]) {
			count++
		}
	}
	return count
}

// tellsKind reports whether a field tells days off from others, as a country does not.
func tellsKind(entries []entry, name string) bool {
	return kindHeading.MatchString(name) || slices.ContainsFunc(entries, func(e entry) bool {
		_, isTruth := truthOf[e.fields[name]]
		return isTruth || namesWorkingDay(e.fields[name]) || namesDayOff(e.fields[name])
	})
}

// findOtherKind looks in one field for a sign that not all entries are the same kind
// of day. Once rows are chosen by their kind, the words in names and notes no longer count.
func (s Selection) findOtherKind(entries []entry, name string, kindChosen bool) (entry, string) {
	var values []string
	firstWith := map[string]entry{}
	for _, e := range entries {
		value := e.fields[name]
		if _, seen := firstWith[value]; !seen {
			values, firstWith[value] = append(values, value), e
		}
	}
	isFlag := isFlagColumn(name, values)
	isKind := isFlag || kindHeading.MatchString(name) && !incidentalHeading.MatchString(name)
	if kindChosen && !isKind {
		return entry{}, ""
	}
	mixed := s.DaysOff || slices.ContainsFunc(values, namesDayOff)
	for _, value := range values {
		if name == descriptionField && !notAWholeDay.MatchString(value) {
			continue // a holiday's description often tells which days make up for it
		}
		if mixed && namesWorkingDay(value) || s.DaysOff && (notAWholeDay.MatchString(value) || isFlag && marksOpen(name, value)) {
			return firstWith[value], fmt.Sprintf("%.60q under %q may not be a day off", value, name)
		}
	}
	if !isKind || len(values) < 2 || !slices.ContainsFunc(values, func(value string) bool { return !namesDayOff(value) }) {
		return entry{}, ""
	}
	return firstWith[values[1]], fmt.Sprintf("column %q marks days of two kinds, %.40q and %.40q", name, values[0], values[1])
}

// isFlagColumn reports whether a column holds only yes and no, or marks such as H and W.
func isFlagColumn(heading string, values []string) bool {
	if incidentalHeading.MatchString(heading) {
		return false
	}
	return !slices.ContainsFunc(values, func(value string) bool {
		_, isTruth := truthOf[value]
		return !isTruth && !slices.Contains([]string{"", "h", "w", "o", "x", "✓", "√"}, value)
	})
}

// marksOpen reports whether a flag says that its day is a working day.
func marksOpen(heading, value string) bool {
	truth, ok := truthOf[value]
	if closedHeading.MatchString(heading) {
		return ok && !truth
	}
	return truth && openHeading.MatchString(heading)
}
