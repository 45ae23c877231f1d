package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/dbt"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type dbtOptions struct {
	Command     string                    `json:"command,omitempty" shorthand:"true" enum:"build,run,test,seed,snapshot" doc:"What dbt does. Default: build."`
	Project     pipeline.Text             `json:"project,omitempty" doc:"The folder of dbt_project.yml. Default: the working folder."`
	Select      []pipeline.Text           `json:"select,omitempty" doc:"The nodes to run, as in tag:nightly. Default: all."`
	Exclude     []pipeline.Text           `json:"exclude,omitempty" doc:"The nodes to leave out."`
	Selector    pipeline.Text             `json:"selector,omitempty" doc:"A selector of selectors.yml, in place of select and exclude."`
	Vars        map[string]pipeline.Value `json:"vars,omitempty" doc:"Values for var()."`
	Connection  pipeline.ConnectionName   `json:"connection,omitempty" doc:"A PostgreSQL connection to write the profile from. Default: your own profile."`
	Schema      pipeline.Text             `json:"schema,omitempty" doc:"The schema of the written profile. Default: the connection's own."`
	Target      pipeline.Text             `json:"target,omitempty" doc:"The profile's target."`
	ProfilesDir pipeline.Text             `json:"profiles_dir,omitempty" doc:"The folder of your own profiles.yml."`
	FullRefresh pipeline.Text             `json:"full_refresh,omitempty" doc:"true to rebuild incremental models from scratch. It may be a parameter."`
	Threads     int                       `json:"threads,omitempty" min:"1" doc:"How many nodes run at once."`
	Options     []pipeline.Text           `json:"options,omitempty" doc:"Further arguments for dbt."`
}

// dbtOwnFlags are those that the task sets itself, with the key to use in their place, if there is one.
var dbtOwnFlags = map[string]string{
	"--select": "select", "-s": "select", "--models": "select", "-m": "select", "--exclude": "exclude", "--selector": "selector",
	"--vars": "vars", "--target": "target", "-t": "target", "--profiles-dir": "profiles_dir", "--project-dir": "project",
	"--full-refresh": "full_refresh", "-f": "full_refresh",
	"--log-path": "", "--log-format-file": "", "--log-level-file": "", "--log-file-max-bytes": "", "--target-path": "", "--no-write-json": "",
}

func checkDBTOption(option string) error {
	flag, _, _ := strings.Cut(option, "=")
	switch key, own := dbtOwnFlags[flag]; {
	case !own:
		return nil
	case key == "":
		return fmt.Errorf("%s would hide dbt's events or its manifest from the task", flag)
	default:
		return fmt.Errorf("use the key %s in place of %s", key, flag)
	}
}

func (o dbtOptions) Check(c *pipeline.Checker) {
	c.File("project", o.Project)
	for i, option := range o.Options {
		if err := checkDBTOption(string(option)); err != nil {
			c.Errorf("options."+strconv.Itoa(i), "%v", err)
		}
	}
	if o.Selector != "" && len(o.Select)+len(o.Exclude) > 0 {
		c.Errorf("selector", "a selector takes the place of select and exclude")
	}
	if _, err := readSwitch(string(o.FullRefresh)); err != nil && isLiteral(o.FullRefresh) {
		c.Errorf("full_refresh", "%v", err)
	}
	if o.FullRefresh != "" && (o.Command == "test" || o.Command == "snapshot") {
		c.Errorf("full_refresh", "dbt %s has nothing to refresh", o.Command)
	}
	switch scheme := c.Scheme(o.Connection); {
	case o.Connection == "" && o.Schema != "":
		c.Errorf("schema", "schema needs a connection; your own profile has its own")
	case o.Connection == "":
	case o.ProfilesDir != "":
		c.Errorf("profiles_dir", "dbt takes either a connection or a profiles_dir")
	case scheme != "" && !dbt.Supports(scheme):
		c.Errorf("connection", noProfileFor, scheme)
	}
}

const noProfileFor = "a profile is written only for PostgreSQL; for %s, leave connection out and use your own profiles.yml"

func readSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true":
		return true, nil
	case "false", "":
		return false, nil
	}
	return false, fmt.Errorf("full_refresh must be true or false, not %q", text)
}

// dbtTask is a dbt task, rendered.
type dbtTask struct {
	command, project, schema, target, profilesDir string
	connection                                    pipeline.ConnectionName
	address                                       *url.URL
	fullRefresh                                   bool
	// varies says that references choose its nodes.
	varies bool
	// The arguments are in three groups: those for every command of dbt, those that choose nodes, and those for the task's own command.
	common, selection, own []string
}

func planDBT(t *activities.Task, o dbtOptions) (activities.Step, error) {
	r := &renderer{Task: t}
	d := &dbtTask{
		command: cmp.Or(o.Command, "build"), project: cmp.Or(r.text(o.Project), "."), connection: o.Connection,
		schema: r.text(o.Schema), target: r.text(o.Target), profilesDir: r.text(o.ProfilesDir),
	}
	var err error
	d.fullRefresh, err = readSwitch(r.text(o.FullRefresh))
	if !t.Previewing() {
		r.fail(err)
	}
	if o.Connection != "" {
		d.address = r.address(o.Connection)
		if scheme := d.address.Scheme; scheme != "" && !dbt.Supports(scheme) {
			r.fail(fmt.Errorf(noProfileFor, scheme))
		}
		d.target = cmp.Or(d.target, "default")
	}
	d.common = flagEach("--target=", d.target)
	if len(o.Vars) > 0 {
		d.common = append(d.common, "--vars="+r.dbtVars(o.Vars))
	}
	selected := r.args(o.Select)
	if len(o.Select) > 0 && strings.TrimSpace(strings.Join(selected, "")) == "" {
		r.fail(errors.New("select is empty, and dbt would take that for every node; use when to skip the task"))
	}
	d.selection = slices.Concat(
		flagEach("--select=", selected...), flagEach("--exclude=", r.args(o.Exclude)...), flagEach("--selector=", r.text(o.Selector)),
	)
	choosing := slices.Concat(o.Select, o.Exclude, o.Options, []pipeline.Text{o.Selector})
	d.varies = slices.ContainsFunc(choosing, func(text pipeline.Text) bool { return text != "" && !isLiteral(text) })
	if d.fullRefresh {
		d.own = append(d.own, "--full-refresh")
	}
	if o.Threads > 0 {
		d.own = append(d.own, "--threads="+strconv.Itoa(o.Threads))
	}
	for _, option := range r.args(o.Options) {
		r.fail(checkDBTOption(option))
		d.own = append(d.own, option)
	}
	usesSecret := slices.ContainsFunc(o.Options, r.holdsSecret)
	for _, written := range o.Vars {
		value := r.value(written).String()
		usesSecret = usesSecret || value != written.String() && r.HasSecret(value)
	}
	if usesSecret && !t.Previewing() {
		r.fail(errors.New("a secret would be on dbt's command line; pass it in env as DBT_ENV_SECRET_NAME, and read it with env_var()"))
	}
	return activities.Step{Preview: commandLine(slices.Concat([]string{"dbt", d.command}, d.common, d.selection, d.own)), Run: d.run}, r.err
}

// flagEach joins a flag to each value that is not empty, so that none can be taken for a flag itself.
func flagEach(flag string, values ...string) (args []string) {
	for _, value := range values {
		if value != "" {
			args = append(args, flag+value)
		}
	}
	return args
}
