// Package pages reads the records of a JSON API, one page after another.
package pages

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/transfer/format"
)

// defaultMaxPages ends an API that never does.
const defaultMaxPages = 10_000

// API says where records are.
type API struct {
	URL *url.URL
	// Secret keeps addresses out of messages.
	Secret bool
	// Header goes only to the scheme, host and port of URL.
	Header http.Header
	// Records is the path of the list in each page, such as data.items. Without it, the page is the list.
	Records string
	// Next is the path of the next page's address or cursor, or "link" for the Link header, or "none".
	Next string
	// Paging is "page" or "offset", for an API that has no Next, and whose pages or records are counted.
	Paging string
	// Cursor is the parameter that takes a cursor or the count.
	Cursor   string
	MaxPages int
	Logf     func(format string, args ...any)
}

// Open starts at the first page. Nothing is fetched until a row is asked for.
func (api API) Open(ctx context.Context) record.Reader {
	return &reader{api: api, ctx: ctx, next: api.URL, visited: map[[sha256.Size]byte]int{}}
}

type reader struct {
	format.Objects
	api API
	ctx context.Context
	// next is nil after the last page.
	next *url.URL
	page int
	// current is the page whose records are being read, and taken counts those of all pages.
	current *page
	taken   int64
	visited map[[sha256.Size]byte]int
	// list is the digest of the last page's records, and records the way through them.
	list    [sha256.Size]byte
	records *jsontext.Decoder
	place   record.Place
}

func (r *reader) Place() record.Place { return r.place }
func (r *reader) Close() error        { return nil }

func (r *reader) Next() (record.Row, error) {
	for r.records == nil || r.records.PeekKind() == ']' {
		if err := r.leave(); err != nil {
			return nil, fmt.Errorf("%s: %w", r.place.Source, err)
		} else if r.next == nil {
			return nil, io.EOF
		}
		r.page++
		r.place = record.Place{Source: fmt.Sprint("page ", r.page), Unit: "record"}
		if !r.api.Secret { // without the login and the query, which may be credentials
			r.place.Source += " of " + r.next.Scheme + "://" + r.next.Host + r.next.EscapedPath()
		}
		if err := r.turn(); err != nil {
			return nil, fmt.Errorf("%s: %w", r.place.Source, err)
		}
	}
	r.place.Number++
	object, err := r.records.ReadValue()
	if err != nil {
		return nil, r.place.Fault("", format.JSONError(err))
	}
	row, err := r.Row(object)
	if err != nil {
		return nil, r.place.Fault("", err)
	}
	return row, nil
}

const cursorHint = "set from.cursor to the parameter that takes the cursor or the count"

// turn fetches the next page, and finds its records.
func (r *reader) turn() error {
	address := sha256.Sum256([]byte(r.next.String()))
	if earlier := r.visited[address]; earlier > 0 {
		return fmt.Errorf("next leads back to page %d, so the pages loop; %s", earlier, cursorHint)
	} else if limit := cmp.Or(r.api.MaxPages, defaultMaxPages); r.page > limit {
		return fmt.Errorf("the API exceeds the limit of %d pages; if that is right, raise from.max_pages", limit)
	}
	r.visited[address] = r.page
	page, err := r.api.fetch(r.ctx, r.next, r.place.Source)
	if err != nil {
		return err
	}
	list, err := page.records(r.api.Records)
	if err != nil {
		return err
	}
	r.records = jsontext.NewDecoder(bytes.NewBuffer(list), jsontext.AllowDuplicateNames(true)) // which have been looked for
	if _, err := r.records.ReadToken(); err != nil {
		return err
	}
	digest := sha256.Sum256(list)
	if digest == r.list && r.records.PeekKind() != ']' {
		return fmt.Errorf("it has the same records as the page before, so the pages loop; %s", cursorHint)
	}
	r.list, r.current = digest, page
	return nil
}

// leave finds the page after one whose records have been read.
func (r *reader) leave() (err error) {
	if r.current != nil {
		r.taken += r.place.Number
		r.next, err = r.current.following(r.api, progress{pages: int64(r.page), records: r.taken, onPage: r.place.Number})
		r.current = nil
	}
	return err
}
