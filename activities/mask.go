package activities

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

const mask = "***"

// masker hides secrets in whatever leaves the worker. A run's attempts share
// one, since a task can come by another's secret through their common folder.
type masker struct {
	mu    sync.RWMutex
	known map[string]bool
	forms [][]byte
}

// add hides a secret, also as programs commonly re-encode it, and line by line.
func (m *masker) add(secret string) {
	quoted, _ := json.Marshal(secret) // a string always encodes
	forms := []string{secret, strings.TrimSpace(secret), url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1 : len(quoted)-1])}
	// Short fragments would hide ordinary text.
	const distinctive = 6
	if len(secret) >= distinctive {
		whole := []byte(secret)
		forms = append(forms, base64.StdEncoding.EncodeToString(whole), base64.StdEncoding.EncodeToString(whole[:len(whole)/3*3]))
	}
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= distinctive {
			forms = append(forms, line)
		}
	}
	forms = append(forms, tokensOf(secret)...)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil {
		m.known = map[string]bool{}
	}
	for _, form := range forms {
		if strings.TrimSpace(form) != "" && !m.known[form] {
			m.known[form] = true
			m.forms = append(m.forms, []byte(form))
		}
	}
}

// tokensOf picks the parts of a secret web address that a server or a program may repeat on their own.
func tokensOf(secret string) []string {
	address, err := url.Parse(strings.TrimSpace(secret))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil
	}
	const shortest = 8 // or they are words, such as /api/v1 and json
	return slices.DeleteFunc(phrase.Echoes(address), func(token string) bool { return len(token) < shortest })
}

// addValue hides a value and everything in it.
func (m *masker) addValue(v pipeline.Value) {
	m.add(v.String())
	list, _ := v.List()
	for _, element := range list {
		m.addValue(element)
	}
	fields, _ := v.Map()
	for _, field := range fields {
		m.addValue(field)
	}
}

type span struct{ start, end int }

// stream masks the start of data, and says how much of it that was. Unless
// final, it holds back an end that could be the beginning of a secret.
func (m *masker) stream(data []byte, final bool) (masked []byte, consumed int) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	consumed = len(data)
	var spans []span
	for _, form := range m.forms {
		spans = appendMatches(spans, data, form)
		if !final {
			consumed = min(consumed, partialMatch(data, form))
		}
	}
	if len(spans) == 0 {
		return data[:consumed], consumed
	}
	at := 0
	for _, s := range merged(spans) {
		if s.end > consumed {
			consumed = min(consumed, s.start)
			break
		}
		masked = append(append(masked, data[at:s.start]...), mask...)
		at = s.end
	}
	return append(masked, data[at:consumed]...), consumed
}

func appendMatches(spans []span, data, form []byte) []span {
	for from := 0; ; from++ {
		found := bytes.Index(data[from:], form)
		if found < 0 {
			return spans
		}
		from += found
		spans = append(spans, span{from, from + len(form)})
	}
}

// partialMatch is where the longest unfinished form at the end of data begins.
func partialMatch(data, form []byte) int {
	for start := max(len(data)-len(form)+1, 0); start < len(data); start++ {
		if bytes.HasPrefix(form, data[start:]) {
			return start
		}
	}
	return len(data)
}

func merged(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	joined := spans[:1]
	for _, s := range spans[1:] {
		if last := &joined[len(joined)-1]; s.start < last.end {
			last.end = max(last.end, s.end)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func (m *masker) text(text string) string {
	masked, _ := m.stream([]byte(text), true)
	return string(masked)
}

// finds reports whether text holds a secret.
func (m *masker) finds(text string) bool { return m.text(text) != text }

func (m *masker) value(v pipeline.Value) pipeline.Value {
	if list, ok := v.List(); ok {
		masked := make([]pipeline.Value, len(list))
		for i, element := range list {
			masked[i] = m.value(element)
		}
		return pipeline.ListValue(masked)
	}
	if fields, ok := v.Map(); ok {
		masked := make(pipeline.Values, len(fields))
		for key, field := range fields {
			masked[m.text(key)] = m.value(field)
		}
		return pipeline.MapValue(masked)
	}
	if text := m.text(v.String()); text != v.String() {
		return pipeline.TextValue(text)
	}
	return v
}

// notices masks the notices in place, and returns them.
func (m *masker) notices(notices []api.Notice) []api.Notice {
	for i := range notices {
		n := &notices[i]
		n.Title, n.Text = m.text(n.Title), m.text(n.Text)
		if n.Table == nil {
			continue
		}
		for _, row := range append([][]string{n.Table.Columns}, n.Table.Rows...) {
			for column, cell := range row {
				row[column] = m.text(cell)
			}
		}
	}
	return notices
}

// excerpt is the start of some text, on one line. It masks first, since a secret that is cut is no longer found.
func (a *attempt) excerpt(text string, limit int) string {
	text = a.secrets.text(text)
	return phrase.Clip(strings.Join(strings.Fields(text[:min(len(text), 16*limit)]), " "), limit)
}
