package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A compressed file may hold defaultExpansion times its size, or freeExpansion if that is more.
const (
	defaultExpansion = 200
	freeExpansion    = 16 << 20
)

func checkExpansion(stored, expanded int64, limit int) error {
	limit = cmp.Or(limit, defaultExpansion)
	if expanded > freeExpansion && expanded/int64(limit) > stored {
		return fmt.Errorf("it expands to more than the limit of %d times its size; if that is right, raise from.max_expansion", limit)
	}
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// decompress goes by a file's first bytes, since a download may have been unpacked under its old name.
func decompress(file io.Reader, limit int) (_ io.ReadCloser, err error) {
	in := bufio.NewReaderSize(file, 256<<10)
	magic, err := in.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	e := &expansion{stored: &counter{Reader: in}, limit: limit}
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		e.ReadCloser, err = gzip.NewReader(e.stored)
	case string(magic) == "\x28\xb5\x2f\xfd", string(magic) == "\x50\x2a\x4d\x18":
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(e.stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err == nil {
			e.ReadCloser = decoder.IOReadCloser()
		}
	case string(magic) == "PK\x03\x04", string(magic) == "\xd0\xcf\x11\xe0":
		return nil, errors.New("it is a workbook or a ZIP archive; save it as CSV, or unpack it")
	default:
		return io.NopCloser(in), nil
	}
	if err != nil {
		return nil, fmt.Errorf("decompress it: %w", err)
	}
	// Reading ahead refuses a bomb in the time that it takes to unpack, and not to load.
	head, err := io.ReadAll(io.LimitReader(e, freeExpansion+1))
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return readCloser{io.MultiReader(bytes.NewReader(head), e), e}, nil
}

type counter struct {
	io.Reader
	n int64
}

func (c *counter) Read(out []byte) (int, error) {
	n, err := c.Reader.Read(out)
	c.n += int64(n)
	return n, err
}

// expansion is a file's content, up to the limit.
type expansion struct {
	io.ReadCloser
	stored   *counter
	expanded int64
	limit    int
}

func (e *expansion) Read(out []byte) (int, error) {
	n, err := e.ReadCloser.Read(out)
	e.expanded += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, fmt.Errorf("the compressed file is damaged or cut short: %w", err)
	}
	return n, cmp.Or(checkExpansion(e.stored.n, e.expanded, e.limit), err)
}

type plain struct{ io.Writer }

func (plain) Close() error { return nil }

func compress(file io.Writer, compression string) (io.WriteCloser, error) {
	switch compression {
	case ".gz":
		return gzip.NewWriter(file), nil
	case ".zst":
		return zstd.NewWriter(file, zstd.WithEncoderConcurrency(1))
	}
	return plain{file}, nil
}
