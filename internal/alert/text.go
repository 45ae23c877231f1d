package alert

import (
	"strings"
	"unicode/utf8"
)

const ellipsis = "…"

// fact is one labelled line of a message.
type fact struct{ Label, Value string }

func (m Message) facts() (facts []fact) {
	place := fact{"Pipeline", m.Project + "/" + m.Pipeline}
	if m.Pipeline == "" {
		place = fact{"Project", m.Project}
	}
	for _, f := range []fact{place, {"Date", m.Date}, {"Task", m.Task}, {"Run", m.Run}} {
		if f.Value != "" {
			facts = append(facts, f)
		}
	}
	return facts
}

// plain writes all of the message but its title, in at most limit bytes. The
// facts and the link always fit: the text gives up its end, and the log its start.
func (m Message) plain(limit int) string {
	var facts []string
	for _, f := range m.facts() {
		facts = append(facts, f.Label+": "+f.Value)
	}
	about, log := strings.Join(facts, "\n"), strings.TrimSpace(m.Log)
	const logHeading, gap = "Last log lines:\n", "\n\n"
	room := limit - len(about) - len(m.Link) - len(logHeading) - 3*len(gap)
	text := head(strings.TrimSpace(m.Text), max(room/2, room-len(log)))
	log = tail(log, room-len(text))
	if log != "" {
		log = logHeading + log
	}
	var parts []string
	for _, part := range []string{text, about, log, m.Link} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return head(strings.Join(parts, gap), limit)
}

// headline is the title on one line.
func (m Message) headline() string { return head(strings.Join(strings.Fields(m.Title), " "), 250) }

// titled is plain with the title on top.
func (m Message) titled(limit int) string {
	title := m.headline() + "\n\n"
	return title + m.plain(limit-len(title))
}

// head keeps the start of text, in at most limit bytes.
func head(text string, limit int) string {
	text = strings.ToValidUTF8(text, "?")
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	if end <= 0 {
		return ""
	}
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// tail keeps the end of text, in at most limit bytes.
func tail(text string, limit int) string {
	text = strings.ToValidUTF8(text, "?")
	if len(text) <= limit {
		return text
	}
	if limit <= len(ellipsis) {
		return ""
	}
	return ellipsis + strings.ToValidUTF8(text[len(text)-limit+len(ellipsis):], "")
}
