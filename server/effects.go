package server

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/phrase"
)

// effectKey is where the context of an audited request holds its effect.
type effectKey struct{}

// noteEffect tells the audit trail what a request did, from the bodies of the request and of its answer.
// Only the fields that are named here are kept, since others may hold secrets.
func noteEffect[In, Out any](ctx context.Context, in *In, out *Out) {
	const longest = 2000
	effect, audited := ctx.Value(effectKey{}).(*api.Effect)
	if !audited {
		return
	}
	if dry, _ := fieldOf(in, "DryRun").(bool); dry {
		effect.Detail = "nothing, as it was a dry run"
		return
	}
	answer := fieldOf(out, "Body")
	failures := failedTests(answer)
	parts := append(append(describeAnswer(answer), describeRequest(fieldOf(in, "Body"))...), failures...)
	*effect = api.Effect{Detail: phrase.Clip(strings.Join(parts, "; "), longest), Failed: len(failures) > 0}
}

// fieldOf gives a field of a route's input or output, or what that points to. It is nil if there is none.
func fieldOf[Struct any](of *Struct, name string) any {
	if of == nil {
		return nil
	}
	field := reflect.Indirect(reflect.ValueOf(of).Elem().FieldByName(name))
	if !field.IsValid() {
		return nil
	}
	return field.Interface()
}

func failedTests(answer any) (failures []string) {
	switch answer := answer.(type) {
	case api.ConnectionTest:
		if answer.Error != "" {
			failures = append(failures, answer.Error)
		}
	case api.List[api.ChannelTest]:
		for _, test := range answer.Items {
			if test.Error != "" {
				failures = append(failures, test.Channel+": "+test.Error)
			}
		}
	}
	return failures
}

func describeAnswer(answer any) []string {
	one := func(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }
	switch a := answer.(type) {
	case api.Applied:
		return describeApplied(a)
	case imported:
		return describeApplied(a.Applied)
	case api.Pipeline:
		return one("it is now at version %d%s", a.Version, ifSo(a.Draft, ", with a draft"))
	case api.List[api.Pipeline]:
		return derive.Each(a.Items, func(p api.Pipeline) string { return p.Name })
	case api.Run:
		return one("%srun %s of %s for %s", ifSo(a.Launch.DryRun, "dry "), a.ID, a.Pipeline, a.Date)
	case api.Backfill:
		return one("backfill %s of %s, from %s to %s", a.ID, a.Pipeline, a.First, a.Last)
	case api.Repair:
		return one("repair %s of %s, from %s to %s", a.ID, a.Subject(), a.First, a.Last)
	case api.Accepted:
		return one("%s for %s", a.Label(), strings.Join(a.Dates, ", "))
	case api.Pool:
		return one("its size is now %d", a.Size)
	case api.BusinessDate:
		return one("it is now %s", a.Date)
	case api.Upload:
		return one("%d bytes", a.Size)
	case api.Token:
		return describeToken(a)
	}
	return nil
}

func describeApplied(applied api.Applied) (parts []string) {
	for _, p := range applied.Pipelines {
		if p.Change != api.Unchanged && p.Change != api.Kept {
			parts = append(parts, fmt.Sprintf("%s pipeline %s", p.Change, p.Name))
		}
	}
	for _, c := range applied.Changes {
		parts = append(parts, fmt.Sprintf("%s %s %s", c.Change, c.Kind, c.Name))
	}
	return parts
}

func describeToken(t api.Token) []string {
	limits := ifSo(t.Project != "", ", in project "+t.Project) + ifSo(t.Role != "", ", as "+string(t.Role)) +
		ifSo(len(t.Groups) > 0, ", for the groups "+strings.Join(t.Groups, ", "))
	return []string{fmt.Sprintf("token %s, %q, of %s%s", t.ID, t.Name, t.User, limits)}
}

func describeRequest(request any) (parts []string) {
	note := func(so bool, text string) {
		if so {
			parts = append(parts, text)
		}
	}
	switch r := request.(type) {
	case api.UserChange:
		note(r.Password != "", "set the password")
		note(r.Admin != nil && *r.Admin, "an administrator")
		note(r.Admin != nil && !*r.Admin, "not an administrator")
		note(r.Disabled != nil && *r.Disabled, "disabled")
		note(r.Disabled != nil && !*r.Disabled, "enabled")
	case api.Start:
		note(len(r.Params) > 0, "gave "+strings.Join(derive.Keys(r.Params), ", "))
	case api.BackfillRequest:
		note(len(r.Params) > 0, "gave "+strings.Join(derive.Keys(r.Params), ", "))
	case api.Steering:
		note(len(r.Params) > 0, "changed "+strings.Join(derive.Keys(r.Params), ", "))
		note(len(r.Drop) > 0, "dropped "+strings.Join(r.Drop, ", "))
		note(r.Latest, "on the newest version")
	}
	return parts
}

func ifSo(so bool, text string) string {
	if so {
		return text
	}
	return ""
}
