package activities

import (
	"cmp"
	"strings"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// GatherLineage gathers evidence in a way that cannot fail a task whose work is done.
func (a *Attempt) GatherLineage(gather func()) {
	defer func() {
		if cause := recover(); cause != nil {
			a.Logf("lineage is incomplete: %v", cause)
		}
	}()
	gather()
}

// addDeclaredLineage adds the task's reads and writes to its evidence. A dataset
// that cannot be named is logged and left out, as lineage never fails a task.
func (a *Attempt) addDeclaredLineage() {
	var stated lineage.Evidence
	add := func(declared []pipeline.Dataset, access lineage.Access) {
		for _, d := range declared {
			if err := a.declare(&stated, d, access, a.LocateConnection); err != nil {
				a.Logf("lineage is incomplete: %v", err)
				a.Evidence.Gaps = append(a.Evidence.Gaps, err.Error())
			}
		}
	}
	add(a.Spec.Task.Reads, lineage.Read)
	add(a.Spec.Task.Writes, lineage.Written)
	a.Evidence.Overrule(&stated)
}

// declare adds an entry of reads or writes to some evidence.
func (t *Task) declare(e *lineage.Evidence, d pipeline.Dataset, access lineage.Access, locate Locator) error {
	dataset, dialect, err := t.dataset(d, locate)
	if err != nil {
		return err
	}
	where, err := t.SQL(d.Where, dialect)
	if err != nil {
		return err
	}
	e.State(dataset, access, lineage.Kind(d.Kind), where, dialect)
	return nil
}

// dataset names a dataset, and gives the dialect of conditions on it.
func (t *Task) dataset(d pipeline.Dataset, locate Locator) (lineage.Dataset, sqlparse.Dialect, error) {
	if d.URI != "" {
		address, err := t.Text(d.URI)
		return lineage.DatasetAt(address), sqlparse.ANSI, err
	}
	address, err := locate(d.Connection)
	if err != nil {
		return lineage.Dataset{}, "", err
	}
	table, err := t.Text(d.Table)
	dialect, _ := pipeline.DialectOf(address.Scheme)
	return TableAt(lineage.PlaceOf(address), table), cmp.Or(dialect, sqlparse.ANSI), err
}

// TableAt names a table as SQL's lineage would.
func TableAt(place lineage.Place, name string) lineage.Dataset {
	return place.Table(strings.ToLower(unquoted.Replace(name)))
}

var unquoted = strings.NewReplacer("`", "", `"`, "", "[", "", "]", "")
