package draft

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lineWidth is what a list or a map must fit in, to be written on one line.
const lineWidth = 100

// YAML writes a map as a person would. The YAML libraries cannot be made to:
// they turn any script with a tab, an emoji or a trailing space into one
// quoted line.
func YAML(m *Map) string {
	var w writer
	w.entries(m, "", "")
	return w.String()
}

type writer struct{ strings.Builder }

// entries writes a map's entries at an indent, the first of them after lead.
func (w *writer) entries(m *Map, lead, indent string) {
	for _, key := range m.keys {
		w.value(lead+scalar(key, true)+":", m.values[key], indent+"  ")
		lead = indent
	}
}

// value writes a line that starts with lead, and any that follow at an indent.
func (w *writer) value(lead string, n Node, indent string) {
	if text, ok := n.(Text); ok && fitsBlock(string(text)) {
		w.block(lead, string(text), indent)
		return
	} else if ok {
		w.WriteString(lead + " " + scalar(string(text), false) + "\n")
		return
	}
	_, isMap := n.(*Map)
	isSection := isMap && indent == "  " // at the top of a file, where entries get added
	if line, ok := oneLine(n); n.empty() || (ok && !isSection && utf8.RuneCountInString(lead+line) < lineWidth) {
		w.WriteString(lead + " " + line + "\n")
		return
	}
	switch n := n.(type) {
	case Null, Quoted:
		line, _ := oneLine(n)
		w.WriteString(lead + " " + line + "\n")
	case *Map:
		if strings.HasSuffix(lead, "-") {
			w.entries(n, lead+" ", indent)
		} else {
			w.WriteString(lead + "\n")
			w.entries(n, indent, indent)
		}
	case List:
		w.WriteString(lead + "\n")
		for _, item := range n {
			w.value(indent+"-", item, indent+"  ")
		}
	}
}

// oneLine writes a list or a map in brackets, if it holds no map and no script.
func oneLine(n Node) (string, bool) {
	var parts []string
	fits := true
	add := func(prefix string, part Node) {
		text, ok := oneLine(part)
		_, isMap := part.(*Map)
		parts, fits = append(parts, prefix+text), fits && ok && !isMap
	}
	switch n := n.(type) {
	case Text:
		return scalar(string(n), true), !strings.Contains(string(n), "\n")
	case Quoted:
		return strconv.QuoteToGraphic(string(n)), true
	case List:
		for _, item := range n {
			add("", item)
		}
		return "[" + strings.Join(parts, ", ") + "]", fits
	case *Map:
		for _, key := range n.keys {
			add(scalar(key, true)+": ", n.values[key])
		}
		return "{" + strings.Join(parts, ", ") + "}", fits
	default:
		return "null", true
	}
}

func (w *writer) block(lead, text, indent string) {
	header := " |"
	if first := strings.TrimLeft(text, "\n")[0]; first == ' ' || first == '\t' {
		header += "2"
	}
	text, ended := strings.CutSuffix(text, "\n")
	if !ended {
		header += "-"
	}
	w.WriteString(lead + header + "\n")
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			w.WriteString(indent + line)
		}
		w.WriteByte('\n')
	}
}

func (w *writer) comment(text, indent string) {
	for line := range strings.Lines(text) {
		line = strings.Map(func(r rune) rune {
			if needsEscape(r) {
				return ' '
			}
			return r
		}, line)
		w.WriteString(strings.TrimRight(indent+"# "+line, " \n") + "\n")
	}
}

func needsEscape(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) }

func fitsBlock(text string) bool {
	return strings.Contains(text, "\n") && strings.TrimSpace(text) != "" && !strings.HasSuffix(text, "\n\n") &&
		!strings.ContainsFunc(text, needsEscape)
}

var needsQuotes = regexp.MustCompile("^[-?:](\\s|$)|^(---|\\.\\.\\.|[\\s,\\[\\]{}#&*!|>'\"%@`])|[\\s:]$|:\\s|\\s#|^(|~|<<|null|Null|NULL)$")

func scalar(text string, inBrackets bool) string {
	switch {
	case strings.ContainsFunc(text, needsEscape) || strings.ContainsAny(text, "\n\t"):
		return strconv.QuoteToGraphic(text)
	case !needsQuotes.MatchString(text) && (!inBrackets || !strings.ContainsAny(text, ",[]{}?:")):
		return text
	case strings.ContainsAny(text, `"\`):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	default:
		return `"` + text + `"`
	}
}
