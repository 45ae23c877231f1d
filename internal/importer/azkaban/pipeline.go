package azkaban

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// flowWriter writes one flow as a pipeline.
type flowWriter struct {
	*translator
	*flow
	out *draft.Pipeline
	// config is what its jobs inherit, over their folders' properties.
	config properties
	folder *folder
	names  *draft.Names
	jobs   []*jobWriter
	byName map[string]*jobWriter

	// uses holds the inherited properties that its jobs read, and required the
	// names that they read and nothing defines.
	uses     properties
	required map[string]draft.Origin
}

// standalone returns the pipeline of a flow that can be started by itself.
func (t *translator) standalone(f *flow) *flowWriter {
	if t.written[f] == nil {
		w := t.writeFlow(f, t.pipelines.Of(f.name, f.at), f.config)
		w.writeLaunchOptions()
		t.written[f] = w
	}
	return t.written[f]
}

func (t *translator) writeFlow(f *flow, name string, config properties) *flowWriter {
	w := &flowWriter{
		translator: t, flow: f, config: config, folder: f.jobs[0].folder,
		byName: map[string]*jobWriter{}, uses: properties{}, required: map[string]draft.Origin{},
	}
	var names []string
	for _, j := range f.jobs {
		for names = append(names, j.name); !w.folder.contains(j.folder); {
			w.folder = w.folder.parent
		}
	}
	w.out, w.names = &draft.Pipeline{Name: name, Dir: w.folder.dir, Origin: f.at}, t.TaskNames(names...)
	w.out.Fields.Add("timezone", draft.Text(t.mapping.Timezone))
	t.Pipelines = append(t.Pipelines, w.out)
	t.writeFolder(w.folder)
	for _, j := range f.jobs {
		w.addJob(j)
	}
	for _, j := range w.jobs {
		j.readLinks()
	}
	mentioned := w.writeConfig()
	w.jobs, _ = draft.Order(w.jobs, (*jobWriter).upstream)
	for _, j := range w.jobs {
		j.write()
	}
	for _, key := range derive.Keys(mentioned) {
		if w.lookup(key) == nil && !w.setByATask(key) && t.mapping.Params[key] == nil {
			w.require(key, mentioned[key])
		}
	}
	w.writeRequired()
	return w
}

func (w *flowWriter) lookup(key string) *property { return cmp.Or(w.config[key], w.folder.lookup(key)) }

// writeFolder writes the parameters of a folder and of those above it.
func (t *translator) writeFolder(f *folder) {
	for ; f != nil && !f.written; f = f.parent {
		f.written = true
		params := t.Settings.Section("params")
		if f.parent != nil {
			params = &draft.Map{}
			t.Folders[f.dir] = params
		}
		t.sharedScope(f.lookup).writeParams(params, f.own)
	}
}

// writeParams adds the properties that are not settings.
func (s scope) writeParams(params *draft.Map, from properties) {
	for _, p := range from.inOrder() {
		if serverKey.MatchString(p.key) {
			s.Notef(draft.LeftOut, p.at, "it is only a parameter now, and has no effect on how tasks run")
		}
		if !settingKey.MatchString(p.key) {
			params.Set(s.params.Of(p.key, p.at), s.definition(p))
		}
	}
}

// writeConfig writes the pipeline's parameters, and returns the names that they refer to.
func (w *flowWriter) writeConfig() map[string]draft.Origin {
	mentioned, s := map[string]draft.Origin{}, w.sharedScope(w.lookup)
	s.use = func(key string, at draft.Origin) { mentioned[key] = at }
	s.output = func(job, key string, _ draft.Origin) (string, bool) {
		if w.byName[job] == nil {
			return "", false
		}
		return "${" + w.byName[job].task.Name + ":" + key + "}", true
	}
	s.writeParams(&w.out.Params, w.config)
	return mentioned
}

func (w *flowWriter) require(key string, at draft.Origin) {
	if _, ok := w.required[key]; !ok {
		w.required[key] = at
	}
}

func (w *flowWriter) setByATask(key string) bool {
	return slices.ContainsFunc(w.jobs, func(j *jobWriter) bool { return j.task.Params.Has(w.params.Of(key, j.at)) })
}

func (w *flowWriter) writeRequired() {
	for _, j := range w.jobs {
		for _, key := range derive.Keys(j.guessed) {
			if _, required := w.required[key]; required {
				j.task.Params.Delete(w.params.Of(key, j.guessed[key]))
			} else {
				w.Notef(
					draft.Approximated,
					j.guessed[key],
					"nothing defines ${%s}, so it is taken for an output of a parent; a launch value overrides it",
					key,
				)
			}
		}
	}
	for _, key := range derive.Keys(w.required) {
		at := w.required[key]
		w.out.Params.Set(w.params.Of(key, at), draft.Null{})
		if w.setByATask(key) {
			w.Notef(draft.Approximated, at, "the launch value of ${%s} also replaces the value that a job of the flow gives it", key)
		}
	}
}

func (w *flowWriter) leaves() []*jobWriter {
	return slices.DeleteFunc(slices.Clone(w.jobs), func(j *jobWriter) bool { return len(j.children) > 0 })
}

// option returns a setting of the whole flow, which in Flow 1.0 is its last job's.
func (w *flowWriter) option(key string) *property {
	if w.isFlow2 {
		return w.config[key]
	}
	return w.flow.jobs[len(w.flow.jobs)-1].lookup(key)
}

func (w *flowWriter) writeLaunchOptions() {
	for _, key := range derive.Keys(w.required) {
		w.Mapping.Section("params").Set(key, draft.Null{})
		w.Notef(draft.Placeholder, w.required[key], "nothing defines ${%s}, so it must be given at launch", key)
	}
	w.out.Fields.Add("schedule", w.schedule)
	if w.schedule != nil && !w.schedule.Has("timezone") {
		w.askZone()
	}
	switch action := strings.ToLower(strings.ReplaceAll(w.option("failure.action").text(), "_", "")); action {
	case "cancelall", "cancelimmediately":
		w.out.Fields.Set("on_failure", draft.Text(pipeline.Stop))
	case "finishallpossible", "finishpossible":
	default:
		if len(w.leaves()) > 1 || slices.ContainsFunc(w.jobs, func(j *jobWriter) bool { return len(j.parents) > 1 }) {
			w.out.Fields.Set("on_failure", draft.Text(pipeline.Finish)) // Azkaban's default, which matters only between branches
		}
	}
	w.writeAlerts()
}

func (w *flowWriter) writeAlerts() {
	addresses := func(key string) (found []string) {
		for _, p := range []*property{w.option(key), w.option("notify.emails")} {
			for _, item := range p.list() {
				text, _ := w.sharedScope(w.lookup).static(item)
				for _, address := range splitList(text) {
					if pipeline.IsMailAddress(address) {
						found = append(found, address)
					} else {
						w.Notef(draft.LeftOut, p.at, "%q is not a mail address", address)
					}
				}
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(found)))
	}
	onFailure, onSuccess := addresses("failure.emails"), addresses("success.emails")
	var events []string
	if len(onFailure) > 0 {
		events = append(events, string(pipeline.EventFailure))
	}
	if len(onSuccess) > 0 {
		events = append(events, string(pipeline.EventSuccess))
	}
	if len(events) == 0 {
		return
	} else if len(events) > 1 && !slices.Equal(onFailure, onSuccess) {
		w.Notef(
			draft.Approximated,
			w.at,
			"a pipeline has one alert group, so those mailed of failures and those mailed of successes now get both",
		)
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(onFailure, onSuccess...))))
	group, ok := w.groups[strings.Join(all, ",")]
	if !ok {
		group = w.out.Name
		w.groups[strings.Join(all, ",")] = group
		w.Settings.Section("alert_groups").Set(group, draft.List{new(draft.Map).Set("email", draft.OneOrMore(all...))})
	}
	w.out.Fields.Set("notify", draft.Fields("group", group).Set("events", draft.Texts(events...)))
}
