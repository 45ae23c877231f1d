package sqlparse

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var (
	// remarks are what people write beside a table's name.
	remarks   = regexp.MustCompile(`\([^)]*\)|（[^）]*）|\s(--|#|//).*|\*/`)
	listEntry = regexp.MustCompile(`[^,，、;；]+`)
	tableWord = regexp.MustCompile("(?:[\\pL_`\"]|" + referencePattern + ")(?:[\\pL\\pN_.`\"]|" + referencePattern + ")*")
	reference = regexp.MustCompile(referencePattern)
	noTables  = lex.NewSet("none n na null and 无")
)

const referencePattern = `\$\{[^}]*\}|\$\[[^\]]*\]`

func (k *checker) checkHeaderTables() {
	if k.wants(RuleHeaderTables) {
		// A table that the script fills and then reads need only be listed as a target.
		k.compareTables(sourcesField, "read", k.inputs, k.outputs)
		k.compareTables(targetsField, "write", k.outputs, nil)
	}
}

func (k *checker) compareTables(field, verb string, used, excused map[string]bool) {
	lines := k.header[field]
	if lines == nil {
		return
	}
	listed, actual := tableSet{}, tableSet{}
	for name := range used {
		actual.add(name)
	}
	for name := range k.everTemporary {
		actual.add(name)
	}
	for _, mention := range tableMentions(lines) {
		listed.add(mention.name)
		if mention.certain && k.result.Complete() && !actual.has(mention.name) {
			k.report(
				RuleHeaderTables,
				mention.offset,
				"the header lists %s among its %s, but the script does not %s it",
				mention.name,
				field,
				verb,
			)
		}
	}
	for _, name := range derive.Keys(used) {
		if !excused[name] && !listed.has(name) {
			k.report(RuleHeaderTables, lines[0].offset, "the script %ss %s, which is not among the header's %s", verb, name, field)
		}
	}
}

// tableMention is a word in a list of tables. Unless certain, it may be part of a remark.
type tableMention struct {
	offset  int
	name    string
	certain bool
}

var unquoter = strings.NewReplacer("`", "", `"`, "")

func tableMentions(lines []headerLine) (mentions []tableMention) {
	for n, line := range lines {
		text := remarks.ReplaceAllStringFunc(line.text, func(remark string) string {
			if n > 0 && strings.TrimSpace(line.text) == strings.TrimSpace(remark) {
				return remark // the marker of an indented comment
			}
			return strings.Repeat(" ", len(remark))
		})
		for _, entry := range listEntry.FindAllStringIndex(text, -1) {
			words := tableWord.FindAllStringIndex(text[entry[0]:entry[1]], -1)
			for i, word := range words {
				name := strings.ToLower(strings.Trim(unquoter.Replace(text[entry[0]+word[0]:entry[0]+word[1]]), "."))
				prose := noTables[name] || strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
				certain := !prose && name != "" && (strings.Contains(name, ".") || i == 0 && (len(words) == 1 || strings.Contains(name, "_")))
				mentions = append(mentions, tableMention{line.offset + entry[0] + word[0], name, certain})
			}
		}
	}
	return mentions
}

// tableSet finds a name that is qualified more or less fully than its entry,
// and takes a reference in either for any text.
type tableSet struct {
	byLastPart map[string][]string
	plain      []string
	templates  []string
}

func (s *tableSet) add(name string) {
	if reference.MatchString(name) {
		s.templates = append(s.templates, name)
		return
	}
	if s.byLastPart == nil {
		s.byLastPart = map[string][]string{}
	}
	last := name[strings.LastIndexByte(name, '.')+1:]
	s.byLastPart[last], s.plain = append(s.byLastPart[last], name), append(s.plain, name)
}

func (s *tableSet) has(name string) bool {
	candidates := s.plain
	if !reference.MatchString(name) {
		candidates = s.byLastPart[name[strings.LastIndexByte(name, '.')+1:]]
	}
	same := func(other string) bool { return sameTable(name, other) }
	return slices.ContainsFunc(candidates, same) || slices.ContainsFunc(s.templates, same)
}

func sameTable(a, b string) bool {
	as, bs := strings.Split(reference.ReplaceAllString(a, "*"), "."), strings.Split(reference.ReplaceAllString(b, "*"), ".")
	for i := 1; i <= min(len(as), len(bs)); i++ {
		if x, y := as[len(as)-i], bs[len(bs)-i]; !fits(x, y) && !fits(y, x) {
			return false
		}
	}
	return true
}

func fits(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // a malformed pattern matches nothing
	return matched || pattern == name
}
