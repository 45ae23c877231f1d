package transfer

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/transfer/table"
)

// watermark is the target's greatest value of the incremental column.
type watermark struct {
	column string
	record.Value
}

// watermarkOf is null unless the copy is incremental and the table has rows.
func (c *Copy) watermarkOf(ctx context.Context, t *table.Table) (w watermark, err error) {
	if c.Incremental == "" || len(t.Columns) == 0 {
		return w, nil
	}
	name, names := c.Renamed(c.Incremental), namesOf(t.Columns)
	i, ok := record.NewFinder(names).Find(name)
	if !ok {
		return w, fmt.Errorf("incremental: %w", missing("the table", name, names))
	}
	w.column = names[i]
	w.Value, err = t.Greatest(ctx, w.column)
	if w.Kind != record.Null {
		c.Logf("taking the rows whose %s is at or past %s", c.Incremental, w.Quoted())
	}
	return w, err
}

// condition picks the rows within the target, for a source that could not. Numbers that are kept as text sort wrongly, so then all are taken.
func (w watermark) condition(d sqlparse.Dialect) string {
	if _, err := strconv.ParseFloat(string(w.Data), 64); w.Kind == record.Null || w.Kind == record.Text && err == nil {
		return ""
	}
	return table.AtOrPast(d, w.column, w.Value)
}

// inSource gives a value of the target as a column of the source has it, if the source would then sort the two as the target does.
func inSource(v record.Value, t record.Type, zone *time.Location) (record.Value, bool) {
	switch {
	case t.Loose && t.Kind.IsNumber():
		return v, v.Kind.IsNumber()
	case t.Loose && t.Kind.HasDate() && v.Kind == record.Integer:
		return v, true
	case t.Loose, t.Kind == record.Text:
		return v, v.Kind == record.Text && t.Kind != record.Any
	}
	converted, err := record.NewConverter(t, record.Spelling{Zone: zone}).Convert(v)
	return converted, err == nil
}
