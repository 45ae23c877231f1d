package tasks

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// contentEncodings lists a body's encodings in the order in which they were applied.
// The client has already undone a gzip that it asked for itself.
func contentEncodings(header http.Header) []string {
	all := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ","))
	return strings.FieldsFunc(all, func(r rune) bool { return r == ',' || r == ' ' })
}

// namedForEncoding reports whether a file's name asks for the body as it was sent.
func namedForEncoding(name string, header http.Header) bool {
	encoding := map[string]string{".gz": "gzip", ".tgz": "gzip", ".br": "br", ".zst": "zstd"}[filepath.Ext(name)]
	return slices.Equal(contentEncodings(header), []string{encoding})
}

func decompressed(body io.Reader, header http.Header) (io.Reader, error) {
	for _, encoding := range slices.Backward(contentEncodings(header)) {
		buffered := bufio.NewReader(body)
		_, err := buffered.Peek(1)
		if errors.Is(err, io.EOF) {
			return buffered, nil // as after a HEAD, which names an encoding and sends nothing
		} else if err != nil {
			return nil, err
		}
		body, err = decompressor(buffered, encoding)
		if err != nil {
			return nil, fmt.Errorf("its Content-Encoding is %q: %w", encoding, err)
		}
	}
	return body, nil
}

func decompressor(body *bufio.Reader, encoding string) (io.Reader, error) {
	switch encoding {
	case "identity", "none", "utf-8", "utf8", "binary", "aws-chunked": // servers send these for a plain body
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		// Some servers leave out the zlib header, which RFC 1950 makes a multiple of 31.
		start, _ := body.Peek(2) // a shorter body fails as it is read
		if len(start) == 2 && start[0]&0x0f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0 {
			return zlib.NewReader(body)
		}
		return flate.NewReader(body), nil
	case "br":
		return brotli.NewReader(body), nil
	case "zstd":
		return zstd.NewReader(body, zstd.WithDecoderConcurrency(1)) // which starts no goroutine to close
	}
	return nil, errors.New("only gzip, deflate, br and zstd can be read")
}
