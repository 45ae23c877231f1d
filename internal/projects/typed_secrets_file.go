package projects

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// secretNode is where project.yaml gives a setting that may hold a secret.
type secretNode struct {
	secretSetting
	*document.Node
}

// SealProjectFile gives project.yaml without the secrets that were typed into any
// of its profiles, which it adds to found. The rest stays as it was written.
func SealProjectFile(data []byte, found map[string]string) ([]byte, error) {
	text, problem := document.Text(data)
	if problem != nil {
		return nil, api.Invalid("project.yaml: %s", problem.Message)
	}
	reservePlaceholders(found, text)
	isJSON, lines := json.Valid([]byte(text)), lineStarts(text)
	var sealed strings.Builder
	var replaced []string
	done := 0 // how much of text is in sealed
	for _, node := range secretNodes(data) {
		replacement := node.seal(node.Text, found)
		start, end, ok := scalarSpan(text, lines, node.Node)
		if replacement == node.Text || !ok || start < done { // an alias shares its anchor's text
			continue
		}
		sealed.WriteString(text[done:start] + respell(text[start:end], node.Text, replacement, isJSON))
		done = end
		if strings.Contains(node.Text, "://") {
			replaced = append(replaced, node.Text, replacement)
		}
	}
	if done > 0 {
		// A line that was copied and commented out holds the same secret.
		result := commentLine.ReplaceAllStringFunc(sealed.String()+text[done:], strings.NewReplacer(replaced...).Replace)
		data = []byte(result)
	}
	return data, checkSealed(data)
}

var commentLine = regexp.MustCompile(`(?m)^[ \t]*#.*$`)

// checkSealed reads the file again, so that no way of writing YAML can leave a secret in it.
func checkSealed(data []byte) error {
	const advice = "is written so that it cannot be moved out of the file; use ${secret:NAME} in its place"
	if root, _ := document.Parse("project.yaml", data, pipeline.MaxFileBytes); root == nil {
		return api.Invalid("a secret in project.yaml %s", advice)
	}
	for _, node := range secretNodes(data) {
		if node.seal(node.Text, map[string]string{}) != node.Text {
			return api.Invalid("project.yaml:%d: the secret in %q %s", node.Line, node.name, advice)
		}
	}
	return nil
}

// secretNodes lists the settings that may hold a secret in a valid project.yaml and all its profiles, in the file's order.
func secretNodes(data []byte) (nodes []secretNode) {
	root, _ := document.Parse("project.yaml", data, pipeline.MaxFileBytes)
	entries := func(n *document.Node, key string) []document.Entry {
		return cmp.Or(n.Get(key), &document.Node{}).Entries
	}
	add := func(setting secretSetting, n *document.Node) {
		if n != nil && n.Kind == document.Scalar {
			nodes = append(nodes, secretNode{setting, n})
		}
	}
	for _, section := range append([]document.Entry{{Value: root}}, entries(root, "profiles")...) {
		for _, entry := range entries(section.Value, "connections") {
			add(connectionSetting(entry.Key.Text), cmp.Or(entry.Value.Get("url"), entry.Value))
		}
		for _, entry := range entries(section.Value, "repositories") {
			add(repositorySetting(entry.Key.Text), cmp.Or(entry.Value.Get("url"), entry.Value))
		}
		for _, group := range entries(section.Value, "alert_groups") {
			for _, channel := range group.Value.Elements() {
				for _, key := range derive.Keys(channelSecrets(&pipeline.Channel{})) {
					add(channelSetting(group.Key.Text, key), channel.Get(key))
				}
			}
		}
	}
	// An anchor that no setting takes, or whose value another replaces, is stored with the file all the same.
	for _, entry := range cmp.Or(root, &document.Node{}).Entries {
		if !strings.HasPrefix(entry.Key.Text, pipeline.ExtensionPrefix) {
			continue
		}
		entry.Value.Scalars(func(n *document.Node) {
			if addressStart.MatchString(n.Text) && !slices.ContainsFunc(nodes, func(known secretNode) bool { return known.Node == n }) {
				add(connectionSetting(entry.Key.Text), n)
			}
		})
	}
	slices.SortStableFunc(nodes, func(a, b secretNode) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return nodes
}

var addressStart = regexp.MustCompile(`^[\w+.-]+://\S+$`)

var lineBreak = regexp.MustCompile("\r\n|\r|\n")

func lineStarts(text string) []int {
	starts := []int{0}
	for _, at := range lineBreak.FindAllStringIndex(text, -1) {
		starts = append(starts, at[1])
	}
	return starts
}

var (
	anchor       = regexp.MustCompile(`^&[^\s\[\]{},]+(\s|#.*)+`)
	quotedScalar = regexp.MustCompile(`(?s)^("([^"\\]|\\.)*"|'([^']|'')*')`)
	blockHeader  = regexp.MustCompile(`^[|>][^\r\n]*`)
)

// scalarSpan finds the bytes that spell a scalar, of which the parser gives only the line and column.
func scalarSpan(text string, lines []int, n *document.Node) (start, end int, ok bool) {
	if n.Line < 1 || n.Line > len(lines) {
		return 0, 0, false
	}
	start, column := lines[n.Line-1], 1
	for offset := range text[start:] {
		if column == n.Column {
			start += offset
			break
		}
		column++
	}
	start += len(anchor.FindString(text[start:]))
	if quoted := quotedScalar.FindString(text[start:]); quoted != "" {
		return start, start + len(quoted), true
	}
	// Plain and block scalars have no escapes, so they differ from their text only in white space.
	rest := text[start+len(blockHeader.FindString(text[start:])):]
	for _, word := range strings.Fields(n.Text) {
		rest, ok = strings.CutPrefix(strings.TrimLeftFunc(rest, unicode.IsSpace), word)
		if !ok {
			return 0, 0, false
		}
	}
	return start, len(text) - len(rest), true
}

// respell writes a scalar's new text, in the style of its old spelling where that is simple.
func respell(spelling, old, text string, isJSON bool) string {
	singleQuoted := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	switch {
	case spelling == old && !isJSON:
		return text
	case spelling == singleQuoted(old):
		return singleQuoted(text)
	}
	return strconv.Quote(text)
}
