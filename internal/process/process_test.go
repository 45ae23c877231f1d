//go:build linux || darwin

package process

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/tasklog"
)

// TestMain lets the test binary play the other processes that tests need.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "starter": // starts one process after another, until it is killed
		fmt.Println("ready")
		for i := range starterCount {
			if _, err := Start(filepath.Join(os.Args[1], strconv.Itoa(i)), counted(os.Args[1], i)); err != nil {
				panic(err)
			}
		}
		time.Sleep(time.Minute)
	case "setsid": // like setsid(1), which macOS lacks
		_, _ = syscall.Setsid()
		panic(syscall.Exec(shell, []string{"sh", "-c", os.Args[1]}, os.Environ()))
	case "setpgid": // as job control and timeout(1) do
		_ = syscall.Setpgid(0, 0)
		panic(syscall.Exec(shell, []string{"sh", "-c", os.Args[1]}, os.Environ()))
	case "unblock": // as ssh does
		_ = syscall.SetNonblock(2, true)
	default:
		os.Exit(m.Run())
	}
}

const starterCount = 8

func counted(dir string, i int) Command {
	return Command{
		Args: []string{"sh", "-c", fmt.Sprintf("echo ran; exit %d", i)},
		Log:  tasklog.Log{Path: filepath.Join(dir, fmt.Sprint(i, ".log"))},
	}
}

func recordIn(dir string) string { return filepath.Join(dir, "record") }

// job is a process under test, in a folder of its own.
type job struct {
	*Process
	t   *testing.T
	dir string
}

func start(t *testing.T, c Command) job {
	t.Helper()
	if c.Dir == "" {
		c.Dir = t.TempDir()
	}
	c.Log.Path = filepath.Join(c.Dir, "log")
	p, err := Start(recordIn(c.Dir), c)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Stop(0)) })
	return job{p, t, c.Dir}
}

// script starts a shell script, in which $SETSID runs another in a new session.
func script(t *testing.T, text string) job {
	t.Helper()
	return scriptWithGrace(t, text, time.Minute)
}

func scriptWithGrace(t *testing.T, text string, grace time.Duration) job {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return start(
		t,
		Command{Args: []string{"sh", "-c", text}, Grace: grace, Env: []string{"PATH=" + os.Getenv("PATH"), "ROLE=setsid", "SETSID=" + self}},
	)
}

// attached returns the job as a later worker sees it.
func (j job) attached() job {
	p, err := Attach(j.path)
	require.NoError(j.t, err)
	return job{p, j.t, j.dir}
}

func (j job) code() int {
	j.t.Helper()
	exit, err := j.Wait(j.t.Context())
	require.NoError(j.t, err)
	return exit.Code
}

func (j job) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(j.dir, name))
	return string(data)
}

// pidIn waits for the script to write a pid to a file.
func (j job) pidIn(name string) (pid int) {
	j.t.Helper()
	require.Eventually(j.t, func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(j.read(name)))
		return pid != 0
	}, time.Minute, time.Millisecond)
	return pid
}

func running(t *testing.T, pid int) bool {
	table, err := processTable()
	require.NoError(t, err)
	return slices.ContainsFunc(table, func(e entry) bool { return e.pid == pid })
}

func TestOutputAndExitStatus(t *testing.T) {
	j := script(t, `cat; echo out; echo err >&2; (echo forged >&3) 2>/dev/null || echo closed; exit 3`)
	assert.Equal(t, 3, j.code())
	assert.Equal(t, 3, j.attached().code())
	assert.Equal(t, "out\nerr\nclosed\n", j.read("log"))

	assert.NoError(t, Exit{}.Err())
	assert.EqualError(t, Exit{255}.Err(), "exit status 255")
	assert.EqualError(t, Exit{script(t, `kill -9 $$`).code()}.Err(), "killed by signal 9 (killed)")
	assert.Equal(t, 7, script(t, `trap "" TERM; kill 0; exit 7`).code(), "the wrapper outlives a signal to the group")
}

func TestArgumentsAndEnvironmentArriveUnchanged(t *testing.T) {
	const value = "a  b\n'\"$(echo no)` \\ * é\xff\n"
	j := start(t, Command{Args: []string{"printf", "[%s]", value, ""}})
	require.Zero(t, j.code())
	assert.Equal(t, "["+value+"][]", j.read("log"))

	dir := t.TempDir()
	printenv, err := exec.LookPath("printenv")
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "dt=1"), 0o700))
	require.NoError(t, os.Symlink(printenv, filepath.Join(dir, "dt=1", "printenv")))
	env := []string{"PATH=dt=1", "plain=overridden", "地区=overridden"}
	names := []string{"plain", "地区", "a.b", "-i", "1st", "IFS", "OPTIND", "PPID", "PS1", "RANDOM", "SHELLOPTS"}
	for _, name := range names {
		env = append(env, name+"="+value)
	}
	j = start(t, Command{Args: []string{"printenv"}, Env: env, Dir: dir})
	require.Zero(t, j.code(), j.read("log"))
	for _, name := range names {
		assert.Contains(t, "\n"+j.read("log"), "\n"+name+"="+value+"\n")
	}
	assert.NotContains(t, j.read("log"), "overridden")
	assert.NotContains(t, j.read("log"), "TIDEWAY_CARRY")
}

func TestFailedStartsCanBeRepeated(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "plain.sh"), nil, 0o600))
	for want, c := range map[string]Command{
		"names no program":                        {},
		`program "sh": executable file not found`: {Args: []string{"sh"}, Env: []string{"PATH=" + dir}},
		`"./plain.sh" cannot be run: permission`:  {Args: []string{"./plain.sh"}, Dir: dir},
		"working folder " + dir + "/gone":         {Args: []string{"true"}, Dir: dir + "/gone"},
		`variable "A" holds a NUL byte`:           {Args: []string{"true"}, Env: []string{"A=\x00"}},
		"larger than the system allows":           {Args: []string{"true"}, Env: []string{"A=" + strings.Repeat("x", 8<<20)}},
	} {
		_, err := Start(recordIn(dir), c)
		assert.ErrorContains(t, err, want)
		_, err = Attach(recordIn(dir))
		assert.ErrorIs(t, err, ErrNotStarted)
	}
	p, err := Start(recordIn(dir), Command{Args: []string{"true"}})
	require.NoError(t, err)
	assert.Zero(t, job{p, t, dir}.code())
}

func TestFullDisk(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	dir := t.TempDir()
	require.NoError(t, os.Symlink("/dev/full", recordIn(dir)))
	_, err := Start(recordIn(dir), counted(dir, 0))
	assert.ErrorIs(t, err, syscall.ENOSPC)
	assert.Empty(t, job{dir: dir}.read("0.log"))
}

func TestConcurrentStartsRunOnce(t *testing.T) {
	dir := t.TempDir()
	var starts sync.WaitGroup
	for range 16 {
		starts.Go(func() {
			if p, err := Start(recordIn(dir), counted(dir, 5)); assert.NoError(t, err) {
				exit, err := p.Wait(t.Context())
				assert.NoError(t, err)
				assert.Equal(t, 5, exit.Code)
			}
		})
	}
	starts.Wait()
	assert.Equal(t, "ran\n", job{dir: dir}.read("5.log"))
}

func TestStarterKilledAtAnyInstant(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 40 {
		dir := t.TempDir()
		starter := exec.Command(os.Args[0], dir)
		starter.Env = append(os.Environ(), "ROLE=starter")
		ready, err := starter.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, starter.Start())
		_, err = ready.Read(make([]byte, 1))
		require.NoError(t, err)
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		require.NoError(t, starter.Process.Kill())

		for i := range starterCount {
			p, err := Start(filepath.Join(dir, strconv.Itoa(i)), counted(dir, i))
			require.NoError(t, err)
			j := job{p, t, dir}
			require.Equal(t, i, j.code())
			require.Equal(t, "ran\n", j.read(fmt.Sprint(i, ".log")))
		}
		require.Error(t, starter.Wait())
	}
}

func TestCancelledWaitOnlyDetaches(t *testing.T) {
	j := script(t, `until [ -e go ]; do sleep 0.01; done; exit 4`)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, p := range []job{j, j.attached()} {
		_, err := p.Wait(cancelled)
		require.ErrorIs(t, err, context.Canceled)
	}
	require.NoError(t, os.WriteFile(filepath.Join(j.dir, "go"), nil, 0o600))
	assert.Equal(t, 4, j.attached().code())
}

func TestLostProcessIsEnded(t *testing.T) {
	j := script(t, `echo $$ > pid; exec sleep 600`)
	program := j.pidIn("pid")
	require.NoError(t, syscall.Kill(j.pid, syscall.SIGKILL))
	for _, p := range []job{j.attached(), j} {
		_, err := p.Wait(t.Context())
		assert.ErrorIs(t, err, ErrLost)
		assert.False(t, running(t, program))
	}
}

func TestReusedPidIsLeftAlone(t *testing.T) {
	stranger := script(t, `echo $$ > pid; exec sleep 600`)
	program := stranger.pidIn("pid")
	for _, ending := range []string{"", "exit 0\n"} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(recordIn(dir), fmt.Appendf(nil, "id OLD\npid %d\n%s", stranger.pid, ending), 0o600))
		p, err := Start(recordIn(dir), counted(dir, 0))
		require.NoError(t, err)
		_, err = p.Wait(t.Context())
		if ending == "" {
			assert.ErrorIs(t, err, ErrLost)
		}
		assert.NoError(t, p.Stop(0))
		assert.True(t, running(t, program))
	}
}

func TestLogIsWholeWhateverIsDoneWithTheStreams(t *testing.T) {
	j := script(t, `
		echo 1; echo 2 > /dev/stderr; echo 3 > /dev/stdout; echo 4 | tee /dev/stderr > /dev/null
		(exec > /dev/stderr 2>&1; echo 5); echo 6 > /dev/fd/2
		(sleep 0.1; echo 7) &
		exec >&- 2>&-`)
	assert.Zero(t, j.code())
	assert.Equal(t, "1\n2\n3\n4\n5\n6\n7\n", j.read("log"))
}

func TestNonBlockingErrorStreamLeavesOutputBlocking(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can open a pipe a second time")
	}
	j := script(t, `ROLE=unblock "$SETSID"; dd if=/dev/zero bs=1048576 count=3 2> /dev/null`)
	assert.Zero(t, j.code())
	assert.Equal(t, 3<<20, len(j.read("log")))
}

func TestKilledRelayIsTold(t *testing.T) {
	j := script(t, `until [ -e go ]; do sleep 0.01; done`)
	require.NoError(t, syscall.Kill(ourRelay.pid, syscall.SIGKILL))
	require.Eventually(t, func() bool { return !running(t, ourRelay.pid) }, time.Minute, time.Millisecond)
	require.NoError(t, os.WriteFile(filepath.Join(j.dir, "go"), nil, 0o600))
	_, err := j.Wait(t.Context())
	assert.ErrorIs(t, err, ErrLogIncomplete)

	j = script(t, `echo again`)
	assert.Zero(t, j.code())
	assert.Equal(t, "again\n", j.read("log"), "the next process has a new relay")
}

func TestBackgroundWorkThatOutlastsItsGraceIsEndedAndNamed(t *testing.T) {
	for _, text := range []string{
		`sleep 600 > /dev/null 2>&1 & echo $! > left`,
		`ROLE=setpgid "$SETSID" 'echo $$ > left; exec sleep 600' & until [ -s left ]; do sleep 0.01; done`,
	} {
		j := scriptWithGrace(t, text, 100*time.Millisecond)
		for _, p := range []job{j, j.attached()} {
			_, err := p.Wait(t.Context())
			var background *BackgroundError
			require.ErrorAs(t, err, &background, text)
			assert.ErrorContains(t, err, fmt.Sprintf("(pid %d)", j.pidIn("left")))
			assert.False(t, running(t, j.pidIn("left")))
		}
	}
}

func TestDaemonOutlivesTheProcessAndMayGoOnWriting(t *testing.T) {
	j := script(t, `"$SETSID" 'until [ -e go ]; do sleep 0.01; done; echo late; echo $$ > daemon' & echo last`)
	assert.Zero(t, j.code())
	assert.True(t, j.Over())
	require.NoError(t, os.WriteFile(filepath.Join(j.dir, "go"), nil, 0o600))
	j.pidIn("daemon")
	assert.Equal(t, "last\n", j.read("log"))
}

func TestStopEndsTheWholeTree(t *testing.T) {
	j := script(t, `
		sh -c 'trap "" TERM; echo $$ > deaf; exec sleep 600' &
		sh -c 'echo $$ > stopped; kill -STOP $$' &
		("$SETSID" 'echo $$ > orphan; exec sleep 600' &)
		(env -i sh -c 'echo $$ > unmarked; exec sleep 600' &)
		env -i ROLE=setsid "$SETSID" 'trap "" TERM; echo $$ > disguised; exec sleep 600' &
		wait`)
	pids := map[string]int{}
	for _, name := range []string{"deaf", "stopped", "orphan", "unmarked", "disguised"} {
		pids[name] = j.pidIn(name)
	}
	require.NoError(t, j.attached().Stop(100*time.Millisecond))
	for name, pid := range pids {
		assert.False(t, running(t, pid), name)
	}
	assert.Contains(t, []int{128 + 15, 128 + 9}, j.code())
}

func TestStopKillsAfterGrace(t *testing.T) {
	j := script(t, `trap "" TERM; echo $$ > pid; sleep 600`)
	j.pidIn("pid")
	require.NoError(t, j.Stop(10*time.Millisecond))
	assert.Equal(t, 128+9, j.attached().code())
}

func TestChildKeepsItsGraceWhenItsParentDies(t *testing.T) {
	j := script(t, `sh -c 'trap "sleep 0.4 && echo cleaned > done; exit" TERM; echo $$ > pid; while :; do sleep 0.01; done'; true`)
	j.pidIn("pid")
	stopped := make(chan error)
	go func() { stopped <- j.Stop(time.Hour) }()
	assert.Equal(t, 128+15, j.code())
	assert.Equal(t, "cleaned\n", j.read("done"))
	assert.NoError(t, <-stopped)
}

func TestStopRightAfterStartSendsTerm(t *testing.T) {
	for range 30 {
		j := start(t, Command{Args: []string{"sleep", "600"}})
		require.NoError(t, j.Stop(20*time.Second))
		require.Equal(t, 128+15, j.code())
	}
}

func BenchmarkRun(b *testing.B) {
	b.Run("supervised", func(b *testing.B) {
		root := b.TempDir()
		for i := 0; b.Loop(); i++ {
			path := filepath.Join(root, strconv.Itoa(i))
			p, err := Start(path, Command{Args: []string{"true"}, Log: tasklog.Log{Path: path + ".log"}})
			require.NoError(b, err)
			_, err = p.Wait(b.Context())
			require.NoError(b, err)
		}
	})
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, exec.Command("true").Run())
		}
	})
}
