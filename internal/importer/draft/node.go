package draft

import "slices"

// Node is a value in a file that is being written: Text, Quoted, a List, a *Map or Null.
type Node interface{ empty() bool }

type (
	// Text is a scalar. The format reads numbers and booleans from their text.
	Text string
	// Quoted is a scalar that stays text even in a JSON body.
	Quoted string
	// List is a sequence.
	List []Node
	// Null is the value of a parameter that must be given at launch.
	Null struct{}
	// Map keeps its keys in the order in which they were first set.
	Map struct {
		keys   []string
		values map[string]Node
	}
)

func (t Text) empty() bool { return t == "" }
func (Quoted) empty() bool { return false }
func (l List) empty() bool { return len(l) == 0 }
func (Null) empty() bool   { return false }
func (m *Map) empty() bool { return m == nil || len(m.keys) == 0 }

// Texts returns a list of scalars.
func Texts(texts ...string) List {
	list := make(List, len(texts))
	for i, text := range texts {
		list[i] = Text(text)
	}
	return list
}

// OneOrMore returns a list of scalars, or the only one by itself.
func OneOrMore(texts ...string) Node {
	if len(texts) == 1 {
		return Text(texts[0])
	}
	return Texts(texts...)
}

// Fields returns a map of keys and texts in turn, without the empty ones.
func Fields(pairs ...string) *Map {
	m := &Map{}
	for pair := range slices.Chunk(pairs, 2) {
		m.Add(pair[0], Text(pair[1]))
	}
	return m
}

// Set gives a key a value.
func (m *Map) Set(key string, value Node) *Map {
	if m.values == nil {
		m.values = map[string]Node{}
	}
	if !m.Has(key) {
		m.keys = append(m.keys, key)
	}
	m.values[key] = value
	return m
}

// Add is Set, except that it leaves out a value that is empty.
func (m *Map) Add(key string, value Node) *Map {
	if value != nil && !value.empty() {
		m.Set(key, value)
	}
	return m
}

// Get returns a key's value, or nil.
func (m *Map) Get(key string) Node { return m.values[key] }

// Has reports whether a key is set.
func (m *Map) Has(key string) bool { return m.values[key] != nil }

// Keys returns the keys in order.
func (m *Map) Keys() []string { return slices.Clone(m.keys) }

// Delete removes a key.
func (m *Map) Delete(key string) {
	if m.Has(key) {
		delete(m.values, key)
		m.keys = slices.DeleteFunc(m.keys, func(other string) bool { return other == key })
	}
}

// Section returns the map under a key, which it makes on first use.
func (m *Map) Section(key string) *Map {
	section, ok := m.values[key].(*Map)
	if !ok {
		section = &Map{}
		m.Set(key, section)
	}
	return section
}

// Pruned returns m's entries that are not empty, with the named keys first.
func (m *Map) Pruned(first ...string) *Map {
	sorted := &Map{}
	for _, key := range slices.Concat(first, m.keys) {
		sorted.Add(key, m.values[key])
	}
	return sorted
}
