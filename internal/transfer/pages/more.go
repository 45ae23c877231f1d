package pages

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// How APIs name what tells of further pages, in lower case and without hyphens or underscores. Headers lose their X- too.
var (
	nextKey = regexp.MustCompile(
		`^(@odata\.)?(next(page|records|results)?|continuation)(cursor|link|url|uri|href|token|offset|marker|number){0,2}$`,
	)
	moreKey  = regexp.MustCompile(`^(has(more|next)|more)(pages?|results|records|items|data)?$`)
	lastKey  = regexp.MustCompile(`^(done|(is)?last(page)?|endofstream)$`)
	pagesKey = regexp.MustCompile(`^((wp)?totalpages?|pagecount|(num|nb)?pages|lastpage)$`)
	totalKey = regexp.MustCompile(`^((wp)?total(count|size|results|records|items|elements|entries|rows|hits)?|(@odata\.)?count|numfound)$`)

	separators = strings.NewReplacer("-", "", "_", "")
)

func plainKey(key string) string { return separators.Replace(strings.ToLower(key)) }

// progress counts what has been read, with the current page. Of the records, that has some.
type progress struct{ pages, records, onPage int64 }

// signs is what a page tells of those after it. Each is the path or the header that tells it.
type signs struct {
	// more says so outright, way leads on, and short is a total that has not been reached.
	more, way, short string
	last             bool
}

func (p *page) signs(api API, read progress) (s signs) {
	note := func(name, key, value string) {
		n, notNumber := strconv.ParseInt(strings.Trim(value, `"`), 10, 64)
		switch key = plainKey(key); {
		case value == "true" && moreKey.MatchString(key), value == "false" && lastKey.MatchString(key):
			s.more = cmp.Or(s.more, name)
		case value == "false" && moreKey.MatchString(key):
			s.last = true
		case nextKey.MatchString(key) && !isNothing(jsontext.Value(value)):
			s.way = cmp.Or(s.way, name)
		case notNumber != nil:
		case n > read.pages && pagesKey.MatchString(key), n > read.records && totalKey.MatchString(key):
			s.short = cmp.Or(s.short, name)
		case n == read.pages && pagesKey.MatchString(key),
			n == read.records && totalKey.MatchString(key) && read.pages > 1: // on the first, it may count only that page
			s.last = true
		}
	}
	var walk func(prefix string, object jsontext.Value, depth int)
	walk = func(prefix string, object jsontext.Value, depth int) {
		for key, value := range members(object) {
			if value.Kind() != '[' {
				note(prefix+key, key, string(value[:min(len(value), 32)]))
			}
			if value.Kind() == '{' && depth > 1 {
				walk(prefix+key+".", value, depth-1)
			}
		}
	}
	if p.body.Kind() == '{' {
		walk("", p.body, 3+strings.Count(api.Records, "."))
	}
	for name, values := range p.header {
		note("header "+name, strings.TrimPrefix(strings.TrimPrefix(name, "X-"), "Pagination-"), values[0])
	}
	if p.link() != "" {
		s.way = cmp.Or(s.way, "Link header")
	}
	return s
}

// checkLast refuses a page that next does not lead on from, if it shows that there are more. Once next has been found, a total is not
// held against it, since that may be an estimate.
func (p *page) checkLast(api API, read progress, neverFound bool) error {
	s := p.signs(api, read)
	sign := s.more
	if neverFound {
		sign = cmp.Or(s.way, s.more, s.short)
	}
	switch {
	case sign == "":
		s.logShort(api, read)
		return nil
	case api.Next != "":
		return fmt.Errorf("it has no %s, though its %s shows that there are more pages; correct from.next, or use from.paging", api.Next, sign)
	}
	return fmt.Errorf("its %s shows that there are more pages; set from.next to the path of the next one's address or cursor, "+
		"from.paging to page or offset, or next: none to read only this one", sign)
}

func (s signs) logShort(api API, read progress) {
	if s.short != "" {
		api.Logf("the pages ended after %d records, which is short of the last one's %s", read.records, s.short)
	}
}

// endsBeside reports whether the object that holds a cursor says that no page follows, as GraphQL's does.
func (p *page) endsBeside(path string) bool {
	for key, value := range members(at(p.body, path[:max(strings.LastIndexByte(path, '.'), 0)])) {
		if value.Kind() == 'f' && moreKey.MatchString(plainKey(key)) {
			return true
		}
	}
	return false
}

// counted gives the next page by its number or its offset, until one is empty or says that it is the last.
func (p *page) counted(api API, read progress) (*url.URL, error) {
	name, step := cmp.Or(api.Cursor, api.Paging), read.onPage
	written := p.asked.Query().Get(name)
	if api.Paging == "page" {
		step = 1
	} else if written == "" {
		written = "0"
	}
	n, err := strconv.ParseInt(written, 10, 64)
	if err != nil { // to guess would miss a page of an API that counts from 0
		return nil, fmt.Errorf(
			"from.paging needs the url to say where it starts, as with %s=1 or %[1]s=0; from.cursor names another parameter",
			name,
		)
	}
	switch s := p.signs(api, read); {
	case read.onPage == 0 && s.more != "" && step == 0:
		return nil, fmt.Errorf("it has no records, though its %s shows that there are more", s.more)
	case s.more == "" && (read.onPage == 0 || s.last && s.short == ""):
		s.logShort(api, read)
		return nil, nil
	}
	return withParameter(p.asked, name, strconv.FormatInt(n+step, 10)), nil
}
