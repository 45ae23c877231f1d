package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

type heredoc struct {
	redirect   *syntax.Redirect
	delimiter  string
	quoted     bool // so that its body expands no variable
	backquoted bool
}

var (
	dropQuotes = strings.NewReplacer(`'`, "", `"`, "", `\`, "")
	escapeBody = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`")
)

func (s *Script) newHeredoc(r *syntax.Redirect, stack []syntax.Node) *heredoc {
	word := s.masked[r.Word.Pos().Offset():r.Word.End().Offset()]
	h := &heredoc{redirect: r, delimiter: dropQuotes.Replace(word)}
	h.quoted = h.delimiter != word
	h.backquoted = slices.ContainsFunc(stack, func(node syntax.Node) bool {
		substitution, ok := node.(*syntax.CmdSubst)
		return ok && substitution.Backquotes
	})
	return h
}

func (s *Script) heredocOf(r *syntax.Redirect) *heredoc {
	for _, h := range slices.Backward(s.heredocs) {
		if h.redirect == r {
			return h
		}
	}
	return nil
}

// edit replaces a range of the masked script.
type edit struct {
	start, end int
	text       string
}

// unquote returns the edits that turn a quoted here-document into one that
// has the same text but can read a variable.
func (s *Script) unquote(h *heredoc) []edit {
	r := h.redirect
	delimiter := "END" + strings.ToUpper(s.prefix) + r.OpPos.String()
	start := strings.LastIndexByte(s.masked[:r.Hdoc.Pos().Offset()], '\n') + 1
	end, closing := start, 0
	for line := range strings.Lines(s.masked[start:]) {
		text := strings.TrimSuffix(line, "\n")
		if text == h.delimiter || (r.Op == syntax.DashHdoc && strings.TrimLeft(text, "\t") == h.delimiter) {
			closing = len(text)
			break
		}
		end += len(line)
	}
	return []edit{
		{int(r.Word.Pos().Offset()), int(r.Word.End().Offset()), delimiter},
		{start, end + closing, escapeBody.Replace(s.masked[start:end]) + delimiter},
	}
}

func applyEdits(text string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(text[done:e.start] + e.text)
		done = e.end
	}
	return out.String() + text[done:]
}
