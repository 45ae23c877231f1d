package models

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func TestUpgradeReadsTheSentencesThatWereState(t *testing.T) {
	onReleasedSchema(t, func(t *testing.T, db releasedDB) {
		kinds := map[string]api.WaitKind{
			"approval":                                      api.WaitApproval,
			"approval by ann: a slot in pool":               api.WaitApproval,
			"approval.csv to appear":                        api.WaitPoll,
			"held at a breakpoint; step, skip it or resume": api.WaitBreakpoint,
			"its delay of 5s":                               api.WaitDelay,
			"retry 1 of 2, after a delay of 5s":             api.WaitRetry,
			`a slot in pool "db"`:                           api.WaitPool,
			"its inputs for 2027-03-01: a":                  api.WaitInputs,
			"x/p to succeed on 2027-03-01 (no run)":         api.WaitPipeline,
		}
		db.migrate("0002_steering.sql")
		db.migrate("0003_access.sql")
		db.migrate("0005_gap_kinds.sql")
		db.migrate("0006_builds.sql")
		db.migrate("0007_progress.sql")
		db.migrate("0009_unchanged.sql")
		tasks := db.gorm.Omit("wait_kind").Session(&gorm.Session{})
		for reason := range kinds {
			require.NoError(t, tasks.Create(&TaskRun{RunID: "r", Name: reason, State: pipeline.Waiting, WaitingFor: reason}).Error)
		}
		runs := []Run{
			{ID: "called", Origin: api.OriginParent, Actor: "run a"},
			{ID: "triggered", Origin: api.OriginUpdate, Actor: "run b"},
			{ID: "by hand", Origin: api.OriginManual, Actor: "run c"},
		}
		require.NoError(t, db.gorm.Omit("starter_id").Create(&runs).Error)
		db.migrate("0004_wait_kinds.sql")

		tx := &Tx{db: db.gorm}
		rows, err := tx.TaskProgress("r")
		require.NoError(t, err)
		for reason, kind := range kinds {
			assert.Equal(t, kind, rows[reason].WaitKind, reason)
		}
		for id, starter := range map[string]string{"called": "a", "triggered": "b", "by hand": ""} {
			run, err := tx.Run(id)
			require.NoError(t, err)
			assert.Equal(t, starter, run.StarterID, id)
		}
	})
}
