package activities

import (
	"encoding/base64"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testenv"
)

// encoders prints $K as programs really write it, and in pairs of those ways.
const encoders = `
python3 -c '
import html, json, os, shlex, urllib.parse as url
k = os.environ["K"]
ways = [json.dumps, repr, shlex.quote]
for way in ways + [ascii, html.escape, url.quote, url.quote_plus, lambda k: repr(k.encode()), lambda k: json.dumps(k, ensure_ascii=False)]:
    print(way(k))
for outer in ways:
    for inner in ways:
        print(outer(inner(k)))
'
printf '%q\n' "$K"
exec 2>&1
set -x
: "$K" "{\"key\": \"$K\"}"`

func TestSecretIsMaskedHoweverItIsEscaped(t *testing.T) {
	testenv.Program(t, "python3")
	testenv.Program(t, "bash")
	random := rand.New(rand.NewPCG(3, 4))
	awkward := []rune("\"'\\&<> /+%$`!#é数😀\t\n\x01")
	for range 12 {
		some := func() string {
			return string([]rune{awkward[random.IntN(len(awkward))], awkward[random.IntN(len(awkward))]})
		}
		secret := some() + "hunter" + some() + "2wo" + some()
		command := exec.Command("bash", "-c", encoders)
		command.Env = append(command.Environ(), "K="+secret)
		printed, err := command.Output()
		require.NoError(t, err)

		m := &masker{}
		m.add(secret)
		whole := m.text(string(printed))
		require.NotContains(t, whole, "hunter", "%q", secret)
		require.NotContains(t, whole, "2wo", "%q", secret)

		var streamed, held []byte
		for _, b := range printed {
			held = append(held, b)
			masked, consumed := m.stream(held, false)
			streamed, held = append(streamed, masked...), held[consumed:]
		}
		require.Equal(t, whole, string(streamed)+m.text(string(held)), "%q", secret)
	}
}

func TestSecretIsMaskedWithinBase64(t *testing.T) {
	m := &masker{}
	m.add("correct-horse-battery")
	for _, user := range []string{"a:", "ab:", "abc:"} {
		masked := m.text(base64.StdEncoding.EncodeToString([]byte(user + "correct-horse-battery")))
		require.Less(t, len(masked), 16, masked)
	}
	require.Equal(t, "correct horse", m.text("correct horse"))
}

func TestSecretThatACutHalvesIsMasked(t *testing.T) {
	m := &masker{}
	m.add(`top"secret-value`)
	masked := string(m.afterGap([]byte(`\"secret-value` + strings.Repeat(".", 100) + "end")))
	require.NotContains(t, masked, "value")
	require.Contains(t, masked, "...end")
}
