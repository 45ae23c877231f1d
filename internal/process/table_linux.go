package process

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const forkedWithoutExec = 0x40 // PF_FORKNOEXEC

func processTable() ([]entry, error) {
	folders, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var table []entry
	for _, folder := range folders {
		pid, err := strconv.Atoi(folder.Name())
		if err != nil {
			continue
		}
		// A process may end at any moment, and its name may hold anything.
		stat, _ := os.ReadFile("/proc/" + folder.Name() + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 20 {
			continue
		}
		field := func(n int) int64 { // numbered as in proc_pid_stat(5)
			value, _ := strconv.ParseInt(fields[n-3], 10, 64)
			return value
		}
		// A process whose first thread has ended shows as a zombie, yet runs.
		if state, threads := fields[0], field(20); (state == "Z" || state == "X") && threads <= 1 {
			continue
		}
		table = append(table, entry{
			pid: pid, parent: int(field(4)), group: int(field(5)), session: int(field(6)),
			name:    string(stat[bytes.IndexByte(stat, '(')+1 : bytes.LastIndexByte(stat, ')')]),
			started: field(22), execed: field(9)&forkedWithoutExec == 0,
		})
	}
	return table, nil
}

// environment returns the variables that a process started with, if we may see them.
func environment(pid int) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return data
}

// sessionLives reports whether a session may have members. It is far quicker than reading the table.
func sessionLives(session int, started time.Time) bool {
	if !errors.Is(unix.Kill(-session, 0), unix.ESRCH) {
		return true
	}
	// Job control and timeout(1) make further groups in the session. Pids are given out in order and
	// do not go round within a second, so for a short task only a few can be in it, however busy the machine is.
	const few = 256
	if last := lastPid(); time.Since(started) < time.Second && last >= session && last-session < few {
		for pid := session + 1; pid <= last; pid++ {
			if its, _ := unix.Getsid(pid); its == session { // one that has ended is no member
				return true
			}
		}
		return false
	}
	sessions, err := sharedSessions.get()
	return err != nil || sessions[session]
}

var sharedSessions = sharedReading[map[int]bool]{read: readSessions}

func readSessions() (map[int]bool, error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer func() { _ = proc.Close() }()
	names, err := proc.Readdirnames(0)
	sessions := map[int]bool{}
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			session, _ := unix.Getsid(pid) // one that has ended is no member
			sessions[session] = true
		}
	}
	return sessions, err
}

// lastPid is the pid that was given out last, or 0 if the kernel does not tell.
func lastPid() int {
	text, _ := os.ReadFile("/proc/sys/kernel/ns_last_pid")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(text)))
	return pid
}
