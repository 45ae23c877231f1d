package bench

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/models"
)

// layered is a warehouse in which each table is made from two of the layer
// below, by one of the ten tasks of a pipeline.
type layered struct {
	*control.Service
	store         *models.Store
	file          string
	layers, width int
}

func layeredTable(layer, n int) lineage.Dataset {
	return lineage.Dataset{Namespace: "postgres://db:5432", Name: fmt.Sprintf("dw.public.t_%d_%d", layer, n)}
}

func layeredJob(layer, n int) lineage.Job {
	return lineage.Job{Project: "dw", Pipeline: fmt.Sprintf("p_%d_%d", layer, n/10), Task: fmt.Sprint("t", n%10)}
}

// layeredParents are the two tables, in the layer below, that a table is made from.
func layeredParents(layer, n, width int) []int {
	return []int{n, rand.New(rand.NewPCG(uint64(layer), uint64(n))).IntN(width)}
}

func newLayered(b *testing.B, layers, width, columns int) layered {
	return newLayeredIn(b, b.TempDir(), layers, width, columns)
}

// newLayeredIn makes it in a folder that a server can then take as its own.
func newLayeredIn(b *testing.B, dir string, layers, width, columns int) layered {
	file := filepath.Join(dir, "tideway.db")
	store, err := models.OpenSQLite(b.Context(), file, false)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, store.Close()) })
	service, err := control.New(
		control.Options{
			TaskTypes: tasks.Registry(),
			Store:     store,
			Blobs:     files.Blobs{Dir: filepath.Join(dir, "files")},
			Keys:      []string{"a key for a benchmark, which seals nothing"},
			Logger:    slog.New(slog.DiscardHandler),
		},
	)
	require.NoError(b, err)
	b.Cleanup(service.Close)

	var datasets []models.Dataset
	var edges []models.LineageEdge
	for i := range layers * width {
		layer, n := i/width, i%width
		to := layeredTable(layer, n)
		datasets = append(datasets, models.Dataset{
			Namespace: to.Namespace, Name: to.Name, LastPart: lineage.LastPart(to.Name),
			Owner: "dw", Written: &api.DatasetUse{},
		})
		for _, parent := range layeredParents(layer, n, width) {
			e := lineage.Edge{Job: layeredJob(layer, n), To: lineage.Node{Dataset: to}, Role: lineage.RoleTable}
			if layer > 0 {
				e.From.Dataset = layeredTable(layer-1, parent)
			}
			edges = append(edges, models.LineageEdge{Edge: e, Since: 1})
			for c := 0; c < columns && layer > 0; c++ {
				e.From.Column, e.To.Column, e.Role = fmt.Sprint("c", c), fmt.Sprint("c", c), lineage.RoleValue
				edges = append(edges, models.LineageEdge{Edge: e, Since: 1})
			}
		}
	}
	w := layered{service, store, file, layers, width}
	putRows(b, w.store, datasets)
	putRows(b, w.store, edges)
	return w
}

func putRows[Row any](b *testing.B, store *models.Store, rows []Row) {
	require.NoError(b, store.Write(b.Context(), func(tx *models.Tx) error { return models.PutAll(tx, rows) }))
}

// BenchmarkLineageWalk goes ten levels through 100,000 tables in the database.
func BenchmarkLineageWalk(b *testing.B) {
	w := newLayered(b, 20, 5000, 1)
	for _, c := range []struct {
		name      string
		direction lineage.Direction
		from      string
	}{{"upstream", lineage.Upstream, "t_19_7"}, {"downstream", lineage.Downstream, "t_1_7"}, {"column", lineage.Upstream, "t_19_7.c0"}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				g, err := w.Catalog.Lineage(b.Context(), c.direction, api.GraphQuery{DatasetQuery: api.DatasetQuery{Dataset: c.from}, Depth: 10})
				require.NoError(b, err)
				require.True(b, g.Cut)
				b.ReportMetric(float64(len(g.Edges)), "edges")
			}
		})
	}
}
