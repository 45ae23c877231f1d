package activities

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// skipped ends an attempt whose process had nothing to do. It holds what the process wrote, unmasked.
type skipped string

func (skipped) Error() string { return "it skipped itself" }

// skipAsked returns skipped if one of the attempt's processes has made the file $TIDEWAY_SKIP.
func (a *Attempt) skipAsked() error {
	if a.processCount == 0 {
		return nil
	}
	file, err := os.Open(a.PrivatePath(skipFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read $TIDEWAY_SKIP: %w", err)
	}
	reason, err := io.ReadAll(io.LimitReader(file, pipeline.MaxOutputBytes))
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("read $TIDEWAY_SKIP: %w", err)
	}
	return skipped(reason)
}

// skipReason is the reason as it may leave the worker.
func (a *Attempt) skipReason(s skipped) string {
	return phrase.Clip(strings.TrimSpace(a.secrets.text(string(s))), 500)
}
