package runs

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// listsNodes reports whether the task's items are its nodes. Those of a fan-out are its values.
func (t Task) listsNodes() bool { return t.Def.Foreach == nil && t.s.o.TaskTypes.HasNodes(t.Def) }

// noteNodes stores what an attempt says of its nodes. Saying it again changes nothing.
func (t Task) noteNodes(attempt int, nodes []api.Node) error {
	if len(nodes) == 0 {
		return nil
	}
	key := t.Row.Key()
	known, err := t.Tx.Rows.NamedNodes(key, derive.Each(nodes, func(n api.Node) string { return n.ID }))
	if err != nil {
		return err
	}
	counts, err := t.Tx.Rows.CountNodes(key)
	if err != nil {
		return err
	}
	last := 0
	for _, count := range counts {
		last += count
	}
	rows := make([]models.TaskNode, len(nodes))
	for i, n := range nodes {
		row := models.TaskNode{RunID: key.RunID, Task: key.Task, Item: key.Item, ID: n.ID}
		if at := slices.IndexFunc(known, func(old models.TaskNode) bool { return old.ID == n.ID }); at >= 0 {
			row = known[at]
		} else {
			last++
			row.Position = last
		}
		if row.Attempt != attempt {
			row.Attempt, row.Attempts = attempt, row.Attempts+1
		}
		row.Name, row.Kind, row.State, row.Error, row.RowCount, row.Log = n.Name, n.Kind, n.State, n.Error, n.Rows, n.Log
		row.Needs = n.Needs
		row.Started, row.Ended = instantOrNone(n.Started), instantOrNone(n.Ended)
		rows[i] = row
	}
	t.Tx.Notify(logWrittenKey(key.RunID))
	return models.PutAll(t.Tx.Rows, rows)
}

func instantOrNone(at time.Time) models.Instant {
	if at.IsZero() {
		return 0
	}
	return models.At(at)
}

func (t Task) listNodes(paging api.Paging, states []pipeline.State) (api.List[api.Task], error) {
	return txn.List(paging, func(page models.Page) ([]models.TaskNode, error) {
		return t.Tx.Rows.Nodes(t.Row.Key(), int(page.Before), page.Limit, states...)
	}, func(row *models.TaskNode) (api.Task, int64) { return describeNode(row), int64(row.Position) })
}

func describeNode(row *models.TaskNode) api.Task {
	item := api.Task{
		Name: row.Name, Type: row.Kind, Node: row.ID, Item: row.Position, State: row.State, Attempts: row.Attempts, Error: row.Error,
		Needs: row.Needs, Outputs: pipeline.Values{}, StartedAt: txn.TimeOf(row.Started), EndedAt: txn.TimeOf(row.Ended),
	}
	if row.RowCount != nil {
		item.Outputs["rows"] = pipeline.NumberValue(strconv.FormatInt(*row.RowCount, 10))
	}
	return item
}

// findNode finds the node that a reference's item means. It gives nil if the item means no node.
func (s *Service) findNode(tx txn.Tx, ref api.Ref) (*models.TaskNode, error) {
	if ref.Item == 0 {
		return nil, nil
	}
	t, err := s.FindTask(tx, api.Ref{Run: ref.Run, Task: ref.Task})
	if err != nil || !t.listsNodes() {
		return nil, err
	}
	return tx.Rows.NodeAt(t.Row.Key(), ref.Item)
}

// nodeLog gives a node's own lines, from the attempt that last ran it.
func nodeLog(node *models.TaskNode, offset int64) api.Log {
	size := int64(len(node.Log))
	if offset < 0 {
		offset += size
	}
	over := node.State.Ended()
	return api.Log{Data: []byte(node.Log[min(max(offset, 0), size):]), Attempt: node.Attempt, Next: size, Size: size, Ended: over, Last: over}
}

// NodesPassedSince reports whether some of the task's nodes have each succeeded in an attempt that began since some time.
func (t Task) NodesPassedSince(ids []string, since models.Instant) (bool, error) {
	attempts, err := t.Tx.Rows.Attempts(t.Row.Key())
	if err != nil {
		return false, err
	}
	for batch := range slices.Chunk(ids, 500) {
		nodes, err := t.Tx.Rows.NamedNodes(t.Row.Key(), batch)
		if err != nil || len(nodes) < len(batch) {
			return false, err
		}
		for _, node := range nodes {
			fresh := slices.ContainsFunc(attempts, func(a models.Attempt) bool { return a.Number == node.Attempt && a.Started >= since })
			if !fresh || node.State != pipeline.Succeeded && !t.Def.AllowFailure {
				return false, nil
			}
		}
	}
	return true, nil
}

// overwritten tells a retry which results of its task are no longer there.
func (s *Service) overwritten(ctx context.Context, ask api.Lookup) (api.Found, error) {
	since, err := time.Parse(time.RFC3339Nano, ask.Name)
	if err != nil {
		return api.Found{}, api.Invalid("%q is no instant", ask.Name)
	}
	if err := s.hooks.Lineage.Await(ctx, new(s.db.Now())); err != nil {
		return api.Found{}, err
	}
	key := models.TaskKey{RunID: ask.Ref.Run, Task: ask.Ref.Task, Item: ask.Ref.Item}
	names, err := s.db.Store.Read(ctx).OverwrittenSince(key, models.At(since))
	return api.Found{Overwritten: names}, err
}
