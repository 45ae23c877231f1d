package document

import "strings"

// Edit replaces the bytes of a scalar from Start up to End.
type Edit struct {
	Start, End int
	Text       string
}

// Edited returns a scalar with some edits, which are in order and do not overlap.
// Its positions are still those of the text in the file.
func (n *Node) Edited(edits []Edit) *Node {
	if len(edits) == 0 {
		return n
	}
	var text strings.Builder
	done := 0
	for _, edit := range edits {
		text.WriteString(n.Text[done:edit.Start])
		text.WriteString(edit.Text)
		done = edit.End
	}
	text.WriteString(n.Text[done:])
	edited := n.WithText(text.String())
	edited.unedited = n
	edited.edits = edits
	return edited
}

// offsetBeforeEdits returns where a byte was before the edits. One that an edit wrote is at that edit's start.
func (n *Node) offsetBeforeEdits(offset int) int {
	for _, edit := range n.edits {
		if offset < edit.Start {
			break
		}
		if offset < edit.Start+len(edit.Text) {
			return edit.Start
		}
		offset += edit.End - edit.Start - len(edit.Text)
	}
	return offset
}

// WithText returns a scalar at n's position.
func (n *Node) WithText(text string) *Node {
	return &Node{Kind: Scalar, Text: text, Line: n.Line, Column: n.Column, file: n.file}
}

// WithItems returns a list at n's position.
func (n *Node) WithItems(items []*Node) *Node {
	return &Node{Kind: List, Items: items, Line: n.Line, Column: n.Column, file: n.file}
}

// WithEntry returns a copy of a map in which a key has this value.
func (n *Node) WithEntry(key string, value *Node) *Node {
	entry, ok := n.Entry(key)
	if !ok {
		entry.Key = value.WithText(key)
	}
	entry.Value = value
	other := n.With(n.Entries)
	other.set(entry)
	return other
}

// Changed returns a list or a map in which each value is what change makes of it. The key is
// empty in a list. If nothing changes, that is n itself, so trees share what they can.
func (n *Node) Changed(change func(key string, value *Node) *Node) *Node {
	same := true
	items := make([]*Node, len(n.Items))
	for i, item := range n.Items {
		items[i] = change("", item)
		same = same && items[i] == item
	}
	entries := make([]Entry, len(n.Entries))
	for i, entry := range n.Entries {
		entries[i] = Entry{entry.Key, change(entry.Key.Text, entry.Value)}
		same = same && entries[i] == entry
	}
	switch {
	case same:
		return n
	case n.Kind == List:
		return n.WithItems(items)
	}
	return n.With(entries)
}

// Scalars calls visit with every scalar in n but the keys.
func (n *Node) Scalars(visit func(*Node)) {
	if n.Kind == Scalar {
		visit(n)
	}
	for _, item := range n.Items {
		item.Scalars(visit)
	}
	for _, entry := range n.Entries {
		entry.Value.Scalars(visit)
	}
}
