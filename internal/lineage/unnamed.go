package lineage

import (
	"regexp"
	"slices"
)

// placeholder finds what a shell, a client or a template has yet to fill in:
// ${name}, $[yyyyMMdd], {{ name }}, {name}, $name and :name. A $ after a letter is part of a name, as in v$session.
var placeholder = regexp.MustCompile(`\$\{[^}]{0,60}\}?|\$\[[^\]]{0,60}\]|\{+ *[\w.:]+ *\}+|(?:^|[._/=])(\$[a-zA-Z_]\w*)|(?:^|\.)(:\w+)`)

// unfilled gives the first placeholder in a text, if it has one.
func unfilled(text string) string {
	for _, match := range slices.Backward(placeholder.FindStringSubmatch(text)) {
		if match != "" {
			return match
		}
	}
	return ""
}

// maxName keeps a dataset's or a job's name within what a database can index.
const maxName = 1000

func overlong(d Dataset) bool { return len(d.Namespace)+len(d.Name) > maxName }

// dropUnnamed takes out the datasets whose names cannot be recorded, and leaves
// a gap for them. What is known of an edge's other end stays.
func (r *recorder) dropUnnamed() {
	verdicts := map[Dataset]bool{}
	unnamed := func(d Dataset) bool {
		verdict, judged := verdicts[d]
		if !judged {
			verdict = r.refuses(d)
			verdicts[d] = verdict
		}
		return verdict
	}
	r.Uses = slices.DeleteFunc(r.Uses, func(u Use) bool { return unnamed(u.Dataset) })
	r.Ranges.Inputs = slices.DeleteFunc(r.Ranges.Inputs, func(i Input) bool { return unnamed(i.Dataset) })
	r.Ranges.Outputs = slices.DeleteFunc(r.Ranges.Outputs, func(o Output) bool { return unnamed(o.Dataset) })
	r.Removed = slices.DeleteFunc(r.Removed, func(n Node) bool { return unnamed(n.Dataset) })
	r.Checks = slices.DeleteFunc(slices.Clone(r.Checks), func(c Check) bool { return unnamed(c.Dataset) })
	snapshots := r.Snapshots
	r.Snapshots, r.snapshots = nil, map[Dataset]int{}
	for _, s := range snapshots {
		if !unnamed(s.Dataset) {
			r.see(s)
		}
	}
	var halves []Edge
	r.Edges = slices.DeleteFunc(r.Edges, func(e Edge) bool {
		cut := unnamed(e.From.Dataset) != unnamed(e.To.Dataset)
		if cut && e.Role != RoleTable {
			halves = append(halves, e)
		}
		return cut || unnamed(e.From.Dataset)
	})
	for _, e := range halves {
		switch read := e.Reads() && !unnamed(e.From.Dataset); {
		case read && e.Role == RoleUnknown:
			r.link(e.From, Node{}, RoleUnknown, "")
		case read:
			r.link(e.From, Node{}, RoleRead, "")
		case e.To.Column != "" && e.Role != RoleUnknown && !unnamed(e.To.Dataset):
			r.link(Node{}, e.To, RoleValue, e.Expression)
		}
	}
}

// refuses reports whether a dataset's name cannot be recorded, and notes why.
func (r *recorder) refuses(d Dataset) bool {
	if overlong(d) {
		r.gaps.add("a dataset's name exceeds the limit of 1,000 bytes")
		return true
	}
	for _, part := range []string{d.Name, d.Namespace} {
		if missing := unfilled(part); missing != "" && !r.stated.has[d] {
			if !r.declared && len(r.gaps.items) < maxGaps {
				r.gaps.add("a dataset's name depends on " + missing + ", whose value is not known")
			}
			return true
		}
	}
	return false
}
