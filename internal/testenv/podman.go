package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// podmanSettings work where cgroups and limits are restricted, as inside another container.
const podmanSettings = `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
`

// Podman gives the test a Podman with storage of its own, and returns an image there that holds only BusyBox.
func Podman(t *testing.T) (image string) {
	t.Helper()
	HeavyTool(t, "podman")
	busybox, err := os.ReadFile(HeavyTool(t, "busybox"))
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "podman") // Podman refuses a long path
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	write := func(name, content string) string {
		file := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(t, os.WriteFile(file, []byte(content), 0o755))
		return file
	}
	t.Setenv("CONTAINERS_CONF", write("containers.conf", podmanSettings+"tmp_dir = \""+dir+"/tmp\"\n"))
	t.Setenv("CONTAINERS_STORAGE_CONF", write("storage.conf",
		"[storage]\ndriver = \"vfs\"\ngraphroot = \""+dir+"/store\"\nrunroot = \""+dir+"/run\"\n"))
	write("image/bin/busybox", string(busybox))

	image = "localhost/tideway-test:1"
	build := exec.CommandContext(t.Context(), "sh", "-ec",
		`for name in $(bin/busybox --list | grep -vx busybox); do ln -s busybox bin/$name; done; tar c . | podman import - `+image)
	build.Dir = filepath.Join(dir, "image")
	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))
	return image
}
