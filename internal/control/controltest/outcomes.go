package controltest

import (
	"cmp"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// Warehouse is where the SQL of an Outcome runs.
var Warehouse = lineage.Place{Namespace: "sqlite:/dw.db"}

// Outcome is what a worker would report of an attempt.
type Outcome struct {
	Task string
	SQL  string
	// Tables are what the database said of some tables afterwards.
	Tables map[string]lineage.Described
	// Evidence, if set, takes the place of SQL.
	Evidence *lineage.Evidence
	// Error, if set, fails the attempt.
	Error string
}

// RunWith starts a run for a date, ends it with some outcomes, and gives its id.
func (s *Server) RunWith(project, name, date string, outcomes ...Outcome) string {
	s.T.Helper()
	day, err := calendar.ParseDate(date)
	require.NoError(s.T, err)
	run, err := s.Runs.Start(s.T.Context(), "test", project, name, "", api.Start{Launch: pipeline.Launch{Date: day}})
	require.NoError(s.T, err)
	s.EndWith(run.ID, outcomes...)
	return run.ID
}

// EndWith stands in for a live run's workflow and workers. It stores an attempt of
// one second for each outcome, records its lineage, and ends the run.
func (s *Server) EndWith(runID string, outcomes ...Outcome) {
	s.T.Helper()
	ending := workflows.Ending{State: pipeline.Succeeded}
	ending.Run = runID
	for _, outcome := range outcomes {
		s.StopAt(s.Now().Add(time.Second))
		s.Write(func(tx txn.Tx) error { return outcome.store(tx, runID) })
		s.StopAt(s.Now().Add(time.Second))
		_, err := s.Catalog.RecordEvidence(s.T.Context(), runID)
		require.NoError(s.T, err)
		if outcome.Error != "" {
			ending.State = pipeline.Failed
		}
	}
	require.NoError(s.T, s.ForWorkflows().End(s.T.Context(), ending))
}

func (o Outcome) store(tx txn.Tx, runID string) error {
	task, err := tx.Rows.TaskRun(models.TaskKey{RunID: runID, Task: o.Task})
	if err != nil {
		return err
	}
	scripts := []lineage.Script{{SQL: cmp.Or(o.SQL, "SELECT 1"), Dialect: sqlparse.SQLite, Place: Warehouse, Tables: o.Tables}}
	evidence := &lineage.Evidence{Scripts: scripts}
	task.State = pipeline.Succeeded
	if o.Error != "" {
		evidence = &lineage.Evidence{Tried: scripts}
		task.State = pipeline.Failed
	}
	task.Attempts++
	task.Error, task.Started, task.Ended = o.Error, tx.Instant(), models.At(tx.Now.Add(time.Second))
	if err := models.Put(tx.Rows, task); err != nil {
		return err
	}
	return models.Put(tx.Rows, &models.Attempt{
		RunID: runID, Task: o.Task, Number: task.Attempts, Worker: "test",
		State: task.State, Error: o.Error, Evidence: cmp.Or(o.Evidence, evidence), Started: task.Started, Ended: task.Ended,
	})
}
