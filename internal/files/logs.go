package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tideway-dev/tideway/internal/disk"
)

// What a disk takes of a log's start, and again of its end, once logs have reached its reserve.
const (
	ShortLog = 64 << 10
	// ScarceLog applies when half of the reserve is gone.
	ScarceLog = 4 << 10
)

// Logs holds attempts' logs, with a folder for each run: in Dir or, if that is set, in Bucket.
type Logs struct {
	Dir    string
	Bucket Bucket
}

// LogKey names a log. Both parts must be safe as file names.
type LogKey struct{ Run, Attempt string }

func (l Logs) path(key LogKey) string { return filepath.Join(l.Dir, key.Run, key.Attempt+".log") }

// HasRoom reports whether a piece of a log, perhaps its closing one, may be written.
func (l Logs) HasRoom(offset, size int64, closing bool) bool {
	if closing {
		offset = 0
	}
	if l.Bucket != nil || offset+size <= ScarceLog {
		return true
	}
	room := disk.RoomAt(l.Dir)
	return room.Free-size >= room.Reserve || offset+size <= ShortLog && room.Free >= room.Reserve/2
}

// Write puts data at offset and ends the log there, so a repeated write leaves no repeated text.
func (l Logs) Write(key LogKey, offset int64, data []byte) error {
	if l.Bucket != nil {
		return l.segments(key).write(offset, data)
	}
	if err := os.MkdirAll(filepath.Join(l.Dir, key.Run), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(l.path(key), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, offset); err == nil {
		err = file.Truncate(offset + int64(len(data)))
	}
	return errors.Join(err, file.Close())
}

// Read returns up to limit bytes from offset, which counts from the end if it
// is negative, with where they start and the log's size. A log that nothing
// has been written to is empty.
func (l Logs) Read(key LogKey, offset, limit int64) (data []byte, start, size int64, err error) {
	var log io.ReaderAt
	if l.Bucket != nil {
		log = l.segments(key)
		size, err = l.segments(key).size()
	} else {
		var file *os.File
		if file, err = os.Open(l.path(key)); err == nil {
			defer func() { err = errors.Join(err, file.Close()) }()
			log = file
			size, err = file.Seek(0, io.SeekEnd)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, 0, nil
	} else if err != nil {
		return nil, 0, 0, err
	}
	if offset < 0 {
		offset += size
	}
	start = min(max(offset, 0), size)
	data = make([]byte, min(limit, size-start))
	n, err := log.ReadAt(data, start)
	if errors.Is(err, io.EOF) { // it has just been rewritten
		err = nil
	}
	return data[:n], start, size, err
}

// Tail returns the last lines of a log, within its last 2 KiB.
func (l Logs) Tail(key LogKey, lines int) (string, error) {
	const window = 2 << 10
	data, _, _, err := l.Read(key, -window, window)
	return LastLines(data, lines), err
}

// LastLines returns the last n lines of the end of a log, as valid text.
func LastLines(data []byte, n int) string {
	lines := strings.Split(strings.TrimRight(strings.ToValidUTF8(string(data), ""), "\n"), "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}

// Remove deletes a run's logs.
func (l Logs) Remove(run string) error {
	if l.Bucket != nil {
		return removeAll(l.Bucket, "logs/"+run+"/")
	}
	return os.RemoveAll(filepath.Join(l.Dir, run))
}
