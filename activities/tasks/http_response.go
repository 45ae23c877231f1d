package tasks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// bodyScan watches a body go by. It holds only its start, and what is needed to find some phrases.
type bodyScan struct {
	start, window []byte
	size          int64
	found         map[string]bool
}

func (b *bodyScan) Write(data []byte) (int, error) {
	b.size += int64(len(data))
	b.start = append(b.start, data[:min(len(data), pipeline.MaxOutputBytes-len(b.start))]...)
	b.window = append(b.window, data...)
	longest := 0
	for phrase, found := range b.found {
		b.found[phrase] = found || bytes.Contains(b.window, []byte(phrase))
		longest = max(longest, len(phrase))
	}
	b.window = append(b.window[:0], b.window[max(len(b.window)-longest, 0):]...)
	return len(data), nil
}

// read judges a response, and gives its outputs.
func (c *httpCall) read(a *activities.Attempt, response *http.Response) (pipeline.Values, error) {
	scan := &bodyScan{found: map[string]bool{}}
	for _, phrase := range slices.Concat(c.contains, c.notContains) {
		scan.found[phrase] = phrase == ""
	}
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // without a charset, the bytes stay
	charset, _ := htmlindex.Get(parameters["charset"])
	text := transform.NewWriter(scan, unicode.BOMOverride(cmp.Or(charset, encoding.Nop).NewDecoder()))

	expected := slices.Contains(c.Expect.Status, response.StatusCode) || len(c.Expect.Status) == 0 && response.StatusCode/100 == 2
	var err error
	if expected {
		err = c.receive(a, response, text)
	} else if body, failure := decompressed(response.Body, response.Header); failure == nil {
		_, _ = io.CopyN(text, body, pipeline.MaxOutputBytes) // the status is the error
	}
	err = cmp.Or(err, text.Close())
	if err != nil {
		return nil, fmt.Errorf("read the response: %w", err)
	}
	a.Logf("%s, %d bytes", response.Status, scan.size)

	says := ""
	if len(a.Spec.Task.SecretOutputs) == 0 && scan.size > 0 {
		says = "; the body is: " + a.Excerpt(string(scan.start), 300)
	}
	if !expected {
		return nil, fmt.Errorf("the status is %s%s", response.Status, says)
	}
	if i := slices.IndexFunc(c.contains, func(phrase string) bool { return !scan.found[phrase] }); i >= 0 {
		return nil, fmt.Errorf("the response lacks %q%s", c.contains[i], says)
	}
	if i := slices.IndexFunc(c.notContains, func(phrase string) bool { return scan.found[phrase] }); i >= 0 {
		return nil, fmt.Errorf("the response holds %q%s", c.notContains[i], says)
	}
	outputs := pipeline.Values{"status": pipeline.NumberValue(strconv.Itoa(response.StatusCode))}
	addContent(outputs, "body", scan.start, scan.size == int64(len(scan.start)))
	// These two are the same content, so if only one is secret the other must go.
	switch secretBody, secretJSON := slices.Contains(a.Spec.Task.SecretOutputs, "body"), slices.Contains(a.Spec.Task.SecretOutputs, "json"); {
	case secretBody && !secretJSON:
		delete(outputs, "json")
	case secretJSON && !secretBody:
		delete(outputs, "body")
	case !outputs["body"].IsText() && c.save == "":
		a.Logf("there is no body output, as the body is too large or is not text; use save to keep it in a file")
	}
	return outputs, nil
}

// receive copies the decompressed body to text, and saves it if the task says so.
func (c *httpCall) receive(a *activities.Attempt, response *http.Response, text io.Writer) error {
	source, save := io.Reader(response.Body), c.save
	if namedForEncoding(save, response.Header) {
		if err := saveFile(a.InDir(save), source); err != nil {
			return err
		}
		file, err := os.Open(a.InDir(save))
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // it was only read
		source, save = file, ""
	}
	body, err := decompressed(source, response.Header)
	if err != nil {
		return err
	}
	if save != "" {
		return saveFile(a.InDir(save), io.TeeReader(body, text))
	}
	_, err = io.Copy(text, body)
	return err
}

// addContent outputs text under a key, and also as json if it is JSON. What cannot
// be output is withheld. Unless whole, the content is only the start of the text.
func addContent(outputs pipeline.Values, key string, content []byte, whole bool) {
	tooLarge := pipeline.Withheld(
		fmt.Sprintf("the %s is too large for the limit of %d KiB for outputs; pass it in a file", key, pipeline.MaxOutputBytes>>10),
	)
	if !whole {
		outputs[key], outputs["json"] = tooLarge, tooLarge
		return
	}
	if !utf8.Valid(content) {
		notText := pipeline.Withheld(fmt.Sprintf("the %s is not UTF-8 text; pass it in a file", key))
		outputs[key], outputs["json"] = notText, notText
		return
	}
	offer := func(key string, value pipeline.Value) {
		outputs[key] = value
		if !activities.OutputsFit(outputs) {
			outputs[key] = tooLarge
		}
	}
	outputs[key] = tooLarge // so that json leaves room for the reason
	var parsed pipeline.Value
	if json.Unmarshal(content, &parsed) == nil {
		offer("json", parsed.Typed())
	}
	offer(key, pipeline.TextValue(string(content)))
}

// saveFile writes a file whole or not at all, so that nothing takes half a download for the whole.
func saveFile(path string, content io.Reader) error {
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part")
	if err := files.Replace(partial, content, 0o644); err != nil {
		_ = os.Remove(partial) // it may not have been made
		return err
	}
	return os.Rename(partial, path)
}
