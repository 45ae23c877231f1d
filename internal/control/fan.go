package control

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

func (b *books) Items(ctx context.Context, ref api.Ref) (page workflows.ItemPage, err error) {
	err = b.writeTask(ctx, api.Ref{Run: ref.Run, Task: ref.Task}, func(e entry) error {
		if !e.row.Open && !e.row.State.Ended() {
			if err := e.spread(); err != nil {
				return err
			}
		}
		items, err := e.tx.UnendedItems(ref.Run, ref.Task, ref.Item, itemPage)
		if err != nil {
			return err
		}
		page.Failed, page.Last = e.row.State == pipeline.Failed, len(items) < itemPage
		page.Items, err = e.progressOf(items)
		return err
	})
	return page, err
}

// spread opens a fan-out. One that is being retried keeps what it knows of the items that it still has.
func (e entry) spread() error {
	row := e.row
	row.State, row.WaitingFor, row.Open, row.Judged, row.Started = pipeline.Running, "", true, true, e.instant()
	row.Attempts++
	var values []pipeline.Values
	err := e.evaluate(func(scope *pipeline.Scope) (err error) {
		values, err = e.task.Foreach.Items(scope)
		return err
	})
	if reason, ok := asMistake(err); ok {
		return e.fail(reason)
	} else if err != nil {
		return err
	}
	items, err := e.listItems(values)
	if err != nil {
		return err
	}
	if err := models.PutAll(e.tx, items); err != nil {
		return err
	}
	return e.save()
}

// listItems gives a row to each of a fan-out's values. An item that it has had before keeps
// its number, and so its attempts and logs. Those that have left the list lose their position.
func (e entry) listItems(values []pipeline.Values) ([]models.TaskRun, error) {
	last, err := e.tx.LastAttemptedItem(e.run.ID, e.row.Name)
	if err != nil {
		return nil, err
	}
	items, err := e.tx.EveryItem(e.run.ID, e.row.Name)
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
		items = append(items, models.TaskRun{RunID: e.run.ID, Name: e.row.Name, Item: last, Position: i + 1, State: pipeline.Pending, ItemValues: item})
	}
	return items, nil
}

func (b *books) Gather(ctx context.Context, ref api.Ref) (status api.Status, err error) {
	err = b.writeTask(ctx, ref, func(e entry) (err error) {
		switch {
		case e.row.State.Ended():
		case e.row.Open:
			err = e.gather()
		default:
			err = e.finish(pipeline.Cancelled)
		}
		status.State = e.row.State
		return err
	})
	return status, err
}

func (e entry) gather() error {
	if err := e.tx.CancelItems(e.run.ID, e.row.Name, e.instant()); err != nil {
		return err
	}
	counts, err := e.tx.CountItems(e.run.ID, e.row.Name)
	if err != nil {
		return err
	}
	total := counts[pipeline.Succeeded] + counts[pipeline.Failed] + counts[pipeline.Cancelled]
	switch {
	case counts[pipeline.Failed] > 0:
		first, err := e.tx.Items(e.run.ID, e.row.Name, 0, 1, pipeline.Failed)
		if err != nil {
			return err
		}
		return e.fail(fmt.Sprintf("%d of %d items failed; item %d %s: %s",
			counts[pipeline.Failed], total, first[0].Position, pipeline.MapValue(first[0].ItemValues), first[0].Error))
	case counts[pipeline.Cancelled] > 0:
		return e.finish(pipeline.Cancelled)
	}
	return e.gatherOutputs(total)
}

func (e entry) gatherOutputs(total int) (err error) {
	outputs, secrets, size := columns{}, columns{}, 0
	for _, key := range e.task.Outputs {
		if total == 0 {
			outputs[key] = nil
		}
	}
	for after := 0; after < total; after += itemPage {
		items, err := e.tx.Items(e.run.ID, e.row.Name, after, itemPage)
		if err != nil {
			return err
		}
		for _, item := range items {
			unsealed, err := e.unseal(item.Secrets)
			if err != nil {
				return e.fail(err.Error())
			}
			if size += outputs.add(item.Position, total, item.Outputs) + secrets.add(item.Position, total, unsealed); size > maxGathered {
				return e.fail(fmt.Sprintf("the items' outputs together exceed the limit of %d MiB", maxGathered>>20))
			}
		}
	}
	e.row.Outputs = outputs.values()
	if e.row.Secrets, err = e.seal(secrets.values()); err != nil {
		return err
	}
	return e.finish(pipeline.Succeeded)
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
