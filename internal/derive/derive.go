// Package derive makes slices and maps from others, which it leaves as they are.
package derive

import (
	"cmp"
	"maps"
	"slices"
)

// Each converts every item. With none it gives nil.
func Each[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Keys lists a map's keys in order.
func Keys[Map ~map[Key]Value, Key cmp.Ordered, Value any](m Map) []Key {
	return slices.Sorted(maps.Keys(m))
}

// Overlay is a new map with the entries of both; those of over win.
func Overlay[Map ~map[string]Value, Value any](under, over Map) Map {
	merged := make(Map, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}
