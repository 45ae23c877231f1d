package pipeline

import (
	"cmp"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

func (l *loader) checkSettings(root *document.Node, sites []site) {
	granted := l.options.Granted
	for section, taken := range map[string][]string{
		"connections": derive.Keys(granted.Connections), "pools": derive.Keys(granted.Pools),
		"environments": derive.Keys(granted.Environments), "calendars": derive.Keys(granted.Calendars),
		"schedules": derive.Keys(granted.Schedules), "business_dates": derive.Keys(granted.BusinessDates),
		"alert_groups": derive.Keys(granted.AlertGroups), "repositories": derive.Keys(granted.Repositories), "profiles": nil,
	} {
		for _, entry := range entriesOf(root.Get(section)) {
			l.checkName(entry.Key)
			if slices.Contains(taken, entry.Key.Text) {
				l.errorf(
					entry.Key,
					"duplicate-name",
					"the server grants this project %q among its %s; choose another name",
					entry.Key.Text,
					section,
				)
			}
		}
	}
	l.checkParamEntries(root.Get("params"))
	own := l.project.Settings
	for name, connection := range own.Connections {
		l.checkURL(name, connection.URL, root.Get("connections").Get(name).Find("url"))
	}
	for name, environment := range own.Environments {
		l.checkEnvironmentSettings(environment, root.Get("environments").Get(name))
	}
	for name, schedule := range own.Schedules {
		n := root.Get("schedules").Get(name)
		if schedule.Name != "" {
			l.errorf(n, "schedule", "schedule %q needs a cron", name)
		}
		l.checkSchedule(schedule, n, nil)
	}
	for name := range own.BusinessDates {
		checkKnown(l, "calendar", l.settings.Calendars, root.Get("business_dates").Get(name).Get("calendar"))
	}
	for name, channels := range own.AlertGroups {
		for i, channel := range channels {
			l.checkChannel(channel, root.Get("alert_groups").Get(name).Elements()[i])
		}
	}
	l.checkConventionNames(root.Get("sql_conventions"))

	// What serves tasks may use their parameters, and is checked again with each.
	pl := l.newPipelineLoader(&Pipeline{Params: own.Params})
	for _, s := range sites {
		switch s.key {
		case "connections", "environments":
			pl.usage(anyTask, openNames).check(s)
		case "alert_groups", "repositories":
			pl.usage(noTask, 0).check(s)
		}
	}
}

func (l *loader) checkURL(name string, address Text, n *document.Node) {
	var sample strings.Builder
	for i, segment := range scan(string(address)) {
		switch {
		case segment.ref == nil:
			sample.WriteString(segment.text)
		case i == 0:
			return
		default:
			sample.WriteString("0")
		}
	}
	if parsed, err := url.Parse(sample.String()); address != "" && (err != nil || parsed.Scheme == "") {
		l.errorf(n, "connection", "the url of connection %q %s", name, badURLMessage)
	} else if err == nil && parsed.Scheme == "jdbc" {
		l.errorf(n, "connection", `the url of connection %q is JDBC's; leave out "jdbc:"`, name)
	}
}

func (l *loader) checkChannel(c Channel, n *document.Node) {
	addresses := slices.DeleteFunc(
		[]Text{c.Webhook, c.Slack, c.DingTalk, c.Feishu, c.WeCom, Text(strings.Join(c.Email, ","))},
		func(t Text) bool { return t == "" },
	)
	if len(addresses) != 1 && n.Kind == document.Map {
		l.errorf(n, "alert-group", "a channel needs exactly one of webhook, slack, dingtalk, feishu, wecom and email")
	}
	for _, item := range n.Get("email").Elements() {
		if !IsMailAddress(item.Text) {
			l.errorf(item, "alert-group", "%s is not a mail address", item.Describe())
		}
	}
}

// IsMailAddress reports whether an alert can be mailed to an address.
func IsMailAddress(text string) bool {
	_, err := mail.ParseAddress(text)
	return err == nil
}

// checkSchedule reports whether a schedule that is written out is sound.
func (l *loader) checkSchedule(s Schedule, n *document.Node, zone *time.Location) bool {
	before := l.failures
	l.checkZone(n.Get("timezone"))
	checkKnown(l, "calendar", l.settings.Calendars, n.Get("calendar"))
	if _, err := calendar.ParseClock(s.DayStart); s.DayStart != "" && err != nil {
		l.errorf(n.Find("day_start"), "schedule", "day_start: %v", err)
	}
	if l.failures > before { // the cron may have a mistake of its own
		s = Schedule{Cron: s.Cron}
	}
	if len(s.Cron) == 0 || (l.unreadable && s.Calendar != "") {
		return false
	}
	compiled, err := s.compile(l.settings, zone)
	if err != nil {
		l.errorf(faultyCron(n.Find("cron"), err), "schedule", "%v", err)
	} else if now := l.options.Now; !now.IsZero() {
		if _, ok := compiled.Next(now); !ok {
			l.warnf(n.Find("cron"), "schedule-ended", "the schedule has no tick after %s", calendar.DateOf(now))
		}
	}
	for _, entry := range entriesOf(n.Get("params")) {
		if hasReferences(entry.Value.Text) {
			l.warnf(
				entry.Value,
				"reference",
				"a schedule's params are launch values, which are never expanded; put this in the pipeline's params",
			)
		}
	}
	return l.failures == before
}

// faultyCron returns the one of a list of crons that an error quotes.
func faultyCron(crons *document.Node, err error) *document.Node {
	for _, cron := range crons.Items {
		if strings.Contains(err.Error(), strconv.Quote(cron.Text)) {
			return cron
		}
	}
	return crons
}

func (l *loader) checkZone(n *document.Node) {
	if isText(n) {
		if _, err := calendar.LoadZone(n.Text); err != nil {
			l.errorf(n, "timezone", "%v", err)
		}
	}
}

// isText reports whether a scalar is given. The decoder reports other shapes.
func isText(n *document.Node) bool { return n != nil && n.Kind == document.Scalar && n.Text != "" }

// checkKnown reports a name that is not among a project's objects of one kind.
func checkKnown[T any](l *loader, what string, objects map[string]T, n *document.Node) {
	if isText(n) {
		if err := missing(l, what, objects, n.Text); err != nil {
			l.errorf(n, "unknown-"+strings.ReplaceAll(what, " ", "-"), "%v", err)
		}
	}
}

func missing[T any](l *loader, what string, objects map[string]T, name string) error {
	if _, ok := objects[name]; ok || l.unreadable {
		return nil
	}
	hint := l.suggest(name, func() []string { return derive.Keys(objects) })
	return fmt.Errorf("unknown %s %q%s", what, name, cmp.Or(hint, "; define it in "+projectFileName))
}

func (l *loader) checkName(n *document.Node) {
	if n != nil && n.Kind == document.Scalar {
		if err := CheckName(n.Text); err != nil {
			l.errorf(n, "name", "%v", err)
		}
	}
}

// checkParamEntries checks the names of parameters, and warns of a null that may be meant as text.
func (l *loader) checkParamEntries(params *document.Node) {
	for _, entry := range entriesOf(params) {
		if n := entry.Value; n.Kind == document.Null && n.Plain && !strings.EqualFold(n.Text, "null") { // JSON's null is not Plain
			l.warnf(
				entry.Key,
				"implicit-null",
				"parameter %q must be given at launch, since YAML reads %s as null; write %q for that text, or null if it is meant",
				entry.Key.Text,
				cmp.Or(n.Text, "a blank"),
				n.Text,
			)
		}
		l.checkName(entry.Key)
		if ReservedParamName(entry.Key.Text) {
			l.errorf(
				entry.Key,
				"reserved-name",
				"the parameter name %q is reserved, as are date, time, run.*, task.*, prev.* and system.*",
				entry.Key.Text,
			)
		}
	}
}

// checkEnvEntries checks the names of variables, and warns of text that YAML swallows.
func (l *loader) checkEnvEntries(env *document.Node) {
	for _, entry := range entriesOf(env) {
		if n := entry.Value; n.Kind == document.Null && n.Text != "" {
			l.warnf(
				entry.Key,
				"implicit-null",
				`variable %q will be empty, since YAML reads %s as null; write %[2]q for that text, or "" if it is meant`,
				entry.Key.Text,
				n.Text,
			)
		}
		if name := entry.Key.Text; name == "" || strings.ContainsAny(name, "=\x00") {
			l.errorf(entry.Key, "name", "%q cannot be the name of an environment variable", name)
		}
	}
}
