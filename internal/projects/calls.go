package projects

import (
	"cmp"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
)

// EachTaskUnder visits some tasks of a project, and those of every pipeline that they call, at any depth.
func (s *Service) EachTaskUnder(tx txn.Tx, project string, tasks []*pipeline.Task, visit func(project string, t *pipeline.Task)) error {
	seen := map[int64]bool{}
	var walk func(project string, tasks []*pipeline.Task) error
	walk = func(project string, tasks []*pipeline.Task) error {
		for _, t := range tasks {
			visit(project, t)
			if t.Call == nil {
				continue
			}
			calledProject, name := pipeline.SplitName(t.Call.Name)
			row, err := s.FindPipeline(tx, cmp.Or(calledProject, project), name)
			if api.Refused(err) { // it calls a pipeline that does not exist
				continue
			}
			if err != nil {
				return err
			}
			if seen[row.ID] || row.Version == 0 {
				continue
			}
			seen[row.ID] = true
			def, err := s.Definition(tx, row.VersionID)
			if err != nil {
				return err
			}
			if err := walk(row.Project, def.Tasks); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(project, tasks)
}
