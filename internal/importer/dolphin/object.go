package dolphin

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// object is a JSON object of an export. Versions differ in their keys, write
// numbers as strings and nest JSON in strings, so its readers take any of
// those. It remembers what was read, so that the rest can be reported.
type object struct {
	node *document.Node
	read map[string]bool
	// broken is told of a string that should hold JSON and does not.
	broken func(key, problem string)
}

func (o object) wrap(n *document.Node) object { return object{n, map[string]bool{}, o.broken} }

func (o object) exists() bool { return o.node != nil && o.node.Kind == document.Map }

// get returns the first of some keys that is filled in, or nil.
func (o object) get(keys ...string) (found *document.Node) {
	for _, key := range keys {
		o.read[key] = true
		if n := o.node.Get(key); found == nil && n != nil && n.Kind != document.Null && (n.Kind != document.Scalar || n.Text != "") {
			found = n
		}
	}
	return found
}

var lineEnds = strings.NewReplacer("\r\n", "\n")

// script returns a text with its spaces, and the line ends of Unix.
func (o object) script(keys ...string) string {
	if n := o.get(keys...); n != nil {
		return lineEnds.Replace(n.Text)
	}
	return ""
}

func (o object) text(keys ...string) string { return strings.TrimSpace(o.script(keys...)) }

func (o object) is(key, value string) bool { return strings.EqualFold(o.text(key), value) }

// number returns 0 for anything but a positive whole number.
func (o object) number(keys ...string) int {
	number, _ := strconv.Atoi(o.text(keys...))
	return max(number, 0)
}

// id returns a code or an id, or nothing for the 0 and -1 that mean none.
func (o object) id(keys ...string) string {
	if text := o.text(keys...); text != "0" && text != "-1" {
		return text
	}
	return ""
}

var holdsJSON = regexp.MustCompile(`^\s*[{\[]`)

// nested is get, but reads the JSON in a string.
func (o object) nested(keys ...string) *document.Node {
	n := o.get(keys...)
	if n == nil || n.Kind != document.Scalar || !holdsJSON.MatchString(n.Text) {
		return n
	}
	parsed, problems := document.Parse("nested.json", []byte(n.Text), maxExport)
	if parsed == nil {
		o.broken(keys[0], problems[0].Message)
	}
	return parsed
}

func (o object) object(keys ...string) object { return o.wrap(o.nested(keys...)) }

func (o object) objects(keys ...string) (all []object) {
	for _, n := range o.nested(keys...).Elements() {
		if n.Kind == document.Map {
			all = append(all, o.wrap(n))
		}
	}
	return all
}

// texts returns the scalars of a list, or a lone one, without those that are blank.
func (o object) texts(keys ...string) (all []string) {
	n := o.get(keys...)
	if n != nil && strings.HasPrefix(n.Text, "[") {
		n = o.nested(keys...)
	}
	for _, item := range n.Elements() {
		if text := strings.TrimSpace(lineEnds.Replace(item.Text)); text != "" && item.Kind == document.Scalar {
			all = append(all, text)
		}
	}
	return all
}

// skip marks keys that need no translation.
func (o object) skip(keys ...string) { o.get(keys...) }

// unread returns the keys that hold something and were not read.
func (o object) unread() (keys []string) {
	for i := 0; o.exists() && i < len(o.node.Entries); i++ {
		if entry := o.node.Entries[i]; !o.read[entry.Key.Text] && !isBlank(entry.Value) {
			keys = append(keys, entry.Key.Text)
		}
	}
	return keys
}

var blanks = []string{"", "0", "-1", "false", "null", "{}", "[]"}

func isBlank(n *document.Node) bool {
	blank := true
	eachText(n, func(text string) { blank = blank && slices.Contains(blanks, text) })
	return blank
}

func eachText(n *document.Node, visit func(string)) {
	if n == nil {
		return
	}
	visit(n.Text)
	for _, item := range n.Items {
		eachText(item, visit)
	}
	for _, entry := range n.Entries {
		eachText(entry.Value, visit)
	}
}
