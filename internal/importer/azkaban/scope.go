package azkaban

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/importer/draft"
)

// scope translates the values of properties, as one job, flow or folder sees them.
type scope struct {
	*translator
	lookup func(key string) *property
	// use is told of each property that a value refers to.
	use func(key string, at draft.Origin)
	// output translates ${job:key}, if job is one.
	output func(job, key string, at draft.Origin) (string, bool)
	// reject is told of what cannot be translated.
	reject func(at draft.Origin, reason string)
	// facts are the built-in properties that are known on import.
	facts map[string]string
}

// sharedScope is for definitions that several jobs inherit. Each job that uses
// one translates it again, in its own scope.
func (t *translator) sharedScope(lookup func(string) *property) scope {
	return scope{
		translator: t, lookup: lookup, use: func(string, draft.Origin) {},
		output: func(string, string, draft.Origin) (string, bool) { return "", false },
		reject: func(at draft.Origin, reason string) { t.Notef(draft.LeftOut, at, "%s", reason) },
	}
}

var (
	propertyReference = regexp.MustCompile(`\$\{([a-zA-Z0-9_.]+)\}`)
	outputReference   = regexp.MustCompile(`\$\{([^:{}]+):([^:{}]+)\}`)
	anyReference      = regexp.MustCompile(propertyReference.String() + "|" + outputReference.String() + `|\$\(`)
)

// template translates a property's value.
func (s scope) template(p *property) (out draft.Template) {
	if strings.ContainsRune(p.value, utf8.RuneError) {
		s.reject(p.at, "the value of "+p.key+" is not UTF-8; save "+p.at.File+" in that encoding")
	}
	for rest := p.value; ; {
		match := anyReference.FindStringSubmatchIndex(rest)
		if match == nil {
			return append(out, draft.Piece{Text: rest})
		}
		out = append(out, draft.Piece{Text: rest[:match[0]]})
		piece, end := draft.Piece{Text: rest[match[0]:match[1]]}, match[1]
		switch {
		case match[2] >= 0:
			piece = s.reference(rest[match[2]:match[3]], p.at)
		case match[4] >= 0:
			if ref, ok := s.output(rest[match[4]:match[5]], rest[match[6]:match[7]], p.at); ok {
				piece = draft.Piece{Text: ref, Ref: true}
			}
		default:
			if body, closed := enclosed(rest[end:]); closed {
				if value, ok := s.expression(body, p.at); ok {
					piece, end = value, end+len(body)+1
				}
			}
		}
		out, rest = append(out, piece), rest[end:]
	}
}

// definition returns a property's value for a parameter.
func (s scope) definition(p *property) draft.Text { return draft.Text(s.template(p).String()) }

func (s scope) reference(key string, at draft.Origin) draft.Piece {
	if key == "working.dir" {
		return draft.Piece{Text: "."}
	} else if piece, ok := s.builtin(key, at); ok {
		return piece
	}
	s.use(key, at)
	return draft.Piece{Text: "${" + s.params.Of(key, at) + "}", Ref: true}
}

var (
	startTimes = map[string]string{
		"year": "$[yyyy]", "month": "$[MM]", "day": "$[dd]", "hour": "$[HH]", "minute": "$[mm]", "second": "$[ss]",
		"milliseconds": "${time|format=SSS}", "timezone": "${time|format=VV}", "timestamp": "${time|format=yyyy-MM-dd'T'HH:mm:ss.SSSXXX}",
	}
	builtins = map[string]struct{ reference, difference string }{
		"flow.flowid":      {"${run.pipeline}", ""},
		"flow.projectname": {"${run.project}", ""},
		"flow.uuid":        {"${run.id}", ""},
		"flow.execid":      {"${run.id}", "is not a number"},
		"flow.projectid":   {"${run.project}", "is not a number"},
		"flow.nested.path": {"${task.name}", "leaves out the embedded flows around it"},
		"job.id":           {"${task.name}", ""},
		"job.attempt":      {"${task.attempt}", "counts from 1, not from 0"},
	}
	uploadFact = regexp.MustCompile(
		`^(flow\.(projectversion|projectlastchangedby|projectlastchangeddate|submituser)|job\.(innodes|outnodes)|link\.\w+\.url)$`,
	)
)

// builtin translates one of the properties that Azkaban sets for each execution.
func (s scope) builtin(key string, at draft.Origin) (draft.Piece, bool) {
	name, ok := strings.CutPrefix(key, "azkaban.")
	if !ok || s.lookup(key) != nil {
		return draft.Piece{}, false
	}
	if field, ok := strings.CutPrefix(name, "flow.start."); ok && startTimes[field] != "" {
		s.noteClock(at)
		return draft.Piece{Text: startTimes[field], Ref: true}, true
	} else if b, ok := builtins[name]; ok {
		if b.difference != "" {
			s.Notef(draft.Approximated, at, "${%s} is now %s, which %s", key, b.reference, b.difference)
		}
		return draft.Piece{Text: b.reference, Ref: true}, true
	} else if fact, ok := s.facts[name]; ok {
		return draft.Piece{Text: fact}, true
	} else if uploadFact.MatchString(name) {
		s.Notef(draft.LeftOut, at, "${%s} has no counterpart, and is now the text \"unknown\"", key)
		return draft.Piece{Text: "unknown"}, true
	}
	return draft.Piece{}, false
}

func (t *translator) noteClock(at draft.Origin) {
	t.Notef(draft.Approximated, at, "times are now those for which the run was scheduled, not those at which it started")
	t.askZone()
}

// askZone reports that the zone of Azkaban's clock is not known.
func (t *translator) askZone() {
	if t.mapping.Timezone == "" {
		t.Mapping.Set("timezone", draft.Text(""))
		t.Notef(
			draft.Placeholder,
			draft.Origin{File: draft.MappingFile, Place: "timezone"},
			"times are in UTC until this gives the zone of Azkaban's servers",
		)
	}
}

// static returns a text with its references to properties replaced, if all are known on import.
func (s scope) static(text string) (string, bool) {
	const rounds, longest = 20, 64 << 10
	for range rounds {
		if len(text) > longest || !propertyReference.MatchString(text) {
			break
		}
		text = propertyReference.ReplaceAllStringFunc(text, func(ref string) string {
			if p := s.lookup(ref[2 : len(ref)-1]); p != nil && len(p.value) < 1024 {
				return p.value
			}
			return ref
		})
	}
	return text, !strings.Contains(text, "${")
}
