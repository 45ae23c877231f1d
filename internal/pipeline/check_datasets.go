package pipeline

// wellFormed reports whether d is a URI alone, or a table with its connection.
func (d Dataset) wellFormed() bool {
	return (d.URI == "") != (d.Table == "") && (d.Table == "") == (d.Connection == "")
}

func (tl *taskLoader) checkDatasets(key string, datasets []Dataset) {
	for i, d := range datasets {
		if !d.wellFormed() {
			tl.errorf(tl.node.Get(key).Elements()[i], "dataset", "a dataset is either {connection, table} or a URI")
		}
		if d.Kind != "" && key == "reads" {
			tl.errorf(tl.node.Get(key).Elements()[i], "dataset", "kind is for a dataset under writes")
		}
	}
}

// checkOnUpdate wants each dataset named outright, since there is no run yet to fill in a reference.
func (pl *pipelineLoader) checkOnUpdate() {
	nodes := pl.root.Get("on_update").Elements()
	for i, d := range pl.p.OnUpdate[:min(len(nodes), len(pl.p.OnUpdate))] {
		switch n := nodes[i]; {
		case !d.wellFormed():
			pl.errorf(n, "dataset", "a dataset is either {connection, table}, a table's name or a URI")
		case d.Where != "" || d.Kind != "":
			pl.errorf(n, "dataset", "where and kind are for a dataset under reads or writes")
		case hasReferences(string(d.URI)) || hasReferences(string(d.Table)) || hasReferences(string(d.Connection)):
			pl.errorf(n, "dataset", "a dataset under on_update cannot hold references")
		default:
			checkKnown(pl.loader, "connection", pl.settings.Connections, n.Get("connection"))
		}
	}
}
