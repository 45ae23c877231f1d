package runs

import (
	"context"
	"encoding/json"

	"github.com/tideway-dev/tideway/internal/api"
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
