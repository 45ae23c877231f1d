package models

import (
	"database/sql/driver"
	"reflect"
	"strings"
)

// storable makes an argument that is text fit for every database. PostgreSQL
// refuses a NUL and invalid UTF-8, and any text may come from a user or a task.
func storable(argument *driver.NamedValue) {
	value := reflect.Indirect(reflect.ValueOf(argument.Value))
	if value.Kind() == reflect.String {
		const replacement = "\uFFFD"
		argument.Value = strings.ReplaceAll(strings.ToValidUTF8(value.String(), replacement), "\x00", replacement)
	}
}
