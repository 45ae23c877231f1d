package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Bucket is an object store that several servers share.
type Bucket interface {
	Put(key string, content io.ReadSeeker) error
	// Get wraps fs.ErrNotExist for a key that has no object.
	Get(key string) (io.ReadCloser, error)
	// List gives the objects under a prefix, in order.
	List(prefix string) ([]Object, error)
	Delete(key string) error
}

// Object is an entry of a bucket.
type Object struct {
	Key  string
	Size int64
}

// segmentSize is how much of a log one object holds. An object cannot be added
// to, so each write sends its last segment again.
const segmentSize = 256 << 10

// segments is a log in a bucket.
type segments struct {
	bucket Bucket
	prefix string
}

func (l Logs) segments(key LogKey) segments {
	return segments{l.Bucket, "logs/" + key.Run + "/" + key.Attempt + "/"}
}

func (s segments) key(offset int64) string {
	return fmt.Sprintf("%s%08d", s.prefix, offset/segmentSize)
}

// segment reads the one that holds an offset. One that was never written is empty.
func (s segments) segment(offset int64) ([]byte, error) {
	content, err := s.bucket.Get(s.key(offset))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(content)
	return data, errors.Join(err, content.Close())
}

func (s segments) write(offset int64, data []byte) error {
	if within := offset % segmentSize; within > 0 {
		before, err := s.segment(offset)
		if err != nil {
			return err
		}
		head := make([]byte, within)
		copy(head, before)
		offset, data = offset-within, append(head, data...)
	}
	for ; len(data) > 0; offset += segmentSize {
		size := min(len(data), segmentSize)
		if err := s.bucket.Put(s.key(offset), bytes.NewReader(data[:size])); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

// size ends the log at its first short segment, since any after that are left from before a rewrite.
func (s segments) size() (size int64, err error) {
	objects, err := s.bucket.List(s.prefix)
	for _, object := range objects {
		size += object.Size
		if object.Size < segmentSize {
			break
		}
	}
	return size, err
}

// ReadAt implements io.ReaderAt.
func (s segments) ReadAt(into []byte, offset int64) (n int, err error) {
	for n < len(into) {
		data, err := s.segment(offset + int64(n))
		within := int((offset + int64(n)) % segmentSize)
		if within >= len(data) || err != nil {
			return n, cmp.Or(err, io.EOF)
		}
		n += copy(into[n:], data[within:])
	}
	return n, nil
}

func removeAll(bucket Bucket, prefix string) error {
	objects, err := bucket.List(prefix)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := bucket.Delete(object.Key); err != nil {
			return err
		}
	}
	return nil
}
