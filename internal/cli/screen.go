package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// screen is standard output or error. On a terminal it has colour, and can keep
// some status lines below whatever else is written.
type screen struct {
	to       io.Writer
	terminal *os.File // nil for a pipe or a file
	coloured bool

	mu     sync.Mutex
	status []string
}

func newScreen(to io.Writer) *screen {
	s := &screen{to: to}
	if file, ok := to.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal, s.coloured = file, os.Getenv("NO_COLOR") == ""
	}
	return s
}

func (s *screen) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.status) == 0 {
		return s.to.Write(text)
	}
	_, err := io.WriteString(s.to, s.erased()+string(text)+s.drawn())
	return len(text), err
}

func (s *screen) printf(format string, args ...any) { fmt.Fprintf(s, format, args...) }

// setStatus replaces the status lines, which it cuts to fit. Only a terminal shows them.
func (s *screen) setStatus(lines []string) {
	if s.terminal == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.erased()
	s.status = lines
	fmt.Fprint(s.to, before+s.drawn())
}

func (s *screen) erased() string {
	if len(s.status) == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%dF\x1b[J", len(s.status))
}

// drawn turns wrapping off around the status, so that each line takes one row and can be erased.
func (s *screen) drawn() string {
	if len(s.status) == 0 {
		return ""
	}
	return "\x1b[?7l" + strings.Join(s.status, "\n") + "\n\x1b[?7h"
}

func (s *screen) rows() int {
	if _, rows, err := term.GetSize(int(s.terminal.Fd())); err == nil && rows > 0 {
		return rows
	}
	return 24
}

type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

func (s *screen) paint(c colour, text string) string {
	if !s.coloured || c == "" || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

var stateColours = map[pipeline.State]colour{
	pipeline.Succeeded: green, pipeline.Failed: red, pipeline.UpstreamFailed: red, pipeline.Running: cyan,
	pipeline.Waiting: yellow, pipeline.Paused: yellow, pipeline.Cancelling: yellow, pipeline.Cancelled: yellow,
	api.Incomplete: red, pipeline.Pending: faint, pipeline.Skipped: faint, pipeline.Disabled: faint,
}

func (s *screen) state(state pipeline.State) string {
	return s.paint(stateColours[state], string(state))
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9]*m")

// cells is how wide text is on a terminal.
func cells(text string) int { return uniseg.StringWidth(colourCode.ReplaceAllString(text, "")) }

// align pads rows into columns. text/tabwriter would count colours, and miscount Chinese.
func align(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], cells(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			lines[n] += cell + strings.Repeat(" ", widths[i]-cells(cell)+2)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

func (s *screen) table(header string, rows [][]string) {
	for i, line := range align(append([][]string{strings.Split(header, "|")}, rows...)) {
		if i == 0 {
			line = s.paint(faint, line)
		}
		s.printf("%s\n", line)
	}
}

// oneLine keeps users' text from breaking a table or steering the terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.TrimSpace(text))
}

// show prints a result, as JSON if that was asked for.
func show[Result any](a *app, result Result, forPeople func()) error {
	if !a.json {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	if a.out.terminal != nil {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(result)
}

// showList prints a list that was fetched, as a table whose columns the header names.
func showList[Item any](a *app, items []Item, err error, header string, row func(Item) []string) error {
	if err != nil {
		return err
	}
	return show(a, items, func() { a.out.table(header, derive.Each(items, row)) })
}

func clock(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// elapsed is how long something took, or has taken so far.
func elapsed(started, ended *time.Time) string {
	if started == nil {
		return ""
	}
	if ended == nil {
		ended = new(time.Now())
	}
	switch d := ended.Sub(*started); {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}
