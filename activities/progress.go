package activities

import (
	"context"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
)

// Progress is shown every progressInterval, and logged every logProgressEvery times that.
const (
	progressInterval = time.Second
	logProgressEvery = 5
)

// ReportProgress shows what status says, on the run's page, in the terminal and in the log, until stop is called.
// status is called from another goroutine. While it gives nothing, nothing is shown.
func (a *Attempt) ReportProgress(status func() string) (stop func()) {
	ctx, cancel := context.WithCancel(a.runner.alive)
	shown := 0
	stopTicking := every(progressInterval, func() {
		text := a.secrets.text(status())
		if text == "" {
			return
		}
		if shown%logProgressEvery == 0 {
			a.Logf("%s", text)
		}
		shown++
		_ = a.runner.Server.Note(ctx, api.Note{Ref: a.Ref, Progress: text}) // the next one takes its place
	})
	return func() {
		cancel()
		stopTicking()
	}
}
