package cli

import (
	"bytes"
	"sync"

	"github.com/tideway-dev/tideway/internal/api"
)

// longestLine is where a line that does not end is broken, so that it cannot fill the memory.
const longestLine = 64 << 10

// taskLogs prints the logs of tasks as they come, each line behind its task's name.
type taskLogs struct {
	to *screen

	mu      sync.Mutex
	streams map[api.Ref]*logStream
}

type logStream struct {
	seen    int64 // a poll writes its log afresh each time
	partial []byte
}

func newTaskLogs(to *screen) *taskLogs { return &taskLogs{to: to, streams: map[api.Ref]*logStream{}} }

func (t *taskLogs) write(ref api.Ref, offset int64, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	stream := t.streams[ref]
	if stream == nil {
		stream = &logStream{}
		t.streams[ref] = stream
	}
	end := offset + int64(len(data))
	data, stream.seen = data[min(max(stream.seen-offset, 0), int64(len(data))):], max(stream.seen, end)

	text := append(stream.partial, data...)
	whole := bytes.LastIndexByte(text, '\n') + 1
	if len(text)-whole > longestLine {
		whole = len(text)
	}
	t.print(ref, text[:whole])
	stream.partial = bytes.Clone(text[whole:])
}

func (t *taskLogs) print(ref api.Ref, text []byte) {
	prefix := t.to.paint(faint, ref.Label()+" |") + " "
	var out []byte
	for line := range bytes.Lines(text) {
		out = append(append(append(out, prefix...), bytes.TrimRight(line, "\r\n")...), '\n')
		if len(out) > longestLine {
			_, _ = t.to.Write(out) // a closed terminal must not fail a task
			out = out[:0]
		}
	}
	if len(out) > 0 {
		_, _ = t.to.Write(out)
	}
}

// flush prints the last, unended lines of a task; with no name, of all.
func (t *taskLogs) flush(task string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ref, stream := range t.streams {
		if task == "" || ref.Task == task {
			t.print(ref, stream.partial)
			delete(t.streams, ref)
		}
	}
}
