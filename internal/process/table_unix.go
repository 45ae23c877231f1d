//go:build linux || darwin

package process

import (
	"bytes"
	"os"
	"sync"
	"time"
)

// entry is a live process in the system's table. Zombies are not listed.
type entry struct {
	pid, parent, group, session int
	name                        string // of its program
	started                     int64  // with pid, identifies the process
	execed                      bool   // has run a program since it was forked
}

// table is the system's processes but this one, as one reading found them.
type table struct {
	byPid               map[int]entry
	byParent, bySession map[int][]entry
	byMark              map[string][]entry // by the id in the mark
}

// Reading the table takes longer the more processes there are, so a thousand that end together must share readings.
var sharedTable = sharedReading[*table]{read: readTable}

func readTable() (*table, error) {
	entries, err := processTable()
	t := &table{byPid: map[int]entry{}, byParent: map[int][]entry{}, bySession: map[int][]entry{}}
	for _, e := range entries {
		if e.pid != os.Getpid() {
			t.byPid[e.pid] = e
			t.byParent[e.parent] = append(t.byParent[e.parent], e)
			t.bySession[e.session] = append(t.bySession[e.session], e)
		}
	}
	t.byMark = t.readMarks()
	return t, err
}

func (t *table) readMarks() map[string][]entry {
	marked := map[string][]entry{}
	for _, e := range t.byPid {
		for _, rest := range bytes.Split(environment(e.pid), []byte(markPrefix))[1:] {
			if id, _, ok := bytes.Cut(rest, []byte(markSuffix)); ok {
				marked[string(id)] = append(marked[string(id)], e)
			}
		}
	}
	return marked
}

// sharedReading gives each caller a reading that began after its call. All who call during one reading share the next.
type sharedReading[Value any] struct {
	read func() (Value, error)

	reading sync.Mutex // held while one is under way
	rested  time.Time  // until when the next waits, so that readings do not take a whole core
	mu      sync.Mutex
	next    func() (Value, error)
}

const longestRest = 300 * time.Millisecond

func (s *sharedReading[Value]) get() (Value, error) {
	s.mu.Lock()
	if s.next == nil {
		s.next = sync.OnceValues(s.readInTurn)
	}
	next := s.next
	s.mu.Unlock()
	return next()
}

func (s *sharedReading[Value]) readInTurn() (Value, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	time.Sleep(time.Until(s.rested))
	s.mu.Lock()
	s.next = nil
	s.mu.Unlock()
	began := time.Now()
	defer func() { s.rested = time.Now().Add(min(3*time.Since(began), longestRest)) }()
	return s.read()
}
