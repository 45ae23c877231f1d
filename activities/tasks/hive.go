package tasks

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type hiveOptions struct {
	Script     pipeline.SQLScript       `json:"script,omitempty" shorthand:"true" doc:"The statements."`
	File       pipeline.Text            `json:"file,omitempty" doc:"A file of statements, relative to the pipeline's folder."`
	Connection pipeline.ConnectionName  `json:"connection,omitempty" doc:"A hive:// connection, for beeline. Without one, the hive command runs."`
	Conf       map[string]pipeline.Text `json:"conf,omitempty" doc:"Hive settings, as --hiveconf."`
	Vars       map[string]pipeline.Text `json:"vars,omitempty" doc:"Variables that Hive pastes in for ${hivevar:name}."`
	Options    []pipeline.Text          `json:"options,omitempty" doc:"Further arguments."`
}

func (o hiveOptions) Check(c *pipeline.Checker) {
	checkScript(c, "hive", o.Script, o.File, o.Connection)
	if o.Connection != "" {
		checkScheme(c, "connection", o.Connection, "hive", "hive2", "spark")
	}
}

func (o hiveOptions) HasStaticLineage() bool { return true }

func (o hiveOptions) StaticLineage(t *activities.StaticTask) error {
	return staticSQL{connection: o.Connection, dialect: sqlparse.Hive, script: o.Script, file: o.File}.addTo(t)
}

func planHive(t *activities.Task, o hiveOptions) (activities.Step, error) {
	j := newJob(t, tool{name: "hive", home: "HIVE_HOME"})
	dialect, place := sqlparse.Hive, j.metastore()
	if o.Connection != "" {
		address := j.address(o.Connection)
		j.tool.name, dialect, place = "beeline", j.dialect(o.Connection), lineage.PlaceOf(address)
		j.connectBeeline(j.jdbc(o.Connection, address), address)
	}
	j.previewText = j.sql(o.Script, o.File, dialect)

	var secret strings.Builder
	variables := map[string]string{}
	for _, kind := range []string{"hiveconf", "hivevar"} {
		written := o.Conf
		if kind == "hivevar" {
			written = o.Vars
		}
		values := j.texts(written)
		for name, value := range values {
			variables[kind+":"+name] = value
			// A SET ends at a semicolon or a line's end, so no other value can be passed by one.
			if j.HasSecret(value) && !strings.ContainsAny(value, ";\r\n") {
				secret.WriteString("SET " + kind + ":" + name + "=" + value + ";\n")
				delete(values, name)
			} else if j.holdsSecret(written[name]) {
				j.fail(fmt.Errorf("%s holds a secret and a semicolon or a line break, "+
					"which Hive takes only on its command line; set it in hive-site.xml", name))
			}
		}
		j.pairs("--"+kind, values)
	}
	if secret.Len() > 0 {
		j.add("-i", j.privateFile("secrets.sql", secret.String()))
	}
	j.add(j.args(o.Options)...)
	// beeline passes over a last statement that has no line break after it.
	j.add("-f", j.privateFile("script.sql", j.previewText+"\n"))
	j.addSQLLineage(sqlparse.Expand(j.previewText, dialect, variables), dialect, place)
	j.onYARN()
	j.interrupts, j.signPattern, j.abort = true, beelineSigns, abortHive(o.Connection != "")
	return j.step()
}

func (j *job) connectBeeline(jdbc string, address *url.URL) {
	user, password := database.Login(address)
	// beeline joins these into one command, which it splits at spaces, and prints the parts that it cannot place.
	if strings.ContainsAny(jdbc+user+password, " \t\r\n'\"") {
		login := property("url", jdbc) + property("user", user) + property("password", password)
		j.add("--property-file", j.privateFile("beeline.properties", login))
		return
	}
	if j.confidential(jdbc) {
		j.environment = append(j.environment, "BEELINE_URL_TIDEWAY="+jdbc)
		jdbc = "tideway"
	}
	j.add("-u", jdbc)
	j.set("-n", user)
	if password != "" {
		j.add("-w", j.privateFile("password", password))
	}
}

const (
	beelineConnects = "Connecting to jdbc:hive2:"
	beelineCancels  = "Interrupting... Please be patient"
)

var beelineSigns = regexp.MustCompile("(" + regexp.QuoteMeta(beelineConnects) + "|" + regexp.QuoteMeta(beelineCancels) + ")")

// abortHive kills what is the task's own on YARN. Behind HiveServer2, Tez's application is a session that
// other queries share, so there it is left to beeline, which cancels its statement when it is interrupted.
func abortHive(beeline bool) func(context.Context, *activities.Attempt, *logFindings) error {
	return func(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
		if !beeline && !slices.Contains(seen.signs, beelineConnects) { // since Hive 4, the hive command is beeline too
			return killApplications(ctx, a, seen.ids)
		}
		own := slices.DeleteFunc(slices.Clone(seen.ids), func(id string) bool { return strings.HasPrefix(id, applicationPrefix) })
		if len(own) < len(seen.ids) && !slices.Contains(seen.signs, beelineCancels) {
			return errors.Join(errors.New("beeline did not say that it cancelled its statement"), killApplications(ctx, a, own))
		}
		return killApplications(ctx, a, own)
	}
}
