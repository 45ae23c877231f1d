package lineage

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	typeWord = regexp.MustCompile(`[a-z][a-z0-9]*( varying| precision| with(out)? time zone)?`)
	// displayWidth is MySQL's, which changes nothing that is stored.
	displayWidth = regexp.MustCompile(`int\(\d+\)`)
	typeSynonyms = map[string]string{
		"integer": "int", "int4": "int", "serial": "int", "int8": "bigint", "bigserial": "bigint", "int2": "smallint",
		"numeric": "decimal", "double precision": "double", "float8": "double", "float4": "real", "boolean": "bool",
		"character varying": "varchar", "character": "char", "timestamp with time zone": "timestamptz",
		"timestamp without time zone": "timestamp", "time without time zone": "time",
	}
)

// sameType compares a type as a script declares it with one as a catalogue spells it.
func sameType(a, b string) bool {
	canonical := func(name string) string {
		name = typeWord.ReplaceAllStringFunc(strings.Join(strings.Fields(strings.ToLower(name)), " "), func(word string) string {
			return cmp.Or(typeSynonyms[word], word)
		})
		return displayWidth.ReplaceAllString(strings.ReplaceAll(name, " ", ""), "int")
	}
	return canonical(a) == canonical(b)
}
