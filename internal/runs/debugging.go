package runs

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/models"
)

// Result gives the rows that a task's last query left in a debug run. It has no columns if there are none.
func (s *Service) Result(ctx context.Context, ref api.Ref) (result api.QueryResult, err error) {
	t, err := s.findTaskAt(s.db.Read(ctx), ref)
	if err != nil || t.Row.Memo[api.MemoResult] == "" {
		return result, err
	}
	err = json.Unmarshal([]byte(t.Row.Memo[api.MemoResult]), &result)
	return result, err
}

// Lender gives the newest run of a pipeline in which all of some tasks succeeded, with only those tasks, if there is one.
// One of the given date goes before the others.
func (s *Service) Lender(ctx context.Context, project, name, date string, tasks []string) ([]api.Run, error) {
	tx := s.db.Read(ctx)
	row, err := s.projects.FindPipeline(tx, project, name)
	if err != nil {
		return nil, err
	}
	candidates, err := tx.Rows.RunsThatDid(row.ID, date, tasks)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(candidates, func(run models.Run) bool { return !run.Launch.DryRun })
	if at < 0 {
		return nil, nil
	}
	run, err := s.Get(ctx, candidates[at].ID)
	if err != nil {
		return nil, err
	}
	run.Tasks = slices.DeleteFunc(run.Tasks, func(t api.Task) bool { return !slices.Contains(tasks, t.Name) })
	return []api.Run{*run}, nil
}
