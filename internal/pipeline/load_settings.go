package pipeline

import (
	"path"
	"reflect"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// schemaKey lets a JSON file name its schema, for editors.
const schemaKey = "$schema"

// projectFile is project.yaml.
type projectFile struct {
	profile
	Profiles map[string]profile `json:"profiles" doc:"Sets of replacements, chosen with --profile."`
}

type profile struct {
	Name string `json:"name" doc:"The project's name. Default: the folder's."`
	Settings
	ParamTypes    ParamTypes              `json:"param_types" doc:"The type, choices or bounds of each parameter, in every pipeline that has it."`
	Defaults      defaultsNode            `json:"defaults" doc:"Fields for every task of every pipeline. A pipeline's own defaults win."`
	Notify        Notify                  `json:"notify" doc:"Who is alerted, and of what, for each pipeline that does not say."`
	Templates     map[string]template     `json:"templates" doc:"Tasks that pipelines use with arguments of their own, by name."`
	CalendarFiles map[string]calendarFile `json:"calendars" doc:"Sets of business days, by name."`
}

type calendarFile struct {
	Weekdays     []time.Weekday  `json:"weekdays" doc:"Default: all."`
	Exclude      []calendar.Date `json:"exclude" doc:"Days to leave out."`
	Include      []calendar.Date `json:"include" doc:"Days to add. Alone, the only days."`
	ExcludeFiles []dayFile       `json:"exclude_files" doc:"CSV or iCalendar files of days to leave out."`
	IncludeFiles []dayFile       `json:"include_files" doc:"CSV or iCalendar files of days to add."`
}

// dayFile is a file of days, or some of its rows.
type dayFile struct {
	File   string              `json:"file" required:"true" shorthand:"true" doc:"Its path from the project's root."`
	Where  map[string][]string `json:"where" doc:"Only rows or events with these values count, by column or property. * is any text."`
	Except map[string][]string `json:"except" doc:"Rows or events with any of these values do not count."`
}

func (l *loader) loadSettings() {
	root := document.Whole(projectFileName, "").With(nil)
	l.requirePublished(projectFileName)
	if exists(l.files, projectFileName) {
		if parsed := l.parse(projectFileName); parsed != nil {
			root = parsed
		} else {
			l.unreadable = true
		}
	} else if exists(l.files, "project.yml") {
		l.add(Diagnostic{"project.yml", 1, 1, SeverityWarning, "file", "this file is not read; name it " + projectFileName})
	}
	var file projectFile
	d := &decoder{reporter: l.reporter}
	d.decodeStruct(root, reflect.ValueOf(&file).Elem(), projectFileName, schemaKey)
	l.ownNames = []string{file.Name}
	for name, p := range file.Profiles {
		l.checkName(root.Get("profiles").Get(name).Get("name"))
		l.checkProfileSlips(root, name)
		l.project.ProfileConnections = derive.Overlay(l.project.ProfileConnections, map[string][]string{name: derive.Keys(p.Connections)})
	}
	if name := l.options.Profile; name != "" && !l.unreadable {
		if _, err := find("profile", file.Profiles, name); err != nil {
			l.errorf(keyOf(root, "profiles"), RuleUnknownProfile, "%v", err)
		}
		root, file, d = withProfile(root, root.Get("profiles").Get(name)), projectFile{}, &decoder{reporter: l.reporter}
		d.decodeStruct(root, reflect.ValueOf(&file).Elem(), projectFileName, schemaKey)
	}
	l.project.Name = file.Name
	if file.Name == "" {
		l.project.Name = NameFrom(l.options.Name, "default")
	} else {
		l.checkName(root.Get("name"))
	}
	l.ownNames = append(l.ownNames, l.project.Name)
	if len(file.CalendarFiles) > 0 {
		file.Calendars = map[string]calendar.Calendar{}
	}
	for name, c := range file.CalendarFiles {
		file.Calendars[name] = l.loadCalendar(name, c, root.Get("calendars").Get(name))
	}
	l.project.Settings, l.settingsNode = file.Settings, root
	l.settings = l.options.Granted.With(file.Settings)
	l.checkSettings(root, d.sites)
	l.projectTypes = l.soundTypes(file.ParamTypes, root.Get("param_types"))
	l.projectDefaults = l.fitDefaults(file.Defaults.Node)
	if notify := root.Get("notify"); notify != nil {
		checkKnown(l, "alert group", l.settings.AlertGroups, notify.Find("group"))
	}
	l.loadTemplates(file.Templates, root.Get("templates"))
	for _, word := range file.LineageHook {
		l.requirePublished(path.Clean(word))
	}
}

// withProfile puts the entries of each of a profile's sections in place of
// those with the same names.
func withProfile(root, chosen *document.Node) *document.Node {
	var sections []document.Entry
	for _, section := range entriesOf(chosen) {
		key := section.Key.Text
		if shapeOf(reflect.TypeFor[profile]()).byKey[key] == nil {
			continue
		}
		if key != "notify" { // it is one setting, not a section of them
			section.Value = merge(section.Value, root.Get(key))
		}
		sections = append(sections, section)
	}
	return merge(root.With(sections), root)
}

// merge returns the map top with the entries of base that it lacks.
func merge(top, base *document.Node) *document.Node {
	if len(entriesOf(base)) == 0 || (top.Kind != document.Map && top.Kind != document.Null) {
		return top
	}
	entries := slices.Clip(top.Entries)
	for _, entry := range base.Entries {
		if top.Get(entry.Key.Text) == nil {
			entries = append(entries, entry)
		}
	}
	return top.With(entries)
}

func (l *loader) loadCalendar(name string, file calendarFile, n *document.Node) calendar.Calendar {
	read := func(key string, files []dayFile, daysOff bool) (dates []calendar.Date) {
		for i, item := range n.Get(key).Elements() {
			if i >= len(files) || files[i].File == "" {
				continue // the decoder has reported it
			}
			f := files[i]
			data, _, ok := l.readResource(item, ".", f.File)
			if !ok {
				continue
			}
			found, err := calendar.ReadDates(f.File, data, calendar.Selection{DaysOff: daysOff, Where: f.Where, Except: f.Except})
			if err != nil {
				l.errorf(item, "calendar", "%v", err)
			}
			dates = append(dates, found...)
		}
		return dates
	}
	c := calendar.Calendar{
		Weekdays: file.Weekdays,
		Include:  append(file.Include, read("include_files", file.IncludeFiles, false)...),
		Exclude:  append(file.Exclude, read("exclude_files", file.ExcludeFiles, true)...),
	}
	if weekdays := n.Get("weekdays"); weekdays != nil && len(c.Weekdays)+len(c.Include) == 0 {
		l.errorf(weekdays, "calendar", "calendar %q holds no days", name)
	}
	l.checkHorizon(name, c, n)
	return c
}

// checkHorizon warns of a calendar whose listed days are running out.
func (l *loader) checkHorizon(name string, c calendar.Calendar, n *document.Node) {
	const notice = 30 // days
	last, ok := c.Horizon()
	if !ok || l.options.Now.IsZero() || last.Compare(calendar.DateOf(l.options.Now).AddDays(notice)) > 0 {
		return
	}
	after := "it knows of no holidays"
	if len(c.Weekdays)+len(c.Exclude) == 0 {
		after = "it holds no days, so nothing runs by it"
	}
	l.warnf(n, "calendar-horizon", "calendar %q runs out of listed days on %s; after that %s", name, last, after)
}

// folder holds the parameters that a folder's pipelines inherit, with where each is written.
type folder struct {
	params Values
	nodes  map[string]*document.Node
	types  ParamTypes
}

type paramsFile struct {
	Params     Values     `json:"params" format:"text"`
	ParamTypes ParamTypes `json:"param_types"`
}

func (f folder) with(params Values, n *document.Node) folder {
	nodes := map[string]*document.Node{}
	for _, entry := range entriesOf(n) {
		nodes[entry.Key.Text] = entry.Value
	}
	return folder{derive.Overlay(f.params, params), derive.Overlay(f.nodes, nodes), f.types}
}

func (l *loader) folder(dir string) folder {
	f, ok := l.folders[dir]
	if ok {
		return f
	} else if parent := path.Dir(dir); parent == dir {
		f = f.with(l.project.Settings.Params, l.settingsNode.Get("params"))
		f.types = l.projectTypes
	} else {
		f = l.folder(parent)
	}
	file := path.Join(dir, paramsFileName)
	l.requirePublished(file)
	if exists(l.files, file) {
		if root := l.parse(file); root != nil {
			var own paramsFile
			(&decoder{reporter: l.reporter}).decodeStruct(root, reflect.ValueOf(&own).Elem(), paramsFileName)
			l.checkParamEntries(root.Get("params"))
			f = f.with(own.Params, root.Get("params"))
			f.types = derive.Overlay(f.types, l.soundTypes(own.ParamTypes, root.Get("param_types")))
		}
	}
	l.folders[dir] = f
	return f
}

// RuleUnknownProfile is the rule of the diagnostic for a profile that project.yaml lacks.
const RuleUnknownProfile = "unknown-profile"
