package transfer

import (
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/record/sqltype"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/transfer/table"
)

// mapping matches the source's columns with the table's, which it first designs if there is none. It also gives the key's own names.
func (t *Table) mapping(
	ctx context.Context,
	c *Copy,
	in *input,
	found *table.Table,
	d sqlparse.Dialect,
) (m Mapping, key []string, err error) {
	if len(in.pairs) == 0 {
		return Mapping{Notes: []string{"the source has no records, and so no columns"}}, nil, nil
	}
	if len(found.Columns) == 0 {
		if err := t.design(ctx, c, in, found, d); err != nil {
			return m, nil, err
		}
		m.New, m.Notes = true, append(m.Notes, "the table "+t.Name+" is new")
	}
	if err := t.match(in, found.Columns, &m); err != nil {
		return m, nil, err
	}
	if c.Incremental != "" {
		if _, ok := record.NewFinder(targetNames(m.Pairs)).Find(c.Renamed(c.Incremental)); !ok {
			return m, nil, fmt.Errorf("incremental: %w", missing("the source", c.Incremental, targetNames(m.Pairs)))
		}
	}
	positions, err := t.keyIn(m.Pairs)
	for _, i := range positions {
		key, m.Pairs[i].ifNull = append(key, m.Pairs[i].To.Name), errNullKey
	}
	return m, key, err
}

func (t *Table) design(ctx context.Context, c *Copy, in *input, found *table.Table, d sqlparse.Dialect) error {
	key, err := t.keyIn(in.pairs)
	if err == nil {
		err = in.widen()
	}
	if err != nil {
		return err
	}
	columns, err := c.types(ctx, in, func(of record.Type) bool { return sqltype.NeedsSurvey(d, of) })
	if err != nil {
		return err
	}
	return found.Design(columns, key)
}

// match refuses a column that the table lacks, and one that has gone from the source and would turn null unnoticed.
func (t *Table) match(in *input, columns []table.Column, m *Mapping) error {
	names := derive.Each(columns, func(c table.Column) string { return c.Name })
	finder, filledBy := record.NewFinder(names), make([]*Pair, len(columns))
	var extra, lacking []string
	for _, p := range in.pairs {
		i, ok := finder.Find(p.To.Name)
		switch {
		case !ok:
			extra = append(extra, p.To.Name)
			continue
		case filledBy[i] != nil:
			return fmt.Errorf("the source's columns %s and %s would both go to %s", filledBy[i].From.Name, p.From.Name, names[i])
		case columns[i].NotNull:
			p.ifNull = errNull
		}
		if p.To, filledBy[i] = columns[i].Column, &p; columns[i].Generated {
			m.Notes = append(m.Notes, names[i]+" is worked out by the table itself")
		} else {
			m.Pairs = append(m.Pairs, p)
		}
	}
	for i, column := range columns {
		switch {
		case filledBy[i] != nil, column.Generated:
		case column.Default:
			m.Notes = append(m.Notes, column.Name+" is not in the source, and gets its default")
		case in.chosen || in.sparse && !column.NotNull:
			m.Notes = append(m.Notes, column.Name+" is not in the source, and is null in new rows")
		default:
			lacking = append(lacking, column.Name)
		}
	}
	switch {
	case len(extra) > 0 && len(lacking) > 0:
		return fmt.Errorf("the table %s has no %s, and the source lacks %s; if one has a new name, say so in from.rename%s",
			t.Name, named(extra), listed(lacking), titleHint(in, m))
	case len(extra) > 0:
		return fmt.Errorf("the table %s has no %s, which the source has; add to the table, or list what to take in from.columns%s",
			t.Name, named(extra), titleHint(in, m))
	case len(lacking) > 0:
		return fmt.Errorf("the source lacks the %s of the table %s; to load without, list what it has in from.columns", named(lacking), t.Name)
	case len(m.Pairs) == 0:
		return fmt.Errorf("the table %s takes none of the source's columns", t.Name)
	}
	return nil
}

func named(columns []string) string {
	if len(columns) == 1 {
		return "column " + columns[0]
	}
	return "columns " + listed(columns)
}

// titleHint is for a file of CSV whose first row names no column at all.
func titleHint(in *input, m *Mapping) string {
	if len(m.Pairs) > 0 || !slices.ContainsFunc(in.pairs, func(p Pair) bool { return p.From.Type.Kind == record.Field }) {
		return ""
	}
	return "; if the file's first row is not its header, set from.skip or from.header"
}
