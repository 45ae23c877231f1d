// Package textfile turns the bytes of users' files into text. Every reader of such a file goes through it.
//
// A file is UTF-8, or UTF-16 if a byte-order mark says so. The mark is dropped.
// Line ends, and bytes that are not UTF-8, are left for the caller to judge.
package textfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode gives a file's text.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(decoder(), data) // the decoder has no errors: broken UTF-16 becomes U+FFFD
	return string(text)
}

// NewReader is Decode for a stream.
func NewReader(file io.Reader) io.Reader { return transform.NewReader(file, decoder()) }
