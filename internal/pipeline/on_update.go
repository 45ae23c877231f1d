package pipeline

// checkOnUpdate wants each dataset named outright, since there is no run yet to fill in a reference.
func (pl *pipelineLoader) checkOnUpdate() {
	nodes := pl.root.Get("on_update").Elements()
	for i, d := range pl.p.OnUpdate[:min(len(nodes), len(pl.p.OnUpdate))] {
		switch n := nodes[i]; {
		case (d.URI == "") == (d.Table == "") || (d.Table == "") != (d.Connection == ""):
			pl.errorf(n, "dataset", "a dataset is either {connection, table}, a table's name or a URI")
		case hasReferences(string(d.URI)) || hasReferences(string(d.Table)) || hasReferences(string(d.Connection)):
			pl.errorf(n, "dataset", "a dataset under on_update cannot hold references")
		default:
			checkKnown(pl.loader, "connection", pl.settings.Connections, n.Get("connection"))
		}
	}
}
