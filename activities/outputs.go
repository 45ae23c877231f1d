package activities

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/tasklog"
)

var errOutputsTooLarge = fmt.Errorf(
	"its outputs are larger than the limit of %d KiB; pass a file's path instead",
	pipeline.MaxOutputBytes>>10,
)

// collectOutputs adds what the attempt's processes set to what its step returned.
func (a *Attempt) collectOutputs(returned pipeline.Values) (pipeline.Values, error) {
	outputs := pipeline.Values{}
	maps.Copy(outputs, returned)
	var err error
	if a.processCount > 0 {
		printed, printErr := a.printedOutputs()
		written, writeErr := a.writtenOutputs()
		maps.Copy(outputs, printed)
		maps.Copy(outputs, written)
		err = errors.Join(printErr, writeErr)
	}
	a.maskSecretOutputs(outputs) // before any error, since a failed attempt's log is sent too
	if err != nil {
		return nil, err
	}
	if len(pipeline.MapValue(outputs).String()) > pipeline.MaxOutputBytes {
		return nil, errOutputsTooLarge
	}
	return outputs, nil
}

// OutputsFit reports whether outputs are within the limit, with room for a small one more.
func OutputsFit(outputs pipeline.Values) bool {
	return len(pipeline.MapValue(outputs).String()) <= pipeline.MaxOutputBytes-64
}

// hideSecretOutputs keeps a failed attempt's secret outputs out of its log.
func (a *Attempt) hideSecretOutputs() {
	if len(a.Spec.Task.SecretOutputs) > 0 {
		_, _ = a.collectOutputs(nil) // the attempt has already failed
	}
}

func (a *Attempt) maskSecretOutputs(outputs pipeline.Values) {
	for _, key := range a.Spec.Task.SecretOutputs {
		if value := outputs[key]; !value.IsNull() {
			a.secrets.addValue(value)
		}
	}
}

// splitSecrets sets the secret outputs apart, and masks the rest.
func (a *Attempt) splitSecrets(outputs pipeline.Values) (plain, secret pipeline.Values) {
	plain, secret = pipeline.Values{}, pipeline.Values{}
	for key, value := range outputs {
		if slices.Contains(a.Spec.Task.SecretOutputs, key) {
			plain[key], secret[key] = pipeline.TextValue(Masked), value
		} else {
			plain[a.secrets.text(key)] = a.secrets.value(value)
		}
	}
	return plain, secret
}

func (a *Attempt) writtenOutputs() (pipeline.Values, error) {
	file, err := os.Open(a.PrivatePath(outputFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, pipeline.MaxOutputBytes+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if len(data) > pipeline.MaxOutputBytes {
		return nil, errOutputsTooLarge
	}
	outputs, err := pipeline.ParseOutputs(data)
	if err != nil {
		return nil, fmt.Errorf("its output file is malformed: %w", err)
	}
	return outputs, nil
}

// printedOutputs reads ${setValue(key=value)} from the log, for the keys that the task declares.
func (a *Attempt) printedOutputs() (pipeline.Values, error) {
	outputs := pipeline.Values{}
	err := a.log().Printed(func(key, value string) {
		outputs[key] = pipeline.TextValue(value)
		a.maskSecretOutputs(outputs) // also a value that a later one replaces
	})
	if errors.Is(err, tasklog.ErrTooLong) {
		return outputs, errOutputsTooLarge
	}
	return outputs, err
}
