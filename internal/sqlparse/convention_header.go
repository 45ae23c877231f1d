package sqlparse

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

const (
	sourcesField = "source tables"
	targetsField = "target tables"
	historyField = "change history"
)

// headerFields gives each field's labels. The first two are those that messages suggest.
var headerFields = [][]string{
	{"name", "脚本名称", "script name", "script", "file name", "脚本名", "名称"},
	{"date", "创建日期", "created", "created on", "create date", "creation date", "date created", "创建时间", "日期"},
	{"author", "作者", "authors", "created by", "创建人"},
	{"purpose", "数据处理目标", "description", "功能描述", "功能说明", "功能", "目的"},
	{sourcesField, "来源表", "source table", "sources", "source", "源表"},
	{targetsField, "目标表", "target table", "targets", "target"},
	{"environment", "运行环境", "runtime environment"},
	{historyField, "修改历史", "history", "changes", "change log", "changelog", "revision history", "修改记录"},
}

// labelled matches a line of a comment such as " * @Source tables: ".
var labelled = regexp.MustCompile(`^[^\pL\pN]*(\pL[\pL _\x{3000}-]{0,30}?)[ \t\x{3000}*]*(?:[:：]|[\]】][:：]?)`)

// header is the lines of each field in the comments that open a script.
type header map[string][]headerLine

type headerLine struct {
	offset int
	text   string
}

// fieldOf returns the field that a line's label names, if it knows that label,
// and the size of the label, if there is one.
func fieldOf(line string) (field string, size int) {
	match := labelled.FindStringSubmatch(line)
	if match == nil {
		return "", 0
	}
	label := squeezed(match[1])
	for _, labels := range headerFields {
		if slices.ContainsFunc(labels, func(known string) bool { return squeezed(known) == label }) {
			return labels[0], len(match[0])
		}
	}
	return "", len(match[0])
}

// squeezed keeps a label's letters, since labels are often padded to line up.
func squeezed(label string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, label)
}

// readHeader reads the fields. One goes on until the next label or empty line.
func readHeader(script string, d Dialect) header {
	lexer, end := lex.New(script, d, lex.Lenient), 0
	for t := lexer.Next(); t.Kind == lex.Comment; t = lexer.Next() {
		end = t.End
	}
	h, field, offset := header{}, "", 0
	for line := range strings.Lines(script[:end]) {
		known, size := fieldOf(line)
		if known != "" || size > 0 && field != historyField || !hasWords(line) {
			field = known
		}
		if field != "" {
			h[field] = append(h[field], headerLine{offset + size, line[size:]})
		}
		offset += len(line)
		if strings.Contains(line, "*/") {
			field = ""
		}
	}
	return h
}

func hasWords(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

func (k *checker) checkHeader() {
	var missing []string
	for _, labels := range headerFields {
		lines := k.header[labels[0]]
		// A new script has no history, and some have no sources or no targets.
		mayBeEmpty := labels[0] == sourcesField || labels[0] == targetsField || labels[0] == historyField
		if lines == nil {
			missing = append(missing, labels[0]+" ("+labels[1]+")")
		} else if !mayBeEmpty && !slices.ContainsFunc(lines, func(l headerLine) bool { return hasWords(l.text) }) {
			k.report(RuleHeaderComment, lines[0].offset, "the header's %s is empty", labels[0])
		}
	}
	if len(k.header) == 0 {
		k.report(RuleHeaderComment, 0, `start the script with a comment of "label: value" lines for %s`, strings.Join(missing, ", "))
	} else if missing != nil {
		k.report(RuleHeaderComment, 0, "the header lacks %s", strings.Join(missing, ", "))
	}
}

// end returns the offset after the last label. What follows may describe the first step.
func (h header) end() (offset int) {
	for _, lines := range h {
		offset = max(offset, lines[0].offset)
	}
	return offset
}
