package tasks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"strings"

	"github.com/magiconair/properties"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/phrase"
)

// sparkSite is what spark-submit reads besides its arguments.
type sparkSite struct {
	// properties is the text of spark-defaults.conf, or of the file that the task names in its place.
	properties string
	settings   map[string]string
	// master and deployMode are the variables MASTER and DEPLOY_MODE, which come last.
	master, deployMode string
}

// showSite finds Spark's settings as its launcher does. The marks set them apart from what a set-up prints.
const showSite = `home=$SPARK_HOME
if [ -z "$home" ]; then
	bin=$(dirname "$(command -v spark-submit)")
	home=$bin/..
	[ ! -f "$bin/find_spark_home.py" ] || home=$("${PYSPARK_DRIVER_PYTHON:-${PYSPARK_PYTHON:-python3}}" "$bin/find_spark_home.py")
fi
file=${1:-${SPARK_CONF_DIR:-$home/conf}/spark-defaults.conf}
printf '\n<spark-site>%s<spark-site>%s<spark-site>' "$MASTER" "$DEPLOY_MODE"
[ -z "$1" ] && [ ! -f "$file" ] || cat "$file"`

func readSparkSite(ctx context.Context, a *activities.Attempt, propertiesFile string) (sparkSite, error) {
	if runtime.GOOS == "windows" {
		return sparkSite{}, nil
	}
	// An attempt that is cancelled while its worker is away must still find its job.
	if a.Spec.Resumed {
		ctx = a.WorkerContext()
	}
	// It has no time limit, since it is the first to need the task's image or Python packages.
	answer, err := a.Capture(ctx, []string{"/bin/sh", "-c", showSite, "sh", propertiesFile}, nil)
	parts := strings.SplitN(answer, "<spark-site>", 4)
	switch {
	case ctx.Err() != nil:
		return sparkSite{}, context.Cause(ctx)
	case err != nil && answer == "":
		return sparkSite{}, err
	case err != nil || len(parts) < 4:
		return sparkSite{}, fmt.Errorf(
			"the environment's setup, or the reading of Spark's settings, failed: %s",
			a.Excerpt(phrase.LastLine(answer), 300),
		)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	read, err := loader.LoadBytes([]byte(parts[3]))
	if err != nil {
		return sparkSite{}, fmt.Errorf("read Spark's settings: %w", err)
	}
	return sparkSite{properties: parts[3], settings: read.Map(), master: parts[1], deployMode: parts[2]}, nil
}

// sparkLaunch is where spark-submit will run an application, wherever that is said.
type sparkLaunch struct {
	master   string
	detached bool // it is in cluster mode
	// own are the task's settings, and site those of propertiesFile or, without one, Spark's.
	own, site      map[string]string
	propertiesFile string
}

func (l sparkLaunch) setting(name string) string {
	return cmp.Or(l.own[name], strings.TrimSpace(l.site[name]))
}

// launch weighs a task's settings and arguments as spark-submit does: a flag, then --conf, then the file.
func (s sparkSite) launch(conf map[string]string, args []string) sparkLaunch {
	l := sparkLaunch{own: maps.Clone(conf), site: s.settings, propertiesFile: optionValue(args, "--properties-file")}
	for _, pair := range optionValues(args, "--conf", "-c") {
		name, value, _ := strings.Cut(pair, "=")
		l.own[name] = value
	}
	l.master = cmp.Or(optionValue(args, "--master"), l.setting("spark.master"), s.master)
	l.detached = cmp.Or(optionValue(args, "--deploy-mode"), l.setting("spark.submit.deployMode"), s.deployMode) == "cluster"
	if mode, old := strings.CutPrefix(l.master, "yarn-"); old { // as Spark 2 has it
		l.master, l.detached = "yarn", mode == "cluster"
	}
	return l
}
