//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// alive counts a zombie as dead, since a container's first process may never reap it.
func alive(pid int) bool {
	if _, err := os.Stat("/proc/self"); err == nil {
		stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return err == nil && !strings.Contains(string(stat), ") Z ")
	}
	state, err := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && !strings.HasPrefix(string(state), "Z")
}
