package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

var (
	yarnFailure = regexp.MustCompile(`(Application application_[0-9_]+ (?:finished with failed status|is killed))`)
	// spark-submit exits with 0 however a standalone cluster's driver ends.
	standaloneFailure = regexp.MustCompile(`State of (?:driver )?(driver-[0-9-]+ is (?:FAILED|ERROR|KILLED))`)
	standaloneEnd     = regexp.MustCompile(`driver-[0-9-]+ (is (KILLED|FINISHED|FAILED|ERROR)|has already finished)`)
	podPhase          = regexp.MustCompile(`phase: (\w+)`)
)

// clientLogging shows a standalone client's own lines, whatever level the installation has chosen.
const clientLogging = `rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d %p %c{1}: %m%n
logger.client.name = org.apache.spark.deploy.ClientEndpoint
logger.client.level = info
`

// onStandalone is for a driver under Spark's own master. That keeps no tags,
// and only the client's log tells the driver's id and how it ended.
func (j *job) onStandalone(master string) map[string]string {
	settings := url.URL{Scheme: "file", Path: filepath.ToSlash(j.privateFile("log4j2.properties", clientLogging))}
	logging := func(variable string) string {
		return variable + "=" + j.keep(j.Variable(variable)) + " -Dlog4j2.configurationFile=" + settings.String()
	}
	j.environment, j.failurePattern = []string{logging("SPARK_SUBMIT_OPTS")}, standaloneFailure
	j.abort = func(ctx context.Context, a *activities.Attempt, seen *logFindings) error {
		ids := seen.ids
		if len(ids) == 0 {
			return errors.New("spark-submit had not yet given the driver's id")
		}
		kill := []string{"org.apache.spark.deploy.Client", "--verbose", "kill", master, ids[0]}
		answer, err := askTool(ctx, a, tool{name: "spark-class", home: "SPARK_HOME"}, kill, logging("JAVA_TOOL_OPTIONS"))
		if standaloneEnd.MatchString(answer) {
			a.Logf("%s has ended", ids[0])
			return nil
		}
		return errors.Join(fmt.Errorf("the master did not say that %s has ended", ids[0]), err)
	}
	return map[string]string{"spark.standalone.submit.waitAppCompletion": "true", "spark.master.rest.enabled": "false"}
}

// sparkPods is Kubernetes, reached through spark-submit, which has the task's credentials for it.
type sparkPods struct{ sparkLaunch }

const podNameSetting = "spark.kubernetes.driver.pod.name"

// onKubernetes makes the tag the driver pod's name or, if that is chosen already, one of its labels.
func (j *job) onKubernetes(l sparkLaunch) map[string]string {
	j.detach(sparkPods{l})
	if l.setting(podNameSetting) != "" {
		return map[string]string{"spark.kubernetes.driver.label.tideway-attempt": jobTag(j.Task)}
	}
	return map[string]string{podNameSetting: jobTag(j.Task)}
}

func (p sparkPods) ask(ctx context.Context, a *activities.Attempt, action, id string) (string, error) {
	args := []string{action, id, "--master", p.master}
	for _, name := range derive.Keys(p.own) {
		if value := p.own[name]; strings.HasPrefix(name, "spark.kubernetes.") && !a.HasSecret(value) {
			args = append(args, "--conf", name+"="+value)
		}
	}
	if p.propertiesFile != "" {
		args = append(args, "--properties-file", p.propertiesFile)
	}
	return askTool(ctx, a, sparkSubmit, args)
}

func (p sparkPods) find(ctx context.Context, a *activities.Attempt, tag string) (remoteJob, error) {
	// Asked without a namespace, Spark would look in that of kubectl's context, where it never submits.
	found := remoteJob{id: cmp.Or(p.setting("spark.kubernetes.namespace"), "default") + ":" + cmp.Or(p.setting(podNameSetting), tag)}
	answer, err := p.ask(ctx, a, "--status", found.id)
	phase := podPhase.FindStringSubmatch(answer)
	switch {
	case strings.Contains(answer, "No applications found"), strings.Contains(answer, "Application not found"):
		return remoteJob{}, nil
	case phase == nil:
		return found, cmp.Or(err, fmt.Errorf("spark-submit gave no status of %s", found.id))
	case p.setting(podNameSetting) != "" && !strings.Contains(answer, "tideway-attempt -> "+tag):
		return remoteJob{}, nil // the pod of that name is another run's
	}
	found.detail = phase[1]
	found.state = cmp.Or(
		map[string]pipeline.State{"Succeeded": pipeline.Succeeded, "Failed": pipeline.Failed}[found.detail],
		pipeline.Running,
	)
	return found, nil
}

func (p sparkPods) kill(ctx context.Context, a *activities.Attempt, id string) error {
	_, err := p.ask(ctx, a, "--kill", id)
	return err
}
