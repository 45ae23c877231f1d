package lex

import "strings"

// Set is a set of keywords and symbols.
type Set map[string]bool

// NewSet returns the set of the words in a list that white space separates.
func NewSet(words string) Set {
	set := Set{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
