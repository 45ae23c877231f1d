package process

import (
	"bytes"
	"os"
	"strconv"
	"strings"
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
