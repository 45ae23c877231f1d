package dolphin

import (
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (k *taskWriter) writeHTTP() {
	method := strings.ToUpper(k.params.text("httpMethod"))
	options := draft.Fields("method", method, "url", k.scope.template(k.params.text("url"), pasted).String())
	fields := &draft.Map{}
	for _, p := range k.params.objects("httpParams", "httpRequestParams") {
		section := map[string]*draft.Map{"PARAMETER": options.Section("query"), "HEADERS": options.Section("headers"), "BODY": fields}[p.text("httpParametersType")]
		if section == nil {
			k.Notef(draft.LeftOut, k.at, "the HTTP parameter %s is of an unknown type", p.text("prop"))
		} else if p.text("prop") != "" {
			section.Set(p.text("prop"), draft.Text(k.scope.plain(p.script("value"))))
		}
	}
	if body := k.params.text("httpBody", "httpRequestBody"); body != "" && method != "GET" && method != "HEAD" {
		options.Set("body", block(k.scope.plain(body)))
		if !hasKey(options.Section("headers"), "content-type") {
			options.Section("headers").Set("Content-Type", draft.Text("application/json"))
		}
		if len(fields.Keys()) > 0 {
			k.Notef(draft.LeftOut, k.at, "its BODY parameters are not merged into its body: %s", strings.Join(fields.Keys(), ", "))
		}
	} else if len(fields.Keys()) > 0 && method != "GET" && method != "HEAD" {
		options.Set("json", quoted(fields))
	}
	condition := k.scope.plain(k.params.text("condition"))
	switch check := k.params.text("httpCheckCondition"); check {
	case "STATUS_CODE_CUSTOM":
		options.Set("expect", draft.Fields("status", condition))
	case "BODY_CONTAINS", "BODY_NOT_CONTAINS":
		options.Set("expect", draft.Fields(strings.ToLower(strings.TrimPrefix(check, "BODY_")), condition))
		k.Notef(draft.Approximated, k.at, "the status must now be 2xx as well, and an empty body is no failure in itself")
	default:
		options.Set("expect", draft.Fields("status", "200"))
	}
	if wait := k.params.number("connectTimeout") + k.params.number("socketTimeout"); wait > 0 && !k.out.Fields.Has("timeout") {
		k.out.Fields.Set("timeout", draft.Text(pipeline.Duration(time.Duration(wait)*time.Millisecond).String()))
	}
	k.out.Do("http", options.Pruned())
}

func hasKey(m *draft.Map, key string) bool {
	return slices.ContainsFunc(m.Keys(), func(other string) bool { return strings.EqualFold(other, key) })
}

// quoted keeps the values of a JSON body from being read as numbers or booleans.
func quoted(fields *draft.Map) *draft.Map {
	for _, key := range fields.Keys() {
		fields.Set(key, draft.Quoted(fields.Get(key).(draft.Text)))
	}
	return fields
}
