package format

import (
	"cmp"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tideway-dev/tideway/internal/record"
)

// parquetField is a node of a file's schema. It puts nested values together from their leaves' levels.
type parquetField struct {
	*parquet.Column
	children []*parquetField
	// first and last are the leaves below it.
	first, last   int
	isList, isMap bool
	leaf          parquetLeaf
	out           []byte
}

// newParquetField takes the elements of a column and its children off the schema, which lists them depth first. It does so even if it fails.
func newParquetField(column *parquet.Column, elements *[]format.SchemaElement) (_ *parquetField, err error) {
	element := (*elements)[0]
	*elements = (*elements)[1:]
	f := &parquetField{Column: column, first: column.Index(), last: column.Index()}
	if _, half := element.LogicalType.Value.(*format.Float16Type); half { // which the library shows as two bytes
		return nil, errUnknownType("FLOAT16")
	} else if column.Leaf() {
		f.leaf, err = newParquetLeaf(column.Type())
		return f, err
	}
	for _, child := range column.Columns() {
		field, refusal := newParquetField(child, elements)
		f.children, err = append(f.children, field), cmp.Or(err, refusal)
	}
	if err != nil {
		return nil, err
	}
	f.first, f.last = f.children[0].first, f.children[len(f.children)-1].last
	converted, annotated := element.ConvertedType.Get()
	repeats := len(f.children) == 1 && f.children[0].Repeated()
	switch element.LogicalType.Value.(type) {
	case *format.VariantType:
		return nil, errUnknownType("VARIANT")
	case *format.ListType:
		f.isList = repeats
	case *format.MapType:
		f.isMap = repeats
	default:
		f.isList = repeats && annotated && converted == deprecated.List
		f.isMap = repeats && annotated && (converted == deprecated.Map || converted == deprecated.MapKeyValue)
	}
	f.isMap = f.isMap && len(f.children[0].children) == 2
	return f, nil
}

func (f *parquetField) flat() bool { return f.Leaf() && !f.Repeated() }

func (f *parquetField) columnType() record.Type {
	if f.flat() {
		return f.leaf.of
	}
	return record.Type{Kind: record.JSON}
}

// value reads a top-level field of the current row.
func (f *parquetField) value(leaves [][]parquet.Value) (_ record.Value, err error) {
	switch {
	case f.flat():
		return f.leaf.read(leaves[f.first][0])
	case !f.Repeated() && f.absent(leaves):
		return record.Value{}, nil
	}
	f.out, err = f.appendJSON(f.out[:0], leaves)
	return record.Value{Kind: record.JSON, Data: f.out}, err
}

// absent reports whether the field is null or, if it repeats, empty. It then passes over the values that say so.
func (f *parquetField) absent(leaves [][]parquet.Value) bool {
	if leaves[f.first][0].DefinitionLevel() >= f.MaxDefinitionLevel() {
		return false
	}
	for leaf := f.first; leaf <= f.last; leaf++ {
		leaves[leaf] = leaves[leaf][1:]
	}
	return true
}

func (f *parquetField) appendJSON(out []byte, leaves [][]parquet.Value) ([]byte, error) {
	switch {
	case f.Repeated():
		return f.appendEach(out, leaves, "[]", f.appendOne)
	case f.absent(leaves):
		return append(out, "null"...), nil
	}
	return f.appendOne(out, leaves)
}

type appendFunc func(out []byte, leaves [][]parquet.Value) ([]byte, error)

// appendEach writes the repeats of a field between two brackets.
func (f *parquetField) appendEach(out []byte, leaves [][]parquet.Value, brackets string, one appendFunc) (_ []byte, err error) {
	out = append(out, brackets[0])
	for more := !f.absent(leaves); more; {
		out, err = one(out, leaves)
		if err != nil {
			return nil, err
		}
		next := leaves[f.first]
		if more = len(next) > 0 && next[0].RepetitionLevel() == f.MaxRepetitionLevel(); more {
			out = append(out, ',')
		}
	}
	return append(out, brackets[1]), nil
}

func (f *parquetField) appendOne(out []byte, leaves [][]parquet.Value) (_ []byte, err error) {
	switch {
	case f.Leaf():
		v, err := f.leaf.read(leaves[f.first][0])
		if leaves[f.first] = leaves[f.first][1:]; err != nil {
			return nil, err
		}
		return record.AppendJSON(out, v)
	case f.isMap:
		return f.children[0].appendEach(out, leaves, "{}", f.children[0].appendEntry)
	case f.isList:
		items := f.children[0]
		// Older writers make the repeated field the element itself, and say so by its name.
		if len(items.children) == 1 && items.Name() != "array" && !strings.HasSuffix(items.Name(), "_tuple") {
			return items.appendEach(out, leaves, "[]", items.children[0].appendJSON)
		}
		return items.appendJSON(out, leaves)
	}
	for i, child := range f.children {
		out = append(out, "{,"[min(i, 1)])
		out, err = record.AppendJSON(out, record.Value{Kind: record.Text, Data: []byte(child.Name())})
		if err == nil {
			out, err = child.appendJSON(append(out, ':'), leaves)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

// appendEntry writes a key and a value of a map. A key that is no string becomes one.
func (f *parquetField) appendEntry(out []byte, leaves [][]parquet.Value) ([]byte, error) {
	key, err := f.children[0].appendJSON(nil, leaves)
	if err == nil && key[0] != '"' {
		key, err = record.AppendJSON(nil, record.Value{Kind: record.Text, Data: key})
	}
	if err != nil {
		return nil, err
	}
	return f.children[1].appendJSON(append(append(out, key...), ':'), leaves)
}
