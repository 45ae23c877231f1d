package dolphin

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// pointer is something that an export knows only by its id.
type pointer struct {
	what, id string
	// key is its section in the mapping file, and section that in project.yaml.
	key, section string
	name         string
	// filled is what the mapping gives, if anything, and standIn what serves until it does.
	filled, standIn draft.Node
	blank           *draft.Map
	meanwhile       string
}

func fillIn(key, id string) string {
	return fmt.Sprintf("fill in %s.%s in %s and import again", key, id, draft.MappingFile)
}

// declare adds an object to the project, once, and returns its name.
func (t *translator) declare(p pointer, at draft.Origin) string {
	if name, ok := t.objects[[2]string{p.section, p.id}]; ok {
		return name
	}
	t.objects[[2]string{p.section, p.id}] = p.name
	if p.filled != nil {
		t.Settings.Section(p.section).Set(p.name, p.filled)
		t.Placeholders[p.section+"/"+p.name] = t.mapping.Found[p.key+"/"+p.id] // which must not undo what a person has written
		return p.name
	}
	t.Settings.Section(p.section).Set(p.name, p.standIn)
	t.Placeholders[p.section+"/"+p.name] = true
	t.Mapping.Section(p.key).Set(p.id, p.blank)
	t.Notef(draft.Placeholder, at, "%s %s is now %q, which %s; %s", p.what, p.id, p.name, p.meanwhile, fillIn(p.key, p.id))
	return p.name
}

func blank(name, key string) *draft.Map { return draft.Fields("name", name).Set(key, draft.Text("")) }

// connection returns the connection of a data source, whose kind and name the export may give.
func (t *translator) connection(id, kind, name string, at draft.Origin) string {
	given := t.mapping.Datasources[id]
	name = cmp.Or(given.Name, draft.Name(name, draft.Name(strings.ToLower(cmp.Or(kind, "datasource"))+"_"+id, "datasource")))
	p := pointer{
		what: "data source", id: id, key: "datasources", section: "connections", name: name, blank: blank(name, "url"),
		standIn: draft.Fields("url", "${secret:"+name+"_url}"), meanwhile: "takes its URL from the secret " + name + "_url",
	}
	if given.URL != "" {
		p.filled = draft.Fields("url", given.URL)
	}
	whole := draft.Origin{File: "project.yaml", Place: "connection " + name}
	if given.Secret != "" {
		t.Notef(draft.Placeholder, whole, "its password is not copied; store it as the secret %s", given.Secret)
	}
	if len(given.LeftOut) > 0 {
		t.Notef(draft.LeftOut, whole, "these JDBC options are not copied: %s", strings.Join(given.LeftOut, ", "))
	}
	return t.declare(p, at)
}

func (t *translator) environment(code string, at draft.Origin) string {
	given := t.mapping.Environments[code]
	name := cmp.Or(given.Name, "environment_"+code)
	message := draft.Literal(fmt.Sprintf("The environment %s is a placeholder: %s.", name, fillIn("environments", code)))
	p := pointer{
		what: "environment", id: code, key: "environments", section: "environments", name: name, blank: blank(name, "setup"),
		standIn: draft.Fields("setup", "echo "+message.ShellWord()+" >&2\nexit 1\n"), meanwhile: "fails its tasks",
	}
	if given.Setup != "" {
		p.filled = draft.Fields("setup", given.Setup)
	}
	return t.declare(p, at)
}

func (t *translator) pool(id string, at draft.Origin) string {
	given := t.mapping.TaskGroups[id]
	name := cmp.Or(given.Name, "task_group_"+id)
	p := pointer{
		what:      "task group",
		id:        id,
		key:       "task_groups",
		section:   "pools",
		name:      name,
		blank:     blank(name, "slots"),
		standIn:   draft.Text("1"),
		meanwhile: "has one slot",
	}
	if given.Slots != "" {
		p.filled = draft.Text(given.Slots)
	}
	return t.declare(p, at)
}

func (t *translator) alertGroup(id string, at draft.Origin) string {
	given := t.mapping.AlertGroups[id]
	name := cmp.Or(given.Name, "alert_group_"+id)
	p := pointer{
		what:    "alert group",
		id:      id,
		key:     "alert_groups",
		section: "alert_groups",
		name:    name,
		blank:   blank(name, "webhook").Set("email", draft.List{}),
		standIn: draft.List{
			draft.Fields("webhook", "${secret:"+name+"_url}"),
		},
		meanwhile: "posts to the address in the secret " + name + "_url",
	}
	var channels draft.List
	if given.Webhook != "" {
		channels = append(channels, draft.Fields("webhook", given.Webhook))
	}
	if len(given.Email) > 0 {
		channels = append(channels, new(draft.Map).Set("email", draft.OneOrMore(given.Email...)))
	}
	if len(channels) > 0 {
		p.filled = channels
	}
	return t.declare(p, at)
}

// noteGrant says what it takes to use a pipeline, if that is another project's.
func (t *translator) noteGrant(pipelineName string, at draft.Origin) {
	if project, _, isOthers := strings.Cut(pipelineName, "/"); isOthers {
		t.Notef(
			draft.Placeholder,
			at,
			"it uses %s; unless one owner applies both projects, that needs tideway projects grant %s THIS",
			pipelineName,
			project,
		)
	}
}

// absentWorkflow returns a pipeline that stands for a workflow that the export
// lacks. Its first task fails and says so.
func (t *translator) absentWorkflow(code, name string, at draft.Origin) *draft.Pipeline {
	if t.absent[code] == nil {
		p := &draft.Pipeline{Name: t.pipelines.New("missing_" + cmp.Or(name, "workflow_"+code)), Dir: "placeholders", Origin: at}
		p.Fields.Set("description", draft.Text("Stands for a workflow that was not in the export."))
		p.Tasks = []*draft.Task{reminder("fill_in", "workflow", "workflows", code, at)}
		t.absent[code], t.Pipelines = p, append(t.Pipelines, p)
		t.Mapping.Section("workflows").Set(code, draft.Text(""))
	}
	t.Notef(
		draft.Placeholder,
		at,
		"workflow %s is not in the export, and %q stands for it; import the two together, or %s",
		code,
		t.absent[code].Name,
		fillIn("workflows", code),
	)
	return t.absent[code]
}

// reminder is a task that fails, and says what to fill in.
func reminder(name, what, key, code string, at draft.Origin) *draft.Task {
	message := fmt.Sprintf("The %s %s was not in the export: %s.", what, code, fillIn(key, code))
	return &draft.Task{Name: name, Origin: at, Kind: draft.KindFail, Options: draft.Text(pipeline.Escape(message))}
}

// storagePrefix is where a tenant's resources are kept, as in file:/dolphinscheduler/default/resources/.
var storagePrefix = regexp.MustCompile(`^(?:[a-z0-9]+:/.*?|/?[^/]+/[^/]+)/resources/`)

// resource makes a file of the resource centre available to the task, and returns its path.
// An export gives it by its path or its id, alone or in an object.
func (k *taskWriter) resource(n *document.Node) string {
	o := k.params.wrap(n)
	id, name := o.id("id"), o.text("resourceName", "res", "fullName")
	if n != nil && strings.Trim(n.Text, "0123456789") != "" {
		name = n.Text
	} else if n != nil && n.Text != "" {
		id = n.Text
	}
	name = storagePrefix.ReplaceAllString(name, "")
	for _, other := range k.params.objects("resourceList") { // which may know the name of the main jar
		if name == "" && id != "" && other.id("id") == id {
			name = other.text("res")
		}
	}
	name = cmp.Or(k.mapping.Resources[id], name)
	if name == "" && id == "" {
		return ""
	} else if name == "" {
		name = "resource_" + id
		k.Mapping.Section("resources").Set(id, draft.Text(""))
		k.Notef(draft.Placeholder, k.at, "the path of resource %s is not in the export; %s", id, fillIn("resources", id))
	}
	name = path.Clean("/" + name)[1:]
	if _, included := k.files[name]; !included && !k.uploads[name] {
		k.uploads[name] = true
		uploads, _ := k.out.Fields.Get("resources").(draft.List)
		k.out.Fields.Set("resources", append(uploads, draft.Fields("upload", name)))
		k.Notef(draft.Placeholder, k.at, "it needs the resource %s; upload it, or put it at that path in the project", name)
	}
	return name
}
