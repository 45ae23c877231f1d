package pipeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// ParseOutputs reads what a process wrote to $TIDEWAY_OUTPUT: one JSON object,
// or key=value lines, of which the last for a key wins. Its errors give a
// position and quote nothing, since an output may be a secret.
func ParseOutputs(data []byte) (Values, error) {
	if len(data) > MaxOutputBytes {
		return nil, fmt.Errorf(
			"the outputs exceed the limit of %d KiB for one attempt; pass large data in a file or a table",
			MaxOutputBytes>>10,
		)
	}
	text, problem := document.Text(data)
	if problem != nil {
		return nil, fmt.Errorf("malformed output at line %d: %s", problem.Line, problem.Message)
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		return parseJSONOutputs([]byte(text))
	}
	outputs := Values{}
	for i, line := range strings.Split(text, "\n") {
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			continue
		}
		key, value, ok := strings.Cut(strings.TrimSuffix(line, "\r"), "=")
		key = strings.TrimSpace(key)
		if !ok || key == "" {
			return nil, fmt.Errorf("malformed output at line %d: write key=value lines, or one JSON object", i+1)
		}
		outputs[key] = TextValue(value)
	}
	return outputs, nil
}

func parseJSONOutputs(data []byte) (Values, error) {
	var value Value
	err := json.Unmarshal(data, &value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := data[:max(syntax.Offset-1, 0)]
		line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
		return nil, fmt.Errorf("malformed output at line %d, column %d: not one JSON object: %w", line, column, err)
	}
	outputs, ok := value.Typed().Map()
	if !ok {
		return nil, errors.New(`malformed output at line 1: JSON outputs must be one object, such as {"rows": [1, 2]}`)
	}
	return outputs, nil
}
