package control

import (
	"bytes"
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// A password that is typed into a connection's URL is moved into a secret, and
// a word takes its place. Unlike a reference, the word needs no quoting in YAML.
var (
	typedPassword = regexp.MustCompile(`(?i)^[^/]+://[^/:]*:([^/]+)@|[?&;](?:password|pwd)=([^&;]+)`)
	sealedWord    = regexp.MustCompile(`sealed-[a-z2-7]{14}`)
)

// sealPassword returns a URL without its typed password, which it adds to found.
func sealPassword(connection, address string, found map[string]string) string {
	at := typedPassword.FindStringSubmatchIndex(address)
	if at == nil {
		return address
	}
	start, end, unescape := at[2], at[3], url.PathUnescape
	if start < 0 {
		start, end, unescape = at[4], at[5], url.QueryUnescape
	}
	password, err := unescape(address[start:end])
	if err != nil {
		password = address[start:end]
	}
	// The colon may be that of a reference in the user's place.
	if strings.Contains(address[start:end], "${") || strings.Count(address[:start], "${") > strings.Count(address[:start], "}") || sealedWord.FindString(password) == password {
		return address
	}
	word := "sealed-" + derivedID(connection, address[:start], address[end:])
	found[word] = password
	return address[:start] + word + address[end:]
}

// sealPasswords changes settings in place.
func sealPasswords(settings pipeline.Settings, found map[string]string) {
	for name, c := range settings.Connections {
		settings.Connections[name] = pipeline.Connection{URL: pipeline.Text(sealPassword(name, string(c.URL), found))}
	}
	for name, r := range settings.Repositories {
		settings.Repositories[name] = pipeline.Repository{URL: pipeline.Text(sealPassword(name, string(r.URL), found)), Ref: r.Ref}
	}
}

// sealProjectFile does the same to the text of project.yaml, for all its profiles.
func sealProjectFile(data []byte, found map[string]string) ([]byte, error) {
	spellings := []func(string) string{
		func(text string) string { return text },
		func(text string) string { return strings.ReplaceAll(text, "'", "''") },
		strconv.Quote,
	}
	for _, entry := range addressesIn(data) {
		address := entry.Value.Text
		sealed := sealPassword(entry.Key.Text, address, found)
		for _, spell := range spellings {
			data = bytes.ReplaceAll(data, []byte(spell(address)), []byte(spell(sealed)))
		}
	}
	for _, entry := range addressesIn(data) {
		if sealPassword(entry.Key.Text, entry.Value.Text, found) != entry.Value.Text {
			return nil, api.Invalid("the password in the URL of %q is written so that it cannot be moved out of the file; use ${secret:NAME} in its place", entry.Key.Text)
		}
	}
	return data, nil
}

// addressesIn pairs the name of each connection and repository in a valid project.yaml with its URL.
func addressesIn(data []byte) (addresses []document.Entry) {
	root, _ := document.Parse("project.yaml", data, pipeline.MaxFileBytes)
	entries := func(n *document.Node, key string) []document.Entry {
		return cmp.Or(n.Get(key), &document.Node{}).Entries
	}
	for _, section := range append([]document.Entry{{Value: root}}, entries(root, "profiles")...) {
		for _, entry := range slices.Concat(entries(section.Value, "connections"), entries(section.Value, "repositories")) {
			addresses = append(addresses, document.Entry{Key: entry.Key, Value: cmp.Or(entry.Value.Get("url"), entry.Value)})
		}
	}
	return addresses
}

// withSealedPasswords turns those words into references.
func withSealedPasswords(settings pipeline.Settings) pipeline.Settings {
	refer := func(address pipeline.Text) pipeline.Text {
		return pipeline.Text(sealedWord.ReplaceAllString(string(address), "$${secret:$0}"))
	}
	settings.Connections, settings.Repositories = maps.Clone(settings.Connections), maps.Clone(settings.Repositories)
	for name, c := range settings.Connections {
		settings.Connections[name] = pipeline.Connection{URL: refer(c.URL)}
	}
	for name, r := range settings.Repositories {
		settings.Repositories[name] = pipeline.Repository{URL: refer(r.URL), Ref: r.Ref}
	}
	return settings
}
