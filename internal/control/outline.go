package control

import (
	"context"
	"maps"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Outline gives the parameters and the tasks of a version, or of the Draft.
func (s *Service) Outline(ctx context.Context, project, name string, number int) (outline api.Outline, err error) {
	def, err := s.read(ctx).stored(project, name, number)
	if err != nil {
		return outline, err
	}
	params := pipeline.Values{}
	for _, t := range def.Tasks {
		maps.Copy(params, t.Params)
		task := api.OutlineTask{Name: t.Name, Type: t.Kind, Needs: t.Needs, Breakpoint: t.Breakpoint}
		if t.Approval != nil {
			task.Approvers = t.Approval.Approvers
		}
		outline.Tasks = append(outline.Tasks, task)
	}
	maps.Copy(params, def.Params)
	for _, key := range slices.Sorted(maps.Keys(params)) {
		param := api.Parameter{Name: key, Description: def.ParamDocs[key], Required: params[key].IsNull()}
		if !param.Required {
			param.Default = params[key].String()
		}
		outline.Params = append(outline.Params, param)
	}
	return outline, nil
}

// Objects names a project's connections, environments and alert groups.
func (s *Service) Objects(ctx context.Context, project string) (api.Objects, error) {
	settings, err := s.read(ctx).settingsOf(project)
	return api.Objects{
		Connections:  slices.Sorted(maps.Keys(settings.Connections)),
		Environments: slices.Sorted(maps.Keys(settings.Environments)),
		AlertGroups:  slices.Sorted(maps.Keys(settings.AlertGroups)),
	}, err
}
