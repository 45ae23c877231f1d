package pipeline

import (
	"reflect"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

var valueType = reflect.TypeFor[Value]()

// decodeSpecial handles the types whose written form is not that of their Go
// kind. Each has a counterpart in schemaBuilder.special.
func (d *decoder) decodeSpecial(n *document.Node, v reflect.Value, label string, lim limits) bool {
	var err error
	switch target := v.Addr().Interface().(type) {
	case *Value:
		*target = d.value(n, lim.asText)
	case *Axes:
		*target = d.axes(n)
	case *taskNodes:
		*target = n.Elements()
	case *defaultsNode:
		target.Node = n
	case *Crons:
		d.decode(n, reflect.ValueOf((*[]string)(target)).Elem(), label, lim)
	case *Schedule:
		switch {
		case n.Kind == document.List:
			d.decodeStruct(n.With(nil).WithEntry("cron", n), v, label)
		case n.Kind != document.Scalar:
			d.decodeStruct(n, v, label)
		case strings.ContainsAny(n.Text, " @*"):
			target.Cron = Crons{n.Text}
		default:
			target.Name, err = n.Text, CheckName(n.Text)
		}
	case *calendar.Period:
		if n.Kind == document.Scalar {
			*target, err = calendar.ParsePeriod(n.Text)
			break
		}
		var offset businessDays
		d.decodeStruct(n, reflect.ValueOf(&offset).Elem(), label)
		target.BusinessDays = offset.Days
	case *time.Weekday:
		if d.expect(n, document.Scalar, label, "a weekday") {
			*target, err = calendar.ParseWeekday(n.Text)
		}
	default:
		return d.decodeUnmarshaler(n, target, label)
	}
	if err != nil {
		d.errorf(n, "value", "%s: %v", label, err)
	}
	return true
}

type businessDays struct {
	Days int `json:"business_days" required:"true" doc:"Business days from the run's date; -1 is the one before."`
}

// value converts any node. Unless asText, a scalar that JSON would read as a
// number or a boolean is one.
func (d *decoder) value(n *document.Node, asText bool) Value {
	switch n.Kind {
	case document.Null:
		return Value{}
	case document.List:
		items := make([]Value, len(n.Items))
		for i, item := range n.Items {
			items[i] = d.value(item, asText)
		}
		return ListValue(items)
	case document.Map:
		fields := make(Values, len(n.Entries))
		for _, entry := range n.Entries {
			fields[entry.Key.Text] = d.value(entry.Value, asText)
		}
		return MapValue(fields)
	}
	if strings.Contains(n.Text, "$") {
		d.sites = append(d.sites, site{n, textType, d.key})
	}
	switch {
	case asText || !n.Plain:
		return TextValue(n.Text)
	case n.Text == "true" || n.Text == "false":
		return BoolValue(n.Text == "true")
	default:
		return NumberValue(n.Text)
	}
}

type numberRange struct {
	From Value `json:"from" required:"true"`
	To   Value `json:"to" required:"true"`
}

func (d *decoder) axes(n *document.Node) (axes Axes) {
	if !d.expect(n, document.Map, "values", "a map from names to lists") {
		return nil
	}
	for _, entry := range n.Entries {
		axis := Axis{Name: entry.Key.Text}
		if err := CheckName(axis.Name); err != nil {
			d.errorf(entry.Key, "name", "%v", err)
		}
		switch entry.Value.Kind {
		case document.Null:
			d.errorf(entry.Key, "required", "values.%s needs a list, a reference to one, or {from, to}", axis.Name)
		case document.Map:
			var span numberRange
			d.decodeStruct(entry.Value, reflect.ValueOf(&span).Elem(), "a range")
			axis.Values = MapValue(Values{"from": span.From, "to": span.To})
		default:
			axis.Values = d.value(entry.Value, false).Typed()
		}
		axes = append(axes, axis)
	}
	return axes
}
