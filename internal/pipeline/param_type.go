package pipeline

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/calendar"
)

// The types of a parameter.
const (
	TypeText    = "text"
	TypeInteger = "integer"
	TypeNumber  = "number"
	TypeBoolean = "boolean"
	TypeDate    = "date"
	TypeList    = "list"
)

// ParamType says which values a parameter takes. In a list, Choices, Min and Max hold for each element.
type ParamType struct {
	Type    string   `json:"type,omitempty" shorthand:"true" enum:"text,integer,number,boolean,date,list" doc:"The type of its values."`
	Items   string   `json:"items,omitempty" enum:"text,integer,number,boolean,date" doc:"The type of a list's elements."`
	Choices []string `json:"choices,omitempty" doc:"The only values that it takes."`
	Min     string   `json:"min,omitempty" doc:"The least number, or the earliest date."`
	Max     string   `json:"max,omitempty" doc:"The greatest number, or the latest date."`
}

// ParamTypes are types by the names of their parameters.
type ParamTypes map[string]ParamType

// typeError is a value that does not fit its parameter.
type typeError struct{ error }

// convert returns a parameter's value as one of its type. Null stays null.
func (types ParamTypes) convert(name string, v Value) (Value, error) {
	t, ok := types[name]
	if !ok || v.IsNull() {
		return v, nil
	}
	converted, err := t.convert(v)
	if err != nil {
		return v, typeError{fmt.Errorf("parameter %q %w", shortName(name), err)}
	}
	return converted, nil
}

// convert gives errors that follow the parameter's name.
func (t ParamType) convert(v Value) (Value, error) {
	if t.Type != TypeList {
		return t.convertScalar(v)
	}
	if v.IsText() {
		v = v.structured().Plain() // its texts have no type, like those in a file
	}
	items, ok := v.List()
	if !ok {
		return v, fmt.Errorf(`must be a list, such as ["a", "b"], not %s`, describeValue(v))
	}
	element := t.element()
	if element.Type == "" && element.Choices == nil && element.Min+element.Max == "" {
		return v, nil
	}
	converted := make([]Value, len(items))
	for i, item := range items {
		var err error
		converted[i], err = element.convertScalar(item)
		if err != nil {
			return v, fmt.Errorf("has an element that %w", err)
		}
	}
	return ListValue(converted), nil
}

// element is the type that a scalar must have: a list's element, or the value itself.
func (t ParamType) element() ParamType {
	if t.Type == TypeList {
		t.Type, t.Items = t.Items, ""
	}
	return t
}

func (t ParamType) convertScalar(given Value) (Value, error) {
	v, ok := readAs(t.Type, given)
	if !ok {
		return v, fmt.Errorf("must be %s, not %s", typeNames[t.Type], describeValue(given))
	}
	isChosen := func(choice string) bool {
		order, ok := t.compare(v, choice)
		if t.Type == "" || !ok {
			chosen, _ := readAs(t.Type, TextValue(choice))
			return chosen.text == v.text
		}
		return order == 0
	}
	if t.Choices != nil && !slices.ContainsFunc(t.Choices, isChosen) {
		return v, fmt.Errorf("must be one of %s, not %s%s", abridge(t.Choices, ", "), describeValue(given), Suggest(v.text, t.Choices))
	}
	if order, ok := t.compare(v, t.Min); t.Min != "" && (!ok || order < 0) {
		return v, fmt.Errorf("must be at least %s, not %s", t.Min, describeValue(given))
	}
	if order, ok := t.compare(v, t.Max); t.Max != "" && (!ok || order > 0) {
		return v, fmt.Errorf("must be at most %s, not %s", t.Max, describeValue(given))
	}
	return v, nil
}

// compare orders a value and a bound, exactly. It reports false unless both are numbers, or both dates.
func (t ParamType) compare(v Value, bound string) (order int, ok bool) {
	switch t.Type {
	case TypeText, TypeBoolean:
		return 0, false
	case TypeDate:
		date, ok := readAs(TypeDate, TextValue(bound))
		return strings.Compare(v.text, date.text), ok
	}
	a, isNumber := operand{Value: v}.number()
	b, boundIsNumber := operand{Value: TextValue(bound)}.number()
	if !isNumber || !boundIsNumber {
		return 0, false
	}
	return a.Cmp(b), true
}

var typeNames = map[string]string{
	"":          "a single value",
	TypeText:    "text",
	TypeInteger: "a whole number",
	TypeNumber:  "a number",
	TypeBoolean: "true or false",
	TypeDate:    "a date such as 2027-03-01",
}

func describeValue(v Value) string {
	switch v.kind {
	case listKind:
		return "a list"
	case mapKind:
		return "a map"
	}
	return operand{Value: v}.describe()
}

// readAs returns a scalar as a value of a type, in the one spelling that tasks get.
func readAs(typeName string, v Value) (_ Value, ok bool) {
	if v.kind != textKind && v.kind != numberKind && v.kind != boolKind {
		return v, false
	}
	text := strings.TrimSpace(v.text)
	switch typeName {
	case TypeText:
		return Value{kind: textKind, text: v.text, origin: v.origin, pieces: v.pieces}.Typed(), true
	case TypeInteger:
		whole, err := strconv.ParseInt(text, 10, 64)
		if exact, ok := (operand{Value: v}).number(); err != nil && ok && v.kind == numberKind && exact.IsInt() && exact.Num().IsInt64() {
			whole, err = exact.Num().Int64(), nil // such as 7.00, from a column of decimals
		}
		return NumberValue(strconv.FormatInt(whole, 10)), err == nil
	case TypeNumber:
		return readNumber(v)
	case TypeBoolean:
		isTrue := strings.EqualFold(text, "true")
		return BoolValue(isTrue), isTrue || strings.EqualFold(text, "false")
	case TypeDate:
		date, err := calendar.ParseDate(text)
		return dateValue(date.String()), err == nil
	}
	return v, true
}

// readNumber keeps a whole number from being divided as an integer, so that 2 and 2.5 behave alike in SQL.
func readNumber(v Value) (_ Value, ok bool) {
	exact, ok := operand{Value: v}.number()
	if !ok {
		return v, false
	}
	digits := strings.TrimSpace(v.text)
	if !jsonNumber.MatchString(digits) {
		places, _ := exact.FloatPrec()
		digits = exact.FloatString(places)
	}
	const exactFloatBits = 53
	switch {
	case v.kind == numberKind && (v.typed || v.single):
		return v, true
	case strings.ContainsAny(digits, ".eE"):
		return NumberValue(digits), true
	case new(big.Int).Abs(exact.Num()).BitLen() <= exactFloatBits:
		return FloatValue(digits), true
	}
	return DecimalValue(digits), true
}

// check reports what is wrong with the type itself, with the key at fault.
func (t ParamType) check() (key string, err error) {
	element := t.element()
	bare := ParamType{Type: element.Type}
	switch {
	case t.Items != "" && t.Type != TypeList:
		return "items", errors.New("only a list has items")
	case t.Choices != nil && len(t.Choices) == 0:
		return "choices", errors.New("choices is empty, so no value would do")
	case t.Min+t.Max != "" && (element.Type == TypeText || element.Type == TypeBoolean):
		return "type", errors.New("min and max are for numbers and dates")
	case element.Type == "":
		bare.Type = TypeNumber
	}
	for _, bound := range [][2]string{{"min", t.Min}, {"max", t.Max}} {
		if _, err := bare.convertScalar(TextValue(bound[1])); bound[1] != "" && err != nil {
			return bound[0], fmt.Errorf("%s %w", bound[0], err)
		}
	}
	least, _ := readAs(bare.Type, TextValue(t.Min))
	if order, ok := element.compare(least, t.Max); t.Min != "" && ok && order > 0 {
		return "min", errors.New("min is above max, so no value would do")
	}
	for i, choice := range t.Choices {
		if _, err := element.convertScalar(TextValue(choice)); err != nil {
			return "choices." + strconv.Itoa(i), fmt.Errorf("a choice %w", err)
		}
	}
	return "", nil
}
