package pipeline

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// An argument is never pasted into code. A reference that is a whole value becomes the argument as
// it was written. Any other is renamed, from ${table} to ${task.with1.table}, and the task gets a
// parameter of that name, which is then quoted like any other. The name is reserved and says how
// deep the use is, so no launch, pipeline or other template can take it.

var argumentPrefix = regexp.MustCompile(`task\.(with|item)[0-9]\.`)

func isArgument(name string) bool {
	return strings.HasPrefix(name, "task.with") || strings.HasPrefix(name, "task.item")
}

// shortName returns text with the arguments in it named as their author wrote them.
func shortName(text string) string {
	return argumentPrefix.ReplaceAllStringFunc(text, func(prefix string) string {
		if strings.Contains(prefix, itemScope) {
			return itemScope + ":"
		}
		return ""
	})
}

// binding is what names mean inside one use of a template, or one item of a repeated use.
// The nil binding is the pipeline itself.
type binding struct {
	outer *binding
	// prefix is what its arguments are renamed with.
	prefix string
	// values holds the arguments by their short names, and nodes where they were written.
	values Values
	nodes  map[string]*document.Node
	// sizes are about their lengths, with the arguments that they read written out.
	sizes map[string]int
	// placed holds the arguments that have become whole values, and are checked as those.
	placed map[string]bool

	// The rest is unset for an item.
	template *template
	use      string         // its full name
	at       *document.Node // where it is written
	siblings Values         // only the keys count
}

func newBinding(outer *binding, kind string, depth int) *binding {
	return &binding{
		outer: outer, prefix: "task." + kind + strconv.Itoa(depth) + ".",
		values: Values{}, nodes: map[string]*document.Node{}, sizes: map[string]int{}, placed: map[string]bool{},
	}
}

func (b *binding) set(name string, n *document.Node) {
	b.values[name] = valueOf(n)
	b.nodes[name] = n
	b.sizes[name] = n.Size() + b.sizeRead(n)
}

// eachRead calls visit for every reference in a text to an argument by its long name.
func (b *binding) eachRead(text string, visit func(owner *binding, name string)) {
	eachReference(text, func(ref *reference) {
		for owner := b; owner != nil; owner = owner.outer {
			path, ours := strings.CutPrefix(ref.name, owner.prefix)
			if name, _, ok := owner.values.split(path); ours && ok {
				visit(owner, name)
			}
		}
	})
}

// sizeRead is how much n would grow if the arguments that it reads were written out.
func (b *binding) sizeRead(n *document.Node) (size int) {
	if b == nil {
		return 0
	}
	n.Scalars(func(scalar *document.Node) {
		b.eachRead(scalar.Text, func(owner *binding, name string) { size += owner.sizes[name] })
	})
	return size
}

// lacking returns b without the arguments that a task's own parameters hide.
func (b *binding) lacking(params *document.Node) *binding {
	if b == nil || len(entriesOf(params)) == 0 {
		return b
	}
	other := *b
	other.values = maps.Clone(b.values)
	for _, entry := range params.Entries {
		delete(other.values, entry.Key.Text)
	}
	return &other
}

// argument returns the argument that a reference reads, and the path into it.
func (b *binding) argument(ref *reference) (name, path string, ok bool) {
	switch {
	case b.template == nil && ref.name == itemScope:
		return b.values.split(ref.key)
	case b.template != nil && ref.key == "":
		return b.values.split(ref.name)
	}
	return "", "", false
}

// fullName returns the name that a task has in the pipeline, given the one that it has here.
func (b *binding) fullName(name string) string {
	for ; b != nil; b = b.outer {
		if _, _, ok := b.siblings.split(name); ok {
			return b.use + "." + name
		}
	}
	return name
}

// bind returns n with the arguments in it put in place or renamed, and its siblings' outputs under their full names.
func (b *binding) bind(n *document.Node) *document.Node {
	if b == nil {
		return n
	}
	if n.Kind != document.Scalar {
		return n.Changed(func(_ string, value *document.Node) *document.Node { return b.bind(value) })
	}
	if whole := b.wholeValue(n.Text); whole != nil {
		return whole
	}
	return n.Edited(renames(n.Text, 0, b.rename))
}

// wholeValue returns the argument, or the part of one, that is all of a text.
func (b *binding) wholeValue(text string) *document.Node {
	ref := lone(scan(strings.TrimRight(text, "\n")))
	if ref == nil || len(ref.filters) > 0 {
		return nil
	}
	name, path, ok := b.argument(ref)
	if _, found := b.values[name].at(path); !ok || !found {
		return nil
	}
	whole := b.nodes[name]
	if path != "" {
		part := whole.Find(path)
		if value, _ := b.values[name].at(path); valueOf(part).String() != value.String() {
			return nil // the path leads into JSON text, or through a key with dots
		}
		whole = part
	}
	b.placed[name] = true
	return whole
}

// rename returns what a reference starts with once it is bound, or "" to leave it.
func (b *binding) rename(ref *reference) string {
	if name, path, ok := b.argument(ref); ok {
		return strings.TrimSuffix(b.prefix+name+"."+path, ".")
	}
	if _, _, ok := b.siblings.split(ref.name); ok && ref.isOutput() && !shellOperator.MatchString(ref.key) {
		return b.use + "." + ref.name + ":" + ref.key
	}
	return ""
}

// renames gives the edits that put a new name and key in references, those in filters included.
func renames(text string, offset int, rename func(*reference) string) (edits []document.Edit) {
	for _, segment := range scan(text) {
		ref := segment.ref
		if ref == nil || ref.name == "" {
			continue
		}
		start, headEnd := offset+ref.offset, strings.IndexAny(ref.source, "|}")
		if head := rename(ref); head != "" {
			edits = append(edits, document.Edit{Start: start + len("${"), End: start + headEnd, Text: head})
		}
		edits = append(edits, renames(ref.source[headEnd:], start+headEnd, rename)...)
	}
	return edits
}

// eachReference visits the references in a text, those in filters included.
func eachReference(text string, visit func(*reference)) {
	renames(text, 0, func(ref *reference) string {
		visit(ref)
		return ""
	})
}

// Bind returns the text of a file that the task reads, with its references named as in the task itself.
func (t *Task) Bind(text string) string { return t.bindNode(document.Whole("", text)).Text }

func (t *Task) bindNode(n *document.Node) *document.Node {
	if t.Template == "" {
		return n
	}
	return n.Edited(renames(n.Text, 0, func(ref *reference) string {
		if name, _, ok := t.Params.split(t.Arguments + ref.name); ok && ref.key == "" && isArgument(name) {
			if _, hidden := t.Params[shortName(name)]; !hidden {
				return t.Arguments + ref.name
			}
		}
		if ref.isOutput() && slices.Contains(t.Siblings, ref.name) {
			return t.Uses[len(t.Uses)-1] + "." + ref.name + ":" + ref.key
		}
		return ""
	}))
}

// params returns the arguments that some nodes read, at any remove, under their long names.
func (b *binding) params(nodes ...*document.Node) Values {
	params := Values{}
	var follow func(text string)
	follow = func(text string) {
		b.eachRead(text, func(owner *binding, name string) {
			if _, seen := params[owner.prefix+name]; !seen {
				params[owner.prefix+name] = owner.values[name]
				owner.values[name].scalars(follow)
			}
		})
	}
	for _, n := range nodes {
		n.Scalars(func(scalar *document.Node) { follow(scalar.Text) })
	}
	return params
}

// types returns the types of those of some parameters that are arguments.
func (b *binding) types(params Values) (types ParamTypes) {
	for ; b != nil; b = b.outer {
		if b.template == nil {
			continue
		}
		for name, t := range b.template.ParamTypes {
			if _, ok := params[b.prefix+name]; ok {
				types = derive.Overlay(types, ParamTypes{b.prefix + name: t})
			}
		}
	}
	return types
}

// plainWord is text that means the same pasted as quoted, in a path, a name or a URL.
var plainWord = regexp.MustCompile(`^\w[\w.-]*$`)

// paste writes out the arguments in a scalar whose values need no run; with onlyWords, just those that are plain words.
func (b *binding) paste(n *document.Node, onlyWords bool) *document.Node {
	if b == nil || n == nil || !strings.Contains(n.Text, "${task.") {
		return n
	}
	params := b.params(n)
	types := b.types(params)
	var edits []document.Edit
	for _, segment := range scan(n.Text) {
		ref := segment.ref
		if ref == nil || !isArgument(ref.name) {
			continue
		}
		value, _, known := knownValue(TextValue(ref.source), params)
		if len(ref.filters) == 0 {
			value, _ = types.convert(ref.name, value) // its use reports a wrong one
		}
		if known && (!onlyWords || len(ref.filters) == 0 && plainWord.MatchString(value.text)) {
			edits = append(edits, document.Edit{Start: ref.offset, End: ref.offset + len(ref.source), Text: value.String()})
		}
	}
	return n.Edited(edits)
}

// pasteInto is paste for each field of n that is not code, so that it can be checked at once.
// In a list of single values, an argument that is a list gives its elements.
func (b *binding) pasteInto(n *document.Node, t reflect.Type) *document.Node {
	return rewrite(n, t, func(n *document.Node, t reflect.Type, f *field) *document.Node {
		switch {
		case t.Kind() == reflect.Slice && n.Kind == document.List && t.Elem() != valueType && t.Elem().Kind() != reflect.Slice:
			return flattened(n)
		case n.Kind != document.Scalar, f != nil && f.isCondition, t.Kind() == reflect.Slice, t != valueType && hasShorthand(t):
			return n
		case t == valueType, t == shellType, t == pythonType, t == sqlType:
			return n
		}
		return b.paste(n, t == textType)
	})
}

func flattened(list *document.Node) *document.Node {
	if !slices.ContainsFunc(list.Items, func(item *document.Node) bool { return item.Kind == document.List }) {
		return list
	}
	var items []*document.Node
	for _, item := range list.Items {
		if item.Kind == document.List {
			items = append(items, item.Items...)
		} else {
			items = append(items, item)
		}
	}
	return list.WithItems(items)
}
