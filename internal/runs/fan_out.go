package runs

import (
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

const (
	itemPage = 250
	// maxGathered bounds the outputs of all of a fan-out's items together.
	maxGathered = 64 << 20
	// unsetSize is about how many bytes are stored for an item that lacks an output.
	unsetSize = 24
)

// ListItems implements [workflows.RunControl].
func (c *Control) ListItems(ctx context.Context, ref api.Ref) (page workflows.ItemPage, err error) {
	err = c.writeTask(ctx, api.Ref{Run: ref.Run, Task: ref.Task}, func(t Task) error {
		if !t.Row.Open && !t.Row.State.Ended() {
			if err := t.openFanOut(); err != nil {
				return err
			}
		}
		items, err := t.Tx.Rows.UnendedItems(ref.Run, ref.Task, ref.Item, itemPage)
		if err != nil {
			return err
		}
		page.Failed, page.Last = t.Row.State == pipeline.Failed, len(items) < itemPage
		page.Items, err = t.progressOf(items)
		return err
	})
	return page, err
}

// openFanOut opens a fan-out. One that is being retried keeps what it knows of the items that it still has.
func (t Task) openFanOut() error {
	row := t.Row
	row.Enter(pipeline.Running)
	row.Open, row.Judged, row.Started = true, true, t.Tx.Instant()
	row.Attempts++
	var values []pipeline.Values
	err := t.evaluate(func(scope *pipeline.Scope) (err error) {
		values, err = t.Def.Foreach.Items(scope)
		return err
	})
	if reason, ok := asUserError(err); ok {
		return t.fail(reason)
	} else if err != nil {
		return err
	}
	items, err := t.listItems(values)
	if err != nil {
		return err
	}
	if err := models.PutAll(t.Tx.Rows, items); err != nil {
		return err
	}
	return t.Save()
}

// listItems gives a row to each of a fan-out's values. An item that it has had before keeps
// its number, and so its attempts and logs. Those that have left the list lose their position.
func (t Task) listItems(values []pipeline.Values) ([]models.TaskRun, error) {
	last, err := t.Tx.Rows.LastAttemptedItem(t.Run.Row.ID, t.Row.Name)
	if err != nil {
		return nil, err
	}
	items, err := t.Tx.Rows.EveryItem(t.Run.Row.ID, t.Row.Name)
	if err != nil {
		return nil, err
	}
	known := map[string][]int{}
	for i := range items {
		key := pipeline.MapValue(items[i].ItemValues).String()
		known[key] = append(known[key], i)
		items[i].Position, last = 0, max(last, items[i].Item)
	}
	for i, item := range values {
		key := pipeline.MapValue(item).String()
		if len(known[key]) > 0 {
			items[known[key][0]].Position = i + 1
			known[key] = known[key][1:]
			continue
		}
		last++
		items = append(
			items,
			models.TaskRun{RunID: t.Run.Row.ID, Name: t.Row.Name, Item: last, Position: i + 1, State: pipeline.Pending, ItemValues: item},
		)
	}
	return items, nil
}

// EndFanOut implements [workflows.RunControl].
func (c *Control) EndFanOut(ctx context.Context, ref api.Ref) (status api.Status, err error) {
	err = c.writeTask(ctx, ref, func(t Task) (err error) {
		switch {
		case t.Row.State.Ended():
		case t.Row.Open:
			err = t.endFanOut()
		default:
			err = t.end(pipeline.Cancelled)
		}
		status.State = t.Row.State
		return err
	})
	return status, err
}

func (t Task) endFanOut() error {
	if err := t.Tx.Rows.CancelItems(t.Run.Row.ID, t.Row.Name, t.Tx.Instant()); err != nil {
		return err
	}
	counts, err := t.Tx.Rows.CountItems(t.Run.Row.ID, t.Row.Name)
	if err != nil {
		return err
	}
	total := counts[pipeline.Succeeded] + counts[pipeline.Failed] + counts[pipeline.Cancelled] + counts[pipeline.Skipped]
	switch {
	case counts[pipeline.Failed] > 0:
		first, err := t.Tx.Rows.Items(t.Run.Row.ID, t.Row.Name, 0, 1, pipeline.Failed)
		if err != nil {
			return err
		}
		return t.fail(fmt.Sprintf("%d of %d items failed; item %d %s: %s",
			counts[pipeline.Failed], total, first[0].Position, pipeline.MapValue(first[0].ItemValues), first[0].Error))
	case counts[pipeline.Cancelled] > 0:
		return t.end(pipeline.Cancelled)
	case total > 0 && counts[pipeline.Skipped] == total:
		return t.end(pipeline.Skipped)
	}
	return t.gatherOutputs(total)
}

func (t Task) gatherOutputs(total int) (err error) {
	outputs, secrets, size := columns{}, columns{}, 0
	for _, key := range t.Def.Outputs {
		if total == 0 {
			outputs[key] = nil
		}
	}
	for after := 0; after < total; after += itemPage {
		items, err := t.Tx.Rows.Items(t.Run.Row.ID, t.Row.Name, after, itemPage)
		if err != nil {
			return err
		}
		for _, item := range items {
			if item.State == pipeline.Skipped {
				continue
			}
			unsealed, err := t.s.projects.Unseal(item.Secrets)
			if err != nil {
				return t.fail(err.Error())
			}
			size += outputs.add(item.Position, total, item.Outputs) + secrets.add(item.Position, total, unsealed)
			if size > maxGathered {
				return t.fail(fmt.Sprintf("the items' outputs together exceed the limit of %d MiB", maxGathered>>20))
			}
		}
	}
	t.Row.Outputs = outputs.values()
	if t.Row.Secrets, err = t.s.projects.Seal(secrets.values()); err != nil {
		return err
	}
	return t.end(pipeline.Succeeded)
}

// columns holds, for each output key, its value in every item.
type columns map[string][]pipeline.Value

// add returns roughly how many bytes the item's values added.
func (c columns) add(item, total int, values pipeline.Values) (size int) {
	for key, value := range values {
		if c[key] == nil {
			c[key] = slices.Repeat([]pipeline.Value{pipeline.Unset()}, total)
			size += total * unsetSize
		}
		c[key][item-1] = value
		size += len(value.String()) + len(`"",`) - unsetSize
	}
	return size
}

func (c columns) values() pipeline.Values {
	values := make(pipeline.Values, len(c))
	for key, column := range c {
		values[key] = pipeline.ListValue(column)
	}
	return values
}
