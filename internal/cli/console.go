package cli

import (
	"bufio"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

const consoleHelp = `  show [TASK]         the task as it would run, with secrets by name only
  set NAME=VALUE      change a parameter
  step [TASK]         run one task, and hold again
  skip [TASK]         pass over a task
  break TASK          hold before a task; unbreak TASK undoes it
  tasks               list the tasks and their outputs
  approve [COMMENT]   answer an approval; so does reject
  continue            run on to the next breakpoint
  quit                cancel the run
`

// console is the person at the terminal of `tideway run`. It answers for a run
// that cannot go on alone: one that is held at a breakpoint, or needs approval.
type console struct {
	*app
	client      *api.Client
	run         string
	interrupted <-chan struct{}
	lines       chan string // nil until input is first wanted, so that no other run reads any
	asking      string      // what the open prompt is about
}

// question is what a run needs of a person.
type question struct {
	run  string // the run, or one that it called
	task api.Task
}

func (c *console) attend(ctx context.Context, run api.Run) (prompting bool, err error) {
	err = c.converse(ctx, run)
	return c.asking != "", err
}

func (c *console) converse(ctx context.Context, run api.Run) error {
	select {
	case <-c.interrupted:
		c.interrupted = nil
		c.err.printf("\nCancelling. Interrupt again to leave without waiting for the tasks to end.\n")
		return c.steer(ctx, c.run, api.Command{Action: api.Cancel})
	default:
	}
	q, err := c.question(ctx, run)
	if q == nil || run.State == pipeline.Cancelling {
		c.asking = ""
		return err
	}
	c.err.setStatus(nil)
	if about := q.run + " " + q.task.Name; c.asking != about {
		c.asking = about
		c.introduce(q.task)
	}
	select {
	case line, open := <-c.input():
		if !open {
			c.err.printf("\nThere is no more input, so the run is cancelled.\n")
			line = "quit"
		}
		return c.obey(ctx, *q, line)
	default:
		return nil
	}
}

// question finds an approval, or the next task of a run that is held and has come to rest.
func (c *console) question(ctx context.Context, run api.Run) (*question, error) {
	var next *api.Task
	busy := false
	for _, t := range run.Tasks {
		switch {
		case t.State == pipeline.Waiting && t.Type == pipeline.KindApproval && t.StartedAt != nil:
			return &question{run.ID, t}, nil
		case t.State == pipeline.Running:
			busy = true
		case t.State == pipeline.Waiting && (t.Held && (next == nil || !next.Held) || next == nil && t.WaitKind == api.WaitResume):
			next = &t
		}
	}
	if run.State == pipeline.Paused && next != nil && !busy {
		return &question{run.ID, *next}, nil
	}
	if !slices.ContainsFunc(run.Tasks, func(t api.Task) bool { return t.Type == pipeline.KindPipeline && t.State == pipeline.Running }) {
		return nil, nil
	}
	children, err := api.Collect[api.Run](ctx, c.client, "/runs", url.Values{"parent": {run.ID}, "state": {"running,paused"}}, 20)
	if err != nil {
		return nil, err
	}
	for _, listed := range children {
		child, err := c.client.Run(ctx, listed.ID, 0)
		if err != nil {
			return nil, err
		}
		if q, err := c.question(ctx, child); q != nil || err != nil {
			return q, err
		}
	}
	return nil, nil
}

func (c *console) introduce(t api.Task) {
	if t.Type == pipeline.KindApproval && t.StartedAt != nil {
		c.err.printf(
			"%s waits for %s\nType approve or reject, with a comment if you like.\n",
			c.err.paint(bold, t.Name),
			oneLine(*t.WaitingFor),
		)
	} else {
		c.err.printf("Held before %s. Type show, set, step, skip, continue, quit or help.\n", c.err.paint(bold, t.Name))
	}
	c.prompt()
}

func (c *console) prompt() { c.err.printf("(tideway) ") }

func (c *console) input() <-chan string {
	if c.lines == nil {
		c.lines = make(chan string)
		go func() {
			defer close(c.lines)
			for lines := bufio.NewScanner(c.in); lines.Scan(); {
				c.lines <- lines.Text()
			}
		}()
	}
	return c.lines
}

func (c *console) obey(ctx context.Context, q question, line string) (err error) {
	verb, rest, _ := strings.Cut(strings.TrimLeft(strings.TrimSuffix(line, "\r"), " \t"), " ")
	named := q.task.Name
	if strings.TrimSpace(rest) != "" {
		named = strings.TrimSpace(rest)
	}
	command := api.Command{Action: api.Action(verb), Task: named}
	switch verb {
	case "":
	case "show", "p":
		err = c.showRendered(ctx, c.err, c.client, api.Ref{Run: q.run, Task: named})
	case "tasks":
		err = c.listTasks(ctx)
	case "set":
		command.Task, err = "", setParam(&command.Params, rest)
		if err == nil {
			_, err = c.client.Steer(ctx, q.run, command)
		}
	case "break", "unbreak":
		_, err = c.client.Steer(ctx, q.run, command)
	case "step", "s":
		return c.advance(ctx, q.run, api.Command{Action: api.Step, Task: named})
	case "skip":
		return c.advance(ctx, q.run, command)
	case "approve", "reject":
		command.Task, command.Comment = q.task.Name, rest
		return c.advance(ctx, q.run, command)
	case "continue", "c", "resume":
		return c.advance(ctx, q.run, api.Command{Action: api.Resume})
	case "quit", "q", "cancel":
		return c.advance(ctx, c.run, api.Command{Action: api.Cancel})
	default:
		c.err.printf("%s", consoleHelp)
	}
	if err != nil {
		c.err.printf("%v\n", err)
	}
	c.prompt()
	return nil
}

// advance sends a command after which the question, if there is one, is a new one.
func (c *console) advance(ctx context.Context, run string, command api.Command) error {
	c.asking = ""
	return c.steer(ctx, run, command)
}

func (c *console) steer(ctx context.Context, run string, command api.Command) error {
	_, err := c.client.Steer(ctx, run, command)
	if api.Refused(err) {
		c.err.printf("%v\n", err)
		return nil
	}
	return err
}

func (c *console) listTasks(ctx context.Context) error {
	run, err := c.client.Run(ctx, c.run, 0)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, t := range run.Tasks {
		outputs := ""
		if len(t.Outputs) > 0 {
			outputs = oneLine(pipeline.MapValue(t.Outputs).String())
		}
		rows = append(rows, []string{t.Name, c.err.state(t.State), outputs})
	}
	c.err.table("TASK|STATE|OUTPUTS", rows)
	return nil
}
