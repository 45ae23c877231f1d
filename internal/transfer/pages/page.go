package pages

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/record"
)

// page is one answer. Its body is valid JSON, or nothing if there was no content.
type page struct {
	body   jsontext.Value
	header http.Header
	// asked is the address that was asked for, and address the one that answered.
	asked, address *url.URL
}

// members goes through an object by its keys, or a list by its positions from 0.
func members(parent jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		if kind := parent.Kind(); kind != '{' && kind != '[' {
			return
		}
		values := jsontext.NewDecoder(bytes.NewBuffer(parent), jsontext.AllowDuplicateNames(true))
		_, _ = values.ReadToken() // it is valid, here and below
		for i := 0; values.PeekKind() != '}' && values.PeekKind() != ']'; i++ {
			key := strconv.Itoa(i)
			if parent.Kind() == '{' {
				name, _ := values.ReadToken()
				key = name.String()
			}
			value, err := values.ReadValue()
			end := int(values.InputOffset())
			if err != nil || !yield(key, parent[end-len(value):end]) {
				return
			}
		}
	}
}

// at follows a path such as data.items. A key may itself hold dots, as @odata.nextLink does.
func at(value jsontext.Value, path string) jsontext.Value {
	if path == "" {
		return value
	}
	for key, member := range members(value) {
		if rest, ok := strings.CutPrefix(path+".", key+"."); ok {
			if found := at(member, strings.TrimSuffix(rest, ".")); found != nil {
				return found
			}
		}
	}
	return nil
}

// search lists the paths in a page's objects whose values are wanted.
func search(value jsontext.Value, depth int, wanted func(key string, value jsontext.Value) bool) (paths []string) {
	if value.Kind() != '{' || depth == 0 {
		return nil
	}
	for key, member := range members(value) {
		if wanted(key, member) {
			paths = append(paths, key)
		}
		for _, path := range search(member, depth-1, wanted) {
			paths = append(paths, key+"."+path)
		}
	}
	return paths[:min(len(paths), 5)]
}

func cleanPath(path string) string { return strings.TrimLeft(strings.TrimPrefix(path, "$."), ".") }

func (p *page) records(path string) (jsontext.Value, error) {
	list := at(p.body, cleanPath(path))
	if list.Kind() != '[' || len(bytes.TrimSpace(list[1:len(list)-1])) == 0 {
		if said := p.reportedError(); said != nil {
			return nil, fmt.Errorf("it has an error in place of its records: %s", phrase.Clip(string(said), 300))
		}
	}
	switch {
	case p.body == nil, list.Kind() == 'n' && path != "":
		return jsontext.Value("[]"), nil
	case list.Kind() == '[':
		return list, nil
	}
	problem := "it is not a list of records"
	if path != "" {
		problem = "it has no list at " + path
	}
	if lists := search(p.body, 3, func(_ string, value jsontext.Value) bool { return value.Kind() == '[' }); len(lists) > 0 {
		return nil, fmt.Errorf("%s; set from.records to the path of the list, which may be %s", problem, strings.Join(lists, " or "))
	}
	return nil, fmt.Errorf("%s; it begins %s", problem, record.Value{Kind: record.Text, Data: p.body}.Quoted())
}

// reportedError is what some APIs answer with the status 200.
func (p *page) reportedError() jsontext.Value {
	for key, value := range members(p.body) {
		if (key == "error" || key == "errors") && !isNothing(value) && string(value) != "0" {
			return value
		}
	}
	return nil
}

func isNothing(value jsontext.Value) bool {
	return slices.Contains([]string{"", "null", "false", `""`, "[]", "{}"}, string(value))
}

var (
	links   = regexp.MustCompile(`<([^>]*)>([^<]*)`)
	relNext = regexp.MustCompile(`(?i);\s*rel\s*=\s*(next\b|"([^"]*\s)?next(\s[^"]*)?")`)
	// cursorName takes next_page to page, and nextPageToken to PageToken.
	cursorName = regexp.MustCompile(`(?i)^(?:.*\.)?(?:next[-_]?)?`)
)

// following gives the next page's address, or nil. A page that shows there is more, and that next does not lead on from, is refused.
func (p *page) following(api API, read progress) (*url.URL, error) {
	path := cleanPath(api.Next)
	if strings.EqualFold(path, "none") {
		return nil, nil
	} else if api.Paging != "" {
		return p.counted(api, read)
	}
	if target := p.link(); target != "" && (path == "" || strings.EqualFold(path, "link")) {
		return p.resolve(target)
	}
	var next jsontext.Value
	if path != "" {
		next = at(p.body, path)
	}
	if isNothing(next) {
		return nil, p.checkLast(api, read, next == nil && read.pages == 1)
	} else if p.endsBeside(path) {
		return nil, nil
	}
	v := record.FromJSON(next)
	text := string(v.Data)
	switch lower := strings.ToLower(text); {
	case v.Kind != record.String && v.Kind != record.Integer:
		return nil, fmt.Errorf("its %s is %s, which is neither an address nor a cursor", path, v.Quoted())
	case api.Cursor != "":
	case strings.HasPrefix(lower, "http://"), strings.HasPrefix(lower, "https://"), text[0] == '/', strings.Contains(text, "?"):
		return p.resolve(text)
	}
	return withParameter(p.asked, cmp.Or(api.Cursor, cursorParameter(path, p.asked.Query(), v.Kind)), text), nil
}

func (p *page) link() string {
	for _, link := range links.FindAllStringSubmatch(strings.Join(p.header.Values("Link"), ","), -1) {
		if relNext.MatchString(link[2]) {
			return link[1]
		}
	}
	return ""
}

func (p *page) resolve(target string) (*url.URL, error) {
	next, err := p.address.Parse(strings.ReplaceAll(target, " ", "%20"))
	if err != nil || next.Scheme != "http" && next.Scheme != "https" {
		return nil, errors.New("the next page's address is not a valid one of HTTP")
	}
	next.Fragment = ""
	return next, nil
}

// cursorParameter names the parameter after the cursor's own key.
func cursorParameter(path string, query url.Values, kind record.Kind) string {
	name := cursorName.ReplaceAllString(path, "")
	switch {
	case name != "":
		return strings.ToLower(name[:1]) + name[1:]
	case kind == record.Integer && query.Has("offset"):
		return "offset"
	case kind == record.Integer && query.Has("page"):
		return "page"
	}
	return "cursor"
}

// withParameter sets one parameter, and leaves the others as they were written.
func withParameter(address *url.URL, name, value string) *url.URL {
	name = url.QueryEscape(name)
	others := slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		return key == "" || key == name
	})
	next := *address
	next.RawQuery = strings.Join(append(others, name+"="+url.QueryEscape(value)), "&")
	return &next
}
