package pipeline

import (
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

func sameParam(a, b *Pipeline, name string) bool {
	x, inA := a.Params[name]
	y, inB := b.Params[name]
	return inA == inB && x.IsNull() == y.IsNull() && x.String() == y.String()
}
