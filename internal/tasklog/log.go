// Package tasklog keeps an attempt's log on its worker, unmasked and bounded.
//
// The log's start is one file. Once that has reached the limit, or the disk is
// nearly full, the log overflows: what follows goes to pieces in a folder beside
// the file, of which only the newest two are kept. All state is in those files,
// so the worker and the relay of its processes can each add to it.
package tasklog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/tideway-dev/tideway/internal/disk"
)

const (
	// DefaultLimit is the size past which a log loses its middle.
	DefaultLimit = 1 << 30
	// SmallestLimit leaves room for a start and an end that are worth reading.
	SmallestLimit = 64 << 10

	largestPiece = 1 << 20
	// assuredStart is how much of a log's start is written even to a disk that is nearly full.
	assuredStart = 64 << 10
)

// Log is an attempt's log.
type Log struct {
	// Path is the file that holds its start.
	Path string
	// Limit is the most that is kept of it; 0 is DefaultLimit.
	Limit int64
	// Outputs are the keys whose printed values must outlast a cut.
	Outputs []string
}

func (l Log) limit() int64 {
	if l.Limit == 0 {
		return DefaultLimit
	}
	return l.Limit
}

func (l Log) pieceSize() int64 { return min(l.limit()/4, largestPiece) }

// StartLimit is the most that is kept of the log's start.
func (l Log) StartLimit() int64 { return l.limit() - 2*l.pieceSize() }

func (l Log) piecesDir() string { return l.Path + ".end" }

// piece is a part of the log that is not in its first file.
type piece struct {
	path   string
	offset int64 // in the whole log
}

func (l Log) pieceAt(offset int64) piece {
	return piece{fmt.Sprintf("%s/%019d", l.piecesDir(), offset), offset}
}

// pieces lists them, oldest first.
func (l Log) pieces() ([]piece, error) {
	entries, err := os.ReadDir(l.piecesDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var pieces []piece
	for _, entry := range entries {
		if offset, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
			pieces = append(pieces, l.pieceAt(offset))
		}
	}
	return pieces, err
}

// Append adds to the log.
func (l Log) Append(data []byte) error {
	pieces, err := l.pieces()
	if err != nil {
		return err
	}
	if len(pieces) == 0 {
		size, rest, err := appendUpTo(l.Path, data, l.startRoom)
		if err != nil || len(rest) == 0 {
			return err
		}
		if err := os.Mkdir(l.piecesDir(), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		data, pieces = rest, []piece{l.pieceAt(size)}
	}
	for {
		last := pieces[len(pieces)-1]
		size, rest, err := appendUpTo(last.path, data, func(size int64) int64 { return l.pieceSize() - size })
		if err != nil || len(rest) == 0 {
			return err
		}
		for _, old := range pieces[:len(pieces)-1] {
			if err := os.Remove(old.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		data, pieces = rest, []piece{last, l.pieceAt(last.offset + size)}
	}
}

// startRoom is how much the first file may grow. It leaves room for a copy of
// itself, since the server's logs are often on the same disk.
func (l Log) startRoom(size int64) int64 {
	room := disk.RoomAt(l.Path)
	spare := (room.Free - room.Reserve - size) / 2
	return min(l.StartLimit()-size, max(spare, assuredStart-size))
}

// appendUpTo appends as much of data as room allows a file of that size. It returns the new size, and the rest.
func appendUpTo(path string, data []byte, room func(size int64) int64) (size int64, rest []byte, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err = file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, nil, err
	}
	fits := max(min(room(size), int64(len(data))), 0)
	_, err = file.Write(data[:fits])
	return size + fits, data[fits:], err
}

// Cut reports whether a part of the log has been dropped.
func (l Log) Cut() bool {
	pieces, _ := l.pieces() // whoever reads them is told the error
	if len(pieces) == 0 {
		return false
	}
	info, err := os.Stat(l.Path)
	return err == nil && info.Size() < pieces[0].offset
}

// End returns the end of the log, with no gap in it, and its offset in all that
// was written. It covers whatever is kept outside the first file.
func (l Log) End() (data []byte, offset int64, err error) {
	pieces, err := l.pieces()
	if err != nil {
		return nil, 0, err
	}
	if l.Cut() {
		offset = pieces[0].offset
	} else if data, offset, err = readEnd(l.Path, 2*l.pieceSize()); err != nil {
		return nil, 0, err
	}
	for _, p := range pieces {
		content, err := os.ReadFile(p.path)
		if err != nil {
			return nil, 0, err
		}
		data = append(data, content...)
	}
	return data, offset, nil
}

// Whole returns all of a log that is expected to be short, or an error if a part of it was dropped.
func (l Log) Whole() ([]byte, error) {
	end, offset, err := l.End()
	if err != nil || offset == 0 {
		return end, err
	}
	start, err := os.ReadFile(l.Path)
	if err != nil {
		return nil, err
	}
	if int64(len(start)) < offset {
		return nil, errors.New("its output is too long to be kept")
	}
	return append(start[:offset], end...), nil
}

func readEnd(path string, limit int64) (data []byte, offset int64, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, 0, err
	}
	offset = max(size-limit, 0)
	data = make([]byte, size-offset)
	_, err = file.ReadAt(data, offset)
	return data, offset, err
}
