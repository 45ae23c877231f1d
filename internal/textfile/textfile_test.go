package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFilesAndStreamsDecodeAlike(t *testing.T) {
	for saved, want := range map[string]string{
		"":                              "",
		"é\r\n":                         "é\r\n",
		"\uFEFFé":                       "é",
		"\xff\xfe\xe9\x00\x70\x65":      "é数",
		"\xfe\xff\x00\xe9\x65\x70":      "é数",
		"\xff\xfea\x00b":                "a\uFFFD",
		"\xff\xfea\x00\x00\xd8":         "a\uFFFD",
		"not \xe9 UTF-8 stays as it is": "not \xe9 UTF-8 stays as it is",
	} {
		assert.Equal(t, want, Decode([]byte(saved)))
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(saved))))
		require.NoError(t, err)
		assert.Equal(t, want, string(streamed))
	}
}
