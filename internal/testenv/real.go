package testenv

import (
	"encoding/xml"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// RealTool gives the folder of a tool that .ci/real-tools installs. Under `make test-all`, its absence fails the test.
func RealTool(t testing.TB, name string) string {
	t.Helper()
	tools := os.Getenv("TIDEWAY_TEST_TOOLS")
	folder := filepath.Join(tools, name)
	if _, err := os.Stat(filepath.Join(folder, ".installed")); tools != "" && err == nil {
		return folder
	}
	reason := "needs the real " + name + ", which `make test-all` installs"
	if os.Getenv("TIDEWAY_TEST_ALL") == "true" {
		t.Fatal(reason)
	}
	Skip(t, reason)
	return ""
}

// QuickJVM are the options for a JVM that ends before the optimising compiler would pay.
const QuickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

// Daemon runs a server until the test ends, and waits until it is ready. A failed test shows the end of its log.
func Daemon(t testing.TB, variables []string, ready func() bool, args ...string) {
	t.Helper()
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Env = dir, append(append(os.Environ(), "JAVA_TOOL_OPTIONS="+QuickJVM), variables...)
	output, err := os.Create(log)
	require.NoError(t, err)
	command.Stdout, command.Stderr = output, output
	require.NoError(t, command.Start())
	ended := make(chan struct{})
	go func() {
		_ = command.Wait() // it is killed
		close(ended)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill() // it may have ended by itself
		<-ended
		require.NoError(t, output.Close())
		if text, _ := os.ReadFile(log); t.Failed() {
			t.Logf("the log of %s ends with:\n%s", filepath.Base(args[0]), text[max(len(text)-4000, 0):])
		}
	})
	for deadline := time.Now().Add(5 * time.Minute); !ready(); {
		select {
		case <-ended:
			t.Fatal(args[0], "ended before it was ready")
		case <-time.After(200 * time.Millisecond):
			require.True(t, time.Now().Before(deadline), "%s did not become ready", args[0])
		}
	}
}

// Listening tells whether a port of this machine takes connections.
func Listening(port string) func() bool {
	return func() bool {
		socket, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && socket.Close() == nil
	}
}

// write makes a file, which can be run, and gives its path.
func write(t testing.TB, dir, name string, lines ...string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o755))
	return path
}

// hadoopXML writes settings, given as name=value, in the format of Hadoop and Hive.
func hadoopXML(settings ...string) string {
	var out strings.Builder
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		out.WriteString("<property><name>" + name + "</name><value>")
		_ = xml.EscapeText(&out, []byte(value)) // a Builder takes everything
		out.WriteString("</value></property>")
	}
	return "<configuration>" + out.String() + "</configuration>"
}

// launcher stands for the shell script of a tool whose JARs are published without it.
func launcher(t testing.TB, home, name, java, classPath, class string) {
	t.Helper()
	write(t, home, "bin/"+name, "#!/bin/sh", `exec "`+java+`" `+QuickJVM+` -cp "`+classPath+`" `+class+` "$@"`)
}

// java17 is the Java that came with Spark.
func java17(t testing.TB) string {
	t.Helper()
	HeavyTool(t, "spark-submit")
	return filepath.Join(os.Getenv("JAVA_HOME"), "bin", "java")
}
