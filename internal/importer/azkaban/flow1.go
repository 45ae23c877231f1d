package azkaban

import (
	"path"
	"strings"

	javaprops "github.com/magiconair/properties"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/textfile"
)

// readFlow1 returns a flow for each job that nothing depends on, or that asks for one.
func (t *translator) readFlow1() []*flow {
	folders := map[string]*folder{".": t.root}
	var folderOf func(dir string) *folder
	folderOf = func(dir string) *folder {
		if folders[dir] == nil {
			folders[dir] = &folder{dir: dir, parent: folderOf(path.Dir(dir))}
		}
		return folders[dir]
	}
	var jobs []*job
	for _, name := range t.named(".job") {
		at := draft.Origin{File: name, Place: "job " + stem(name)}
		jobs = append(jobs, &job{name: stem(name), at: at, own: t.readProperties(name), folder: folderOf(path.Dir(name))})
	}
	for _, name := range t.named(".properties") {
		if f := folders[path.Dir(name)]; f != nil {
			t.addProperties(f, t.readProperties(name))
		}
	}
	for _, j := range jobs {
		j.kind, j.dependsOn, j.condition = j.lookup("type").text(), j.lookup("dependencies").list(), j.lookup("condition")
		if j.kind == "" {
			t.Refusef(j.at, "it has no type")
		}
	}
	jobs = t.link(jobs)

	hasChildren := map[*job]bool{}
	for _, j := range jobs {
		for _, parent := range j.parents {
			hasChildren[parent] = true
		}
	}
	var flows []*flow
	for _, j := range jobs {
		if !hasChildren[j] || j.lookup("root.node").isTrue() {
			members, _ := draft.Order([]*job{j}, parentsOf)
			flows = append(flows, &flow{name: j.name, at: draft.Origin{File: j.at.File, Place: "flow " + j.name}, jobs: members})
			if !t.fits(flows[len(flows)-1]) {
				return nil
			}
		}
	}
	t.linkEmbedded(flows, jobs)
	return flows
}

// lookup finds a property in the job's own file or its folders'.
func (j *job) lookup(key string) *property {
	if p := j.own[key]; p != nil {
		return p
	}
	return j.folder.lookup(key)
}

func (t *translator) addProperties(f *folder, later properties) {
	for _, p := range later.inOrder() {
		if earlier := f.own[p.key]; earlier != nil && earlier.value != p.value {
			t.Notef(
				draft.LeftOut,
				earlier.at,
				"%s replaces this value, as in Azkaban, which loads every *.properties file of a folder",
				p.at.File,
			)
		}
	}
	f.own = f.own.with(later)
}

func (t *translator) linkEmbedded(flows []*flow, jobs []*job) {
	byName := map[string]*flow{}
	for _, f := range flows {
		byName[f.name] = f
	}
	for _, j := range jobs {
		if name := j.lookup("flow.name").text(); j.kind == "flow" {
			j.inner = byName[name]
			if j.inner == nil {
				t.Refusef(j.at, "flow.name names unknown flow %q%s", name, suggest(t, name, byName))
			}
		}
	}
	_, cycle := draft.Order(flows, func(f *flow) (inner []*flow) {
		for _, j := range f.jobs {
			if j.inner != nil {
				inner = append(inner, j.inner)
			}
		}
		return inner
	})
	if cycle != nil {
		names := derive.Each(cycle, func(f *flow) string { return f.name })
		t.Refusef(cycle[0].at, "embedded flows form a cycle: %s", strings.Join(names, " embeds "))
	}
}

// readProperties reads a file of Java properties. Like Azkaban it takes any bytes: what is not
// UTF-8 is reported where it is used.
func (t *translator) readProperties(name string) properties {
	text := strings.ToValidUTF8(textfile.Decode(t.files[name]), "\uFFFD")
	text = strings.ReplaceAll(text, "\r\n", "\n") + "\n"
	loader := javaprops.Loader{Encoding: javaprops.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(text))
	if err != nil {
		t.Refusef(draft.Origin{File: name}, "%v", err)
		return nil
	}
	lines := map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line) + "="
		lines[line[:strings.IndexAny(line, "=: \t")]] = i + 1
	}
	found := properties{}
	for key, value := range parsed.Map() {
		found[key] = &property{key, value, draft.Origin{File: name, Line: lines[key], Place: key}}
	}
	return found
}
