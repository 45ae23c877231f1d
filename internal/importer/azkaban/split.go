package azkaban

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
)

// splitter cuts a command as Azkaban does: at spaces, but not within quotes, which it drops.
type splitter struct {
	*jobWriter
	words []draft.Template
	word  draft.Template
	quote rune
	// open holds the properties that are being written out.
	open []*property
}

// words returns the arguments in a setting.
func (j *jobWriter) words(key string) []draft.Template {
	s := &splitter{jobWriter: j}
	s.split(j.setting(key))
	s.endWord()
	return s.words
}

func (s *splitter) split(t draft.Template) {
	for _, piece := range t {
		if piece.Ref {
			s.addReference(piece)
			continue
		}
		start := 0
		for i, c := range piece.Text {
			isQuote := (c == '"' || c == '\'') && (s.quote == 0 || s.quote == c)
			if !isQuote && (c != ' ' || s.quote != 0) {
				continue
			}
			s.word, start = append(s.word, draft.Piece{Text: piece.Text[start:i]}), i+1
			if isQuote {
				s.quote ^= c // opens it, or closes it
			} else {
				s.endWord()
			}
		}
		s.word = append(s.word, draft.Piece{Text: piece.Text[start:]})
	}
}

// addReference writes out a property that is not one word, since here a value never splits.
func (s *splitter) addReference(piece draft.Piece) {
	const mostWords = 10_000
	p := s.referred[piece.Text]
	if p == nil || s.quote != 0 || slices.Contains(s.open, p) || len(s.words)+len(s.word) > mostWords || !s.splits(p, map[*property]bool{}) {
		s.word = append(s.word, piece)
		return
	}
	s.Notef(
		draft.Approximated,
		s.at,
		"${%s} is not one word, so its value is written out in the command, where a launch cannot change it",
		p.key,
	)
	s.open = append(s.open, p)
	s.split(s.template(p))
	s.open = s.open[:len(s.open)-1]
}

func (s *splitter) splits(p *property, seen map[*property]bool) bool {
	if p == nil || seen[p] {
		return false
	}
	seen[p] = true
	return (p.value == "" && len(seen) == 1) || slices.ContainsFunc(s.template(p), func(piece draft.Piece) bool {
		return (!piece.Ref && strings.ContainsAny(piece.Text, ` "'`)) || (piece.Ref && s.splits(s.referred[piece.Text], seen))
	})
}

func (s *splitter) endWord() {
	if text, _ := s.word.Static(); text != "" {
		s.words = append(s.words, s.word)
	}
	s.word = nil
}
