package azkaban

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
)

// property is a key and its value, as written.
type property struct {
	key, value string
	at         draft.Origin
}

type properties map[string]*property

// inOrder returns the properties as their files have them.
func (ps properties) inOrder() []*property {
	return slices.SortedFunc(maps.Values(ps), func(a, b *property) int {
		return cmp.Or(cmp.Compare(a.at.File, b.at.File), a.at.Line-b.at.Line, cmp.Compare(a.key, b.key))
	})
}

// with returns ps under top.
func (ps properties) with(top properties) properties { return derive.Overlay(ps, top) }

// text returns a property's value without the spaces around it, and nothing for nil.
func (p *property) text() string {
	if p == nil {
		return ""
	}
	return strings.TrimSpace(p.value)
}

func (p *property) isTrue() bool { return strings.EqualFold(p.text(), "true") }

func (p *property) list() []string { return splitList(p.text()) }

// splitList cuts text at its commas, and leaves out the blank items.
func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// folder holds the *.properties of one folder of a Flow 1.0 project.
type folder struct {
	dir     string
	parent  *folder
	own     properties
	written bool
}

func (f *folder) lookup(key string) *property {
	for ; f != nil; f = f.parent {
		if p := f.own[key]; p != nil {
			return p
		}
	}
	return nil
}

func (f *folder) contains(other *folder) bool {
	return f.parent == nil || f == other || strings.HasPrefix(other.dir, f.dir+"/")
}

var (
	// nodeKey is about a job's place in its flow, and means nothing to the jobs that it embeds.
	nodeKey = regexp.MustCompile(`^(type|dependencies|condition|root\.node|flow\.name)$`)
	// settingKey becomes a field of a task or a pipeline, and not a parameter.
	settingKey = regexp.MustCompile(
		nodeKey.String() + `|^(command(\.\d+)?|working\.dir|env\..*|retries|retry\.backoff|job\.succeed\.on\.failure|failure\.action|(failure|success|notify)\.emails)$`,
	)
	// serverKey asks Azkaban's server for something that has no counterpart.
	serverKey = regexp.MustCompile(
		`^(user\.to\.proxy|execute\.as\.user|obtain\.\w+\.token|job\.notification\..*|flow\.num\.job\.threads|useExecutor|flowPriority)$`,
	)
)
