package activities

import (
	"bytes"
	"os"
	"time"
)

// WatchLog shows the attempt's log to read, from its start and in whole lines,
// as it grows. The returned function shows the rest.
func (a *Attempt) WatchLog(read func(lines []byte)) (finish func()) {
	var offset int64
	buffer := make([]byte, 64<<10)
	look := func() {
		file, err := os.Open(a.PrivatePath(logFile))
		if err != nil {
			return // nothing is logged yet
		}
		defer func() { _ = file.Close() }()
		for {
			n, _ := file.ReadAt(buffer, offset) // a short read is the log's present end
			if end := bytes.LastIndexByte(buffer[:n], '\n') + 1; end > 0 || n < len(buffer) {
				n = end
			}
			if n == 0 {
				return
			}
			read(buffer[:n])
			offset += int64(n)
		}
	}
	stop := a.followLog(look)
	return func() {
		stop()
		look()
		end, start, _ := a.log().End() // what cannot be read shows nothing
		if rest := end[min(max(offset-start, 0), int64(len(end))):]; len(rest) > 0 {
			read(rest)
		}
	}
}

// followLog calls look at an interval until stop. A worker that holds many attempts looks
// less often at a log that is not growing, so that all its quiet logs together cost little.
func (a *Attempt) followLog(look func()) (stop func()) {
	const attemptsAtFullRate, longestPause = 40, 10 * time.Second
	var size int64
	pause := logInterval
	return repeat(logInterval, func() time.Duration {
		look()
		info, err := os.Stat(a.PrivatePath(logFile))
		if err == nil && info.Size() != size {
			size, pause = info.Size(), logInterval
			return pause
		}
		pause = min(2*pause, logInterval*time.Duration(1+a.runner.holding()/attemptsAtFullRate), longestPause)
		return pause
	})
}

// LogIsCut reports whether a part of the attempt's log was dropped.
func (a *Attempt) LogIsCut() bool { return a.log().Cut() }

// LogEnd is the end of the attempt's log, or nothing if that cannot be read. It is not yet
// masked, except for its start, where a cut may have halved a secret.
func (a *Attempt) LogEnd() []byte {
	end, _, _ := a.log().End()
	if a.LogIsCut() {
		return a.secrets.afterGap(end)
	}
	return end
}
