package tasks

import (
	"regexp"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type mlflowOptions struct {
	Project     pipeline.Text            `json:"project" required:"true" shorthand:"true" doc:"A folder, relative to the working folder, or a Git address."`
	EntryPoint  pipeline.Text            `json:"entry_point,omitempty" doc:"Default: main."`
	Version     pipeline.Text            `json:"version,omitempty" doc:"The branch or commit of a Git project."`
	Params      map[string]pipeline.Text `json:"params,omitempty" doc:"The entry point's parameters."`
	Experiment  pipeline.Text            `json:"experiment,omitempty" doc:"The experiment's name."`
	RunName     pipeline.Text            `json:"run_name,omitempty" doc:"The name of MLflow's run."`
	EnvManager  string                   `json:"env_manager,omitempty" enum:"local,virtualenv,conda,uv" doc:"What makes the project's environment."`
	TrackingURI pipeline.Text            `json:"tracking_uri,omitempty" doc:"The tracking server. Default: MLFLOW_TRACKING_URI."`
	Options     []pipeline.Text          `json:"options,omitempty" doc:"Further arguments for mlflow run."`
}

func (o mlflowOptions) Check(c *pipeline.Checker) { checkPath(c, "project", o.Project) }

var (
	mlflowID   = regexp.MustCompile(`(?:in run with ID|Run \(ID) '([0-9a-f]{32})'`)
	mlflowLink = regexp.MustCompile(`View run .* at: (https?://\S+)`)
)

func planMLflow(t *activities.Task, o mlflowOptions) (activities.Step, error) {
	j := newJob(t, tool{name: "mlflow", home: "MLFLOW_HOME"}, "run")
	j.operand(o.Project)
	j.option("--entry-point", o.EntryPoint)
	j.option("--version", o.Version)
	j.option("--experiment-name", o.Experiment)
	j.option("--run-name", o.RunName)
	j.set("--env-manager", o.EnvManager)
	j.pairs("-P", j.texts(o.Params))
	j.add(j.args(o.Options)...)
	if o.TrackingURI != "" {
		j.environment = []string{"MLFLOW_TRACKING_URI=" + j.keep(t.URL(o.TrackingURI))}
	}
	j.idPattern, j.linkPattern, j.idOutput = mlflowID, mlflowLink, "run_id"
	j.interrupts = true // only then does MLflow close its run
	return j.step()
}
