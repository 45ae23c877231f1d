package api

import (
	"errors"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// OfFiles turns an error that locates faults in files into a refusal, and leaves any other as it is.
func OfFiles(err error) error {
	if diagnostics, ok := errors.AsType[pipeline.Diagnostics](err); ok {
		return InvalidFiles(diagnostics)
	}
	return err
}
