package azkaban

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// jobWriter writes one job of a flow as a task.
type jobWriter struct {
	*job
	scope
	flow              *flowWriter
	task, verdictTask *draft.Task
	parents, children []*jobWriter
	// awaited are the jobs that it waits for only to read their outputs.
	awaited   []*jobWriter
	condition *condition
	habits    *habits
	child     *flowWriter // of the flow that it embeds
	// maySkip is set if its condition or an ancestor's may be false, and lenient if its failure counts as a success.
	maySkip, lenient bool

	used     map[string]bool
	referred map[string]*property    // by their references, those that no output replaces
	spent    map[string]bool         // its own properties that became options
	guessed  map[string]draft.Origin // names that nothing is seen to define
}

func (w *flowWriter) addJob(source *job) {
	j := &jobWriter{
		job:      source,
		flow:     w,
		task:     &draft.Task{Name: w.names.Of(source.name, source.at), Origin: source.at},
		habits:   newHabits(),
		used:     map[string]bool{},
		referred: map[string]*property{},
		spent:    map[string]bool{},
		guessed:  map[string]draft.Origin{},
	}
	j.scope = scope{
		translator: w.translator, lookup: j.lookup, use: j.use, output: j.outputOf,
		reject: func(_ draft.Origin, reason string) { j.Failf(j.task, "%s", reason) },
	}
	if j.task.Name != j.name {
		j.task.Fields.Set("description", draft.Text("Named "+j.name+" in Azkaban."))
	}
	for _, parent := range source.parents {
		p := w.byName[parent.name]
		j.parents, p.children = append(j.parents, p), append(p.children, j)
	}
	w.jobs, w.byName[j.name], w.out.Tasks = append(w.jobs, j), j, append(w.out.Tasks, j.task)
}

func (j *jobWriter) lookup(key string) *property { return cmp.Or(j.own[key], j.inherited(key)) }

func (j *jobWriter) inherited(key string) *property {
	return cmp.Or(j.flow.config[key], j.folder.lookup(key))
}

// visible returns every property that the job sees.
func (j *jobWriter) visible() properties {
	all := j.flow.config.with(j.own)
	for f := j.folder; f != nil; f = f.parent {
		all = f.own.with(all)
	}
	return all
}

// readLinks finds out whose outputs the job reads, before any job is written.
func (j *jobWriter) readLinks() {
	j.readCondition()
	for _, ref := range j.condition.refs {
		j.flow.byName[ref.text].habits.keys[ref.key] = true
	}
	for _, p := range j.own.inOrder() {
		for _, match := range outputReference.FindAllStringSubmatch(p.value, -1) {
			if other := j.flow.byName[match[1]]; other != nil && p.key != "condition" {
				other.habits.keys[match[2]] = true
				j.await(other, p.at)
			}
		}
	}
	j.studyJob()
}

func (j *jobWriter) write() {
	children := derive.Each(j.children, func(child *jobWriter) *job { return child.job })
	j.facts = map[string]string{"job.innodes": joinNames(j.job.parents, ","), "job.outnodes": joinNames(children, ",")}
	j.writeNeeds()
	j.lenient = j.inner == nil && j.lookup("job.succeed.on.failure").isTrue()
	if j.lenient || j.absorbsFailure() {
		j.task.Fields.Set("allow_failure", draft.Text("true"))
	}
	if !j.lenient && j.absorbsFailure() {
		j.Notef(
			draft.Approximated,
			j.at,
			"its children's conditions handle its failure, so it has allow_failure; the run succeeds even if none of them runs",
		)
	}
	switch {
	case j.inner != nil:
		j.writeCall()
		return
	case j.kind == "noop":
		j.task.Do(pipeline.KindNoop, &draft.Map{})
	case programs[j.kind] == nil:
		j.Failf(j.task, "the job type %q has no counterpart", j.kind)
	default:
		programs[j.kind](j)
		j.writeRetries()
		j.writeSurroundings()
	}
	j.writeOwnParams()
}

// number returns a setting that must be known on import.
func (j *jobWriter) number(key string) int {
	p := j.lookup(key)
	text, _ := j.static(p.text())
	number, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil && text != "" {
		j.Notef(draft.LeftOut, p.at, "%q is not a whole number that is known on import", p.text())
	}
	return int(number)
}

func (j *jobWriter) writeRetries() {
	if retries := j.number("retries"); retries > 0 {
		delay := pipeline.Duration(time.Duration(j.number("retry.backoff")) * time.Millisecond)
		j.task.Fields.Set("retries", draft.Text(strconv.Itoa(retries))).Set("retry_delay", draft.Text(delay.String()))
	}
}

// writeSurroundings writes the job's environment variables and working folder.
func (j *jobWriter) writeSurroundings() {
	j.task.Fields.Add("env", j.prefixed("env."))
	dir := j.relativeFolder()
	if p := j.lookup("working.dir"); p.text() != "" {
		chosen := j.template(p).Trimmed().String()
		if start, _ := j.static(p.text()); path.IsAbs(start) || strings.HasPrefix(chosen, "$") {
			dir = chosen
			j.Notef(draft.Approximated, p.at, "the folder is used wherever it is; Azkaban fails a job whose folder is outside the project")
		} else {
			dir = path.Join(dir, chosen)
		}
	}
	dir = path.Clean(dir)
	if dir != "." {
		j.task.Fields.Set("dir", draft.Text(dir))
	}
}

// relativeFolder returns the path from the pipeline's folder to the job's.
func (j *jobWriter) relativeFolder() string {
	if j.flow.folder.parent == nil {
		return j.folder.dir
	}
	return "." + strings.TrimPrefix(j.folder.dir, j.flow.folder.dir)
}

// prefixed returns the settings whose keys start with a prefix, without it.
func (j *jobWriter) prefixed(prefix string) *draft.Map {
	found := &draft.Map{}
	for _, p := range j.visible().inOrder() {
		if name, ok := strings.CutPrefix(p.key, prefix); ok {
			found.Set(name, draft.Text(j.setting(p.key).String()))
		}
	}
	return found
}

// setting returns a property that becomes an option, or nil. One that is
// inherited as a parameter stays a reference, so that a launch can set it.
func (j *jobWriter) setting(key string) draft.Template {
	p := j.lookup(key)
	j.spent[key] = true
	if p == nil {
		return nil
	} else if j.own[key] == nil && !settingKey.MatchString(key) && p.text() != "" {
		return draft.Template{j.reference(key, p.at)}
	}
	return j.template(p)
}

// writeOwnParams adds the properties that only this job has, which its scripts may read.
func (j *jobWriter) writeOwnParams() {
	local := properties{}
	for f := j.folder; f != j.flow.folder; f = f.parent {
		local = f.own.with(local)
	}
	for key := range local {
		if j.flow.config[key] != nil || j.own[key] != nil || j.task.Params.Has(j.params.Of(key, local[key].at)) {
			delete(local, key)
		}
	}
	for key, p := range j.own {
		if !j.spent[key] {
			local[key] = p
		}
	}
	unread := j.scope // a flaw in one of these fails the task only if something refers to it
	unread.reject = j.sharedScope(nil).reject
	unread.writeParams(&j.task.Params, local)
	if !j.habits.reads {
		return
	}
	keys := derive.Keys(j.visible())
	for _, parent := range j.parents {
		keys = append(keys, derive.Keys(parent.habits.keys)...)
	}
	for _, key := range slices.DeleteFunc(keys, settingKey.MatchString) {
		j.use(key, j.at)
	}
	for _, key := range derive.Keys(j.habits.builtins) {
		if piece, ok := j.builtin(key, j.at); ok {
			j.task.Params.Set(key, draft.Text(draft.Template{piece}.String()))
		}
	}
}
