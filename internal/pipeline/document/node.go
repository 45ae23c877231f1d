package document

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Kind is the shape of a Node.
type Kind uint8

// The shapes of a Node.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Node is a value in a file. Aliases share their anchor's node, so nodes must
// not be changed. Methods that only look something up accept a nil Node.
type Node struct {
	Kind Kind
	// Plain marks a scalar without quotes, which may stand for a number or a boolean.
	Plain        bool
	Text         string
	Items        []*Node
	Entries      []Entry
	Line, Column int

	file   *file
	layout layout
	text   *file          // Text, once its lines are needed
	index  map[string]int // of Entries, once they are many
	// unedited is the scalar that edits made this one from.
	unedited *Node
	edits    []Edit
}

// layout is how a scalar's text lies in its file.
type layout uint8

const (
	inline layout = iota
	literalBlock
	wholeFile
)

// Entry is a key of a map, with its value.
type Entry struct{ Key, Value *Node }

// Whole returns a node that stands for all the text of a file.
func Whole(name, text string) *Node {
	return &Node{Kind: Scalar, Text: text, Line: 1, Column: 1, file: &file{name: name}, layout: wholeFile}
}

// File returns the name of the node's file.
func (n *Node) File() string { return n.file.name }

// Entry returns the entry of a map with this key.
func (n *Node) Entry(key string) (Entry, bool) {
	if i := n.indexOf(key); i >= 0 {
		return n.Entries[i], true
	}
	return Entry{}, false
}

// indexOf returns the index of a key's entry, or -1.
func (n *Node) indexOf(key string) int {
	if n == nil {
		return -1
	} else if n.index == nil {
		return slices.IndexFunc(n.Entries, func(entry Entry) bool { return entry.Key.Text == key })
	} else if i, ok := n.index[key]; ok {
		return i
	}
	return -1
}

func (n *Node) set(entry Entry) {
	if i := n.indexOf(entry.Key.Text); i >= 0 {
		n.Entries[i] = entry
	} else {
		n.append(entry)
	}
}

// Get returns the value of a key, or nil.
func (n *Node) Get(key string) *Node {
	entry, _ := n.Entry(key)
	return entry.Value
}

// Elements returns the items of a list. A single value stands for a list of one.
func (n *Node) Elements() []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	default:
		return []*Node{n}
	}
}

// Find follows a path of keys and indexes, such as "rules.0.unique", as far as
// it leads.
func (n *Node) Find(path string) *Node {
	if whole := n.Get(path); whole != nil {
		return whole
	}
	step, rest, _ := strings.Cut(path, ".")
	next := n.Get(step)
	if i, err := strconv.Atoi(step); next == nil && err == nil && i >= 0 && i < len(n.Elements()) {
		next = n.Elements()[i]
	}
	if next == nil {
		return n
	}
	return next.Find(rest)
}

// With returns a map at n's position that has other entries.
func (n *Node) With(entries []Entry) *Node {
	other := &Node{Kind: Map, Line: n.Line, Column: n.Column, file: n.file}
	for _, entry := range entries {
		other.append(entry)
	}
	return other
}

func (n *Node) append(entry Entry) {
	const many = 16
	n.Entries = append(n.Entries, entry)
	if n.index == nil && len(n.Entries) >= many {
		n.index = map[string]int{}
		for i, e := range n.Entries {
			n.index[e.Key.Text] = i
		}
	} else if n.index != nil {
		n.index[entry.Key.Text] = len(n.Entries) - 1
	}
}

// Size is about the length of the node as text.
func (n *Node) Size() int { return n.SizeUpTo(math.MaxInt) }

// SizeUpTo is Size, but stops counting once it has passed a limit.
func (n *Node) SizeUpTo(limit int) int {
	size := len(n.Text) + 2
	for _, item := range n.Items {
		if size > limit {
			return size
		}
		size += item.SizeUpTo(limit - size)
	}
	for _, entry := range n.Entries {
		if size > limit {
			return size
		}
		size += entry.Key.Size() + entry.Value.SizeUpTo(limit-size)
	}
	return size
}

// Describe names the node for a message: "a list", "a map", "nothing" or its text.
func (n *Node) Describe() string {
	switch n.Kind {
	case List:
		return "a list"
	case Map:
		return "a map"
	case Null:
		return "nothing"
	}
	if first, _, cut := strings.Cut(n.Text, "\n"); cut || len(first) > 60 {
		return "text"
	}
	return strconv.Quote(n.Text)
}

// Position returns where a byte of a scalar's text is in the file, or
// where the node starts if escapes or folded lines hide that.
func (n *Node) Position(offset int) (line, column int) {
	const longLine = 4096 // past which a search is not worth its time
	if n.unedited != nil {
		return n.unedited.Position(n.offsetBeforeEdits(offset))
	}
	if n.text == nil {
		n.text = &file{text: n.Text}
	}
	line, column = n.text.position(offset)
	own := n.text.line(line)
	switch {
	case n.layout == wholeFile:
		return line, column
	case n.layout == literalBlock:
		if indent, ok := strings.CutSuffix(n.file.line(n.Line+line), own); ok {
			return n.Line + line, utf8.RuneCountInString(indent) + column
		}
	case line == 1 && n.Column+column < longLine:
		quote := 1
		if n.Plain {
			quote = 0
		}
		before := own[:len(own)-len(n.text.from(1, column))]
		if rest := n.file.from(n.Line, n.Column+quote); rest != "" && strings.HasPrefix(rest, before) {
			return n.Line, n.Column + quote + column - 1
		}
	}
	return n.Line, n.Column
}
