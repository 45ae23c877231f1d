package tasks

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type informaticaOptions struct {
	Service        pipeline.Text            `json:"service" required:"true" doc:"The Integration Service."`
	Domain         pipeline.Text            `json:"domain" required:"true" doc:"Its domain."`
	User           pipeline.Text            `json:"user" required:"true" doc:"The user."`
	Password       pipeline.Text            `json:"password" required:"true" doc:"The password, as pmpasswd has encrypted it."`
	SecurityDomain pipeline.Text            `json:"security_domain,omitempty" doc:"The user's security domain."`
	Folder         pipeline.Text            `json:"folder" required:"true" doc:"The workflow's folder."`
	Workflow       pipeline.Text            `json:"workflow" required:"true" doc:"The workflow."`
	Instance       pipeline.Text            `json:"instance,omitempty" doc:"The run instance's name, for a concurrent workflow."`
	ParamFile      pipeline.Text            `json:"param_file,omitempty" doc:"A parameter file on the Integration Service's machine."`
	Params         map[string]pipeline.Text `json:"params,omitempty" doc:"Parameters such as $$DAY, sent as a parameter file."`
	Options        []pipeline.Text          `json:"options,omitempty" doc:"Further arguments for startworkflow."`
}

func (o informaticaOptions) Check(c *pipeline.Checker) {
	if o.ParamFile != "" && len(o.Params) > 0 {
		c.Errorf("params", "informatica takes either params or a param_file")
	}
}

var (
	pmcmdRunID    = regexp.MustCompile(`(?i)run id \[([0-9]+)\]`)
	pmcmdStatuses = map[int]string{
		1: "it could not connect to the Integration Service",
		2: "the folder or the workflow does not exist",
		3: "the workflow could not start, or failed",
		7: "the user or the password is wrong; the password must be what pmpasswd prints",
		8: "the user lacks the permission",
	}
)

func planInformatica(t *activities.Task, o informaticaOptions) (activities.Step, error) {
	j := newJob(t, tool{name: "pmcmd", home: "INFA_HOME", folder: "server/bin"}, "startworkflow")
	j.environment = []string{"PM_USER=" + j.text(o.User), "PM_PASSWORD=" + j.text(o.Password)}
	j.option("-sv", o.Service)
	j.option("-d", o.Domain)
	j.add("-uv", "PM_USER", "-pv", "PM_PASSWORD")
	j.option("-usd", o.SecurityDomain)
	j.option("-f", o.Folder)
	j.option("-rin", o.Instance)
	j.add("-wait")
	abort := slices.Concat([]string{"abortworkflow"}, j.arguments[1:])

	j.option("-paramfile", o.ParamFile)
	if params := j.texts(o.Params); len(params) > 0 {
		j.previewText = "[Global]\n"
		for _, name := range derive.Keys(params) {
			j.previewText += name + "=" + params[name] + "\n"
			if strings.ContainsAny(params[name], "\r\n") {
				j.fail(fmt.Errorf("params: %s holds a line break, which a parameter file cannot", name))
			}
		}
		j.add("-lpf", j.privateFile("params.txt", j.previewText))
	}
	j.add(j.args(o.Options)...)
	j.operand(o.Workflow)

	j.idPattern, j.idOutput, j.statuses = pmcmdRunID, "run_id", pmcmdStatuses
	j.abort = func(ctx context.Context, a *activities.Attempt, _ *logFindings) error {
		_, err := askTool(ctx, a, j.tool, append(abort, j.text(o.Workflow)), j.environment...)
		return err
	}
	return j.step()
}
