package activities

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// The hook holds up its task's end, so it gets little time.
const (
	hookTime  = 10 * time.Second
	hookBytes = 1 << 20
)

// hookDataset is a URI, {connection, table} or {namespace, name}. An object may add where and kind.
type hookDataset struct {
	declared pipeline.Dataset
	named    lineage.Dataset
}

func (d *hookDataset) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &d.declared.URI) == nil {
		return nil
	}
	return errors.Join(json.Unmarshal(data, &d.declared), json.Unmarshal(data, &d.named))
}

// addHookLineage adds what the project's hook says of the task. Its failure is a gap, and never the task's.
func (a *Attempt) addHookLineage(ctx context.Context, text string) {
	if len(a.Spec.LineageHook) == 0 {
		return
	}
	if err := a.runHook(ctx, text); err != nil {
		gap := phrase.Clip(a.secrets.text("the lineage hook failed: "+err.Error()), 500)
		a.Evidence.Gaps = append(a.Evidence.Gaps, gap)
		a.Logf("%s", gap)
	}
}

func (a *Attempt) runHook(ctx context.Context, text string) error {
	in := a.Spec.Inputs
	input, err := json.Marshal(struct {
		Project  string         `json:"project"`
		Pipeline string         `json:"pipeline"`
		Run      string         `json:"run"`
		Date     string         `json:"date"`
		Task     *pipeline.Task `json:"task"`
		Text     string         `json:"text"`
	}{in.Project, in.Pipeline, in.RunID, in.Date.String(), a.Spec.Task, a.secrets.text(text)})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, hookTime, fmt.Errorf("it took more than %s", hookTime))
	defer cancel()
	program := a.Spec.LineageHook[0]
	if own := filepath.Join(a.root, filepath.FromSlash(program)); runnable(own) {
		program = own
	}
	hook := exec.CommandContext(ctx, program, a.Spec.LineageHook[1:]...)
	out, errOut := &limitedBuffer{room: hookBytes}, &limitedBuffer{room: hookBytes}
	hook.Dir, hook.Env, hook.WaitDelay = a.root, workerEnvironment(), time.Second
	hook.Stdin, hook.Stdout, hook.Stderr = bytes.NewReader(input), out, errOut
	if err := hook.Run(); err != nil {
		return fmt.Errorf("%w %s", cmp.Or(context.Cause(ctx), out.err, err), phrase.LastLine(string(errOut.data)))
	}
	var said struct{ Reads, Writes []hookDataset }
	decoder := json.NewDecoder(bytes.NewReader(out.data))
	decoder.DisallowUnknownFields()
	if len(bytes.TrimSpace(out.data)) > 0 {
		if err := decoder.Decode(&said); err != nil {
			return fmt.Errorf(`it must print {"reads": [...], "writes": [...]}: %w`, err)
		}
	}
	return errors.Join(a.addHookDatasets(lineage.Read, said.Reads), a.addHookDatasets(lineage.Written, said.Writes))
}

func runnable(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// limitedBuffer gathers output up to a limit.
type limitedBuffer struct {
	data []byte
	room int
	err  error
}

func (c *limitedBuffer) Write(data []byte) (int, error) {
	c.room -= len(data)
	if c.room < 0 {
		c.err = errors.New("it printed more than 1 MiB")
		return 0, c.err
	}
	c.data = append(c.data, data...)
	return len(data), nil
}

var writeKinds = []lineage.Kind{lineage.Replace, lineage.Patch, lineage.Append}

func (a *Attempt) addHookDatasets(access lineage.Access, datasets []hookDataset) (err error) {
	// What it prints is data, and holds no references.
	escape := func(text pipeline.Text) pipeline.Text { return pipeline.Escape(string(text)) }
	for _, d := range datasets {
		given, dialect := d.declared, sqlparse.ANSI
		switch {
		case given.Kind != "" && (access == lineage.Read || !slices.Contains(writeKinds, lineage.Kind(given.Kind))):
			return errors.New("kind is for writes, and is replace, patch or append")
		case d.named.Namespace != "" && d.named.Name != "":
		case given.URI != "" || given.Connection != "" && given.Table != "":
			connection := pipeline.ConnectionName(escape(pipeline.Text(given.Connection)))
			declared := pipeline.Dataset{Connection: connection, Table: escape(given.Table), URI: escape(given.URI)}
			d.named, dialect, err = a.dataset(declared, a.LocateConnection)
			if err != nil {
				return err
			}
		default:
			return errors.New("a dataset is a URI, {connection, table} or {namespace, name}")
		}
		a.Evidence.State(d.named, access, lineage.Kind(given.Kind), string(given.Where), dialect)
	}
	return nil
}
