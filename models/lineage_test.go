package models

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
)

func TestLineageLevelsOffAndKeepsThePresent(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, open func() (*Store, error)) {
		const days, details, past = 30, 2, 5
		store, source := mustOpen(t, open), lineage.Dataset{Namespace: "db", Name: "source"}
		dated := func(day Instant) lineage.Dataset {
			return lineage.Dataset{Namespace: "db", Name: fmt.Sprint("day_", day)}
		}
		// Each day a job of another tool writes a new table, and so ends its edge to the last.
		for day := Instant(1); day <= days; day++ {
			require.NoError(t, store.Write(t.Context(), func(tx *Tx) error {
				to, job := dated(day), lineage.Job{Project: "tool", Task: "job"}
				edge := lineage.Edge{Job: job, From: lineage.Node{Dataset: source}, To: lineage.Node{Dataset: to}, Role: lineage.RoleTable}
				for _, err := range []error{
					tx.Lineage(Production).EndJob(job, day),
					Put(tx, &LineageEdge{Since: day, Edge: edge}),
					PutAll(tx, []Dataset{{Namespace: "db", Name: source.Name, Used: 1}, {Namespace: "db", Name: to.Name, Used: day}}),
					Put(tx, &DatasetUse{RunID: to.Name, Use: lineage.Use{Dataset: source}, Ended: day}),
					tx.PutBuild(&builds.Build{Job: job, Date: to.Name, Ended: builds.Instant(day)}, nil),
					tx.PruneLineage(day-details, day-past),
				} {
					if err != nil {
						return err
					}
				}
				return nil
			}))
		}
		now := store.Read(t.Context()).Lineage(Production)
		uses, err := now.Uses(source, 100)
		require.NoError(t, err)
		require.Len(t, uses, details+1)
		datasets, err := now.Datasets("", lineage.Dataset{}, 100)
		require.NoError(t, err)
		require.Len(t, datasets, past+3, "the source stays, though it was last marked as used long ago")

		targets := func(graph Lineage) (names []string) {
			edges, err := graph.Edges(lineage.Downstream, []lineage.Dataset{source, {Namespace: "other", Name: source.Name}}, false)
			require.NoError(t, err)
			for _, e := range edges {
				names = append(names, e.To.Name)
			}
			return names
		}
		earlier, forgotten, onDate := now, now, now
		earlier.AsOf, forgotten.AsOf, onDate.First, onDate.Last = 27, 10, "day_28", "day_28"
		require.Equal(t, []string{"day_30"}, targets(now))
		require.Equal(t, []string{"day_27"}, targets(earlier))
		require.ElementsMatch(t, []string{"day_28", "day_30"}, targets(onDate))
		require.Empty(t, targets(forgotten))
		require.Empty(t, targets(store.Read(t.Context()).Lineage(Debug)))
	})
}
