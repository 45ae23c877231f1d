package process

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// From <sys/proc.h>.
const (
	zombieState = 5      // SZOMB
	execedFlag  = 0x4000 // P_EXEC
)

func processTable() ([]entry, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	var table []entry
	for _, p := range all {
		pid := int(p.Proc.P_pid)
		if pid == 0 || p.Proc.P_stat == zombieState {
			continue
		}
		session, _ := unix.Getsid(pid) // fails only if it has just ended
		table = append(table, entry{
			pid: pid, parent: int(p.Eproc.Ppid), group: int(p.Eproc.Pgid), session: session,
			name:    unix.ByteSliceToString(p.Proc.P_comm[:]),
			started: p.Proc.P_starttime.Nano(), execed: p.Proc.P_flag&execedFlag != 0,
		})
	}
	return table, nil
}

// environment returns the arguments and variables that a process started with,
// if we may see them.
func environment(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

// sessionLives reports whether a session may have members.
func sessionLives(session int, _ time.Time) bool {
	table, err := processTable()
	return err != nil || slices.ContainsFunc(table, func(e entry) bool { return e.session == session })
}
