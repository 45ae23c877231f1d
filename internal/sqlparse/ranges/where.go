package ranges

import (
	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// subject stands for the table of a condition.
const subject = "tideway_subject"

// ReadWhere gives the rows of a table that a query with some condition reads. Its Dataset is empty.
func ReadWhere(condition string, d sqlparse.Dialect) Read {
	var j Job
	j.Follow("SELECT * FROM "+subject+" WHERE "+condition, d, BareNames{})
	for _, r := range j.Reads() {
		if r.Dataset.Name == subject {
			return Read{Range: r.Range, ByDate: r.ByDate, Joined: r.Joined}
		}
	}
	return Read{}
}

// WriteWhere gives the rows of a table that meet a condition. Its Of is empty.
func WriteWhere(condition string, d sqlparse.Dialect) Part {
	var j Job
	j.Follow("DELETE FROM "+subject+" WHERE "+condition, d, BareNames{})
	for _, w := range j.Writes() {
		if w.Of.Name == subject && w.Kind == Replace {
			return Part{Range: w.Range, Slice: w.Slice}
		}
	}
	return Part{Slice: sliceOf(canonical(condition, d, nil))}
}

// Literal gives the range of a month, a date or a time as SQL writes it, on no column. That of other text is whole.
func Literal(text string) dates.Range { return literal(text).spans }

// BareNames is a Catalog that takes each name as it is written, and knows nothing of it.
type BareNames struct{}

// Table names a table.
func (BareNames) Table(name string) Dataset { return Dataset{Name: name} }

// File names a file.
func (BareNames) File(path string) Part { return Part{Of: Dataset{"file", path}} }

// Describe gives no description.
func (BareNames) Describe(Dataset) Description { return Description{} }
