package activities

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Masked is what stands in place of a secret.
const Masked = "***"

// masker hides secrets in whatever leaves the worker. A run's attempts share
// one, since a task can come by another's secret through their common folder.
type masker struct {
	mu       sync.RWMutex
	secrets  map[string]bool
	forms    map[string]bool // the secrets, their parts and their encodings
	patterns []pattern       // one for each form

	storing sync.Mutex
	saved   map[string]bool // the secrets that are in the run's file; nil until that is read
}

// distinctive is the shortest fragment of a secret that is hidden. Shorter ones would hide ordinary text.
const distinctive = 6

// add hides a secret however it is escaped, and also line by line and as programs commonly encode it.
func (m *masker) add(secret string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.secrets == nil {
		m.secrets, m.forms = map[string]bool{}, map[string]bool{}
	}
	if m.secrets[secret] {
		return
	}
	m.secrets[secret] = true
	forms := []string{secret, strings.TrimSpace(secret)}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= distinctive {
			forms = append(forms, line)
		}
	}
	for _, form := range slices.Concat(forms, encodingsOf(secret), tokensOf(secret)) {
		if strings.TrimSpace(form) != "" && !m.forms[form] {
			m.forms[form] = true
			m.patterns = append(m.patterns, newPattern(form))
		}
	}
}

func (m *masker) secretsBut(known map[string]bool) (others []string) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for secret := range m.secrets {
		if !known[secret] {
			others = append(others, secret)
		}
	}
	return others
}

// encodingsOf gives a secret in hexadecimal and in Base64.
func encodingsOf(secret string) []string {
	if len(secret) < distinctive {
		return nil
	}
	whole := []byte(secret)
	forms := []string{hex.EncodeToString(whole)}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString(whole))
		// Within a longer text, such as user:password, it starts anywhere in a group of three bytes.
		for skip := range 3 {
			if groups := (len(whole) - skip) / 3; groups*3 >= distinctive {
				forms = append(forms, encoding.EncodeToString(whole[skip:skip+groups*3]))
			}
		}
	}
	// base64(1) breaks its lines.
	const lineBytes = 57
	for start := 0; len(whole) > lineBytes && len(whole)-start >= distinctive; start += lineBytes {
		line := whole[start:min(start+lineBytes, len(whole))]
		forms = append(forms, base64.StdEncoding.EncodeToString(line[:len(line)/3*3]))
	}
	return forms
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
	return m.hide(data, final, nil)
}

// afterGap masks text whose beginning was dropped, so that it may start within a secret.
func (m *masker) afterGap(data []byte) []byte {
	m.mu.RLock()
	longest := 0
	for _, p := range m.patterns {
		longest = max(longest, p.longest)
	}
	m.mu.RUnlock()
	var doubtful []span
	if longest > 0 {
		doubtful = []span{{0, min(longest, len(data))}}
	}
	masked, _ := m.hide(data, true, doubtful)
	return masked
}

// hide is stream, with some spans to mask besides.
func (m *masker) hide(data []byte, final bool, spans []span) (masked []byte, consumed int) {
	m.mu.RLock()
	patterns := m.patterns
	m.mu.RUnlock()
	consumed = len(data)
	for _, p := range patterns {
		var unfinished int
		spans, unfinished = p.find(spans, data)
		if !final {
			consumed = min(consumed, unfinished)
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
		masked = append(append(masked, data[at:s.start]...), Masked...)
		at = s.end
	}
	return append(masked, data[at:consumed]...), consumed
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

// Excerpt is the start of some text, on one line. It masks first, since a secret that is cut is no longer found.
func (a *Attempt) Excerpt(text string, limit int) string {
	text = a.secrets.text(text)
	return phrase.Clip(strings.Join(strings.Fields(text[:min(len(text), 16*limit)]), " "), limit)
}
