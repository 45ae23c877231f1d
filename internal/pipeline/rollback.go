package pipeline

import (
	"reflect"
	"sync"

	"github.com/tideway-dev/tideway/internal/derive"
)

// KeepParams gives the pipeline the parameters of a version that was rolled back to, wherever
// it has them as they were before an edit. For example, with days restored to 3 while
// project.yaml still says 30, an edit of a pool keeps 3, and an edit of days to 7 gives 7.
func (p *Pipeline) KeepParams(restored, beforeEdit *Pipeline) {
	for name := range derive.Overlay(restored.Params, beforeEdit.Params) {
		if !sameParam(p, beforeEdit, name) || sameParam(p, restored, name) {
			continue
		}
		value, ok := restored.Params[name]
		if !ok {
			continue // a parameter that is new since then changes nothing that the version reads
		}
		p.Params = derive.Overlay(p.Params, Values{name: value})
		p.Refs.Prev = p.Refs.Prev || restored.Refs.Prev
		for _, secret := range restored.Refs.Secrets[""] {
			p.Refs.addSecret("", secret)
		}
	}
}

// KeepTasks is KeepParams for what templates, defaults and the project's notify gave that version.
// For example, an edit of a pool keeps the restored tasks, and an edit of their template ends that.
func (p *Pipeline) KeepTasks(restored, beforeEdit *Pipeline) {
	if reflect.DeepEqual(p.Notify, beforeEdit.Notify) {
		p.Notify = restored.Notify
	}
	if reflect.DeepEqual(p.ParamTypes, beforeEdit.ParamTypes) {
		p.ParamTypes = restored.ParamTypes
	}
	if !reflect.DeepEqual(p.Tasks, beforeEdit.Tasks) {
		return
	}
	p.Tasks, p.FixedParams = restored.Tasks, restored.FixedParams
	p.indexed = sync.Once{}
	p.Refs.Prev = p.Refs.Prev || restored.Refs.Prev
	p.Refs.History = derive.Overlay(restored.Refs.History, p.Refs.History)
	for _, connection := range restored.Refs.Connections {
		p.Refs.Connections = withName(p.Refs.Connections, connection)
	}
	for task, secrets := range restored.Refs.Secrets {
		for _, secret := range secrets {
			p.Refs.addSecret(task, secret)
		}
	}
}

func sameParam(a, b *Pipeline, name string) bool {
	x, inA := a.Params[name]
	y, inB := b.Params[name]
	return inA == inB && x.IsNull() == y.IsNull() && x.String() == y.String()
}
