package activities

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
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
	name := func(declared []pipeline.Dataset) (datasets []lineage.Dataset) {
		for _, d := range declared {
			if dataset, err := a.dataset(d, a.LocateConnection); err != nil {
				a.Logf("lineage is incomplete: %v", err)
				a.Evidence.Gaps = append(a.Evidence.Gaps, err.Error())
			} else {
				datasets = append(datasets, dataset)
			}
		}
		return datasets
	}
	a.Evidence.Reads = append(a.Evidence.Reads, name(a.Spec.Task.Reads)...)
	a.Evidence.Writes = append(a.Evidence.Writes, name(a.Spec.Task.Writes)...)
}

func (t *Task) dataset(d pipeline.Dataset, locate Locator) (lineage.Dataset, error) {
	if d.URI != "" {
		address, err := t.Text(d.URI)
		return lineage.DatasetAt(address), err
	}
	address, err := locate(d.Connection)
	if err != nil {
		return lineage.Dataset{}, err
	}
	table, err := t.Text(d.Table)
	return TableAt(lineage.PlaceOf(address), table), err
}

// TableAt names a table as SQL's lineage would.
func TableAt(place lineage.Place, name string) lineage.Dataset {
	return place.Table(strings.ToLower(unquoted.Replace(name)))
}

var unquoted = strings.NewReplacer("`", "", `"`, "", "[", "", "]", "")
