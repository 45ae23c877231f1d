package activities

import (
	"bytes"
	"os"
)

// watchLog shows the attempt's log to read, from its start and in whole lines,
// as it grows. The returned function shows the rest.
func (a *attempt) watchLog(read func(lines []byte)) (finish func()) {
	var offset int64
	buffer := make([]byte, 64<<10)
	look := func(final bool) {
		file, err := os.Open(a.path(logFile))
		if err != nil {
			return // nothing is logged yet
		}
		defer func() { _ = file.Close() }()
		for {
			n, _ := file.ReadAt(buffer, offset) // a short read is the log's present end
			if end := bytes.LastIndexByte(buffer[:n], '\n') + 1; end > 0 || n < len(buffer) && !final {
				n = end
			}
			if n == 0 {
				return
			}
			read(buffer[:n])
			offset += int64(n)
		}
	}
	stop := every(shipInterval, func() { look(false) })
	return func() {
		stop()
		look(true)
	}
}
