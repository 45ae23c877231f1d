package server

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

const taskPath = "/runs/{id}/tasks/{task}"

// OnID is the path of something that has an id, such as a run.
type OnID struct {
	ID string `path:"id"`
}

// OnTask is the path of a task in a run.
type OnTask struct {
	OnID
	Task string `path:"task"`
}

// Once makes a request safe to repeat.
type Once struct {
	Key string `header:"Idempotency-Key" maxLength:"255" doc:"A request with the same key acts only once."`
}

// Awaited is something that a request may wait for.
type Awaited struct {
	OnID
	Wait float64 `query:"wait" minimum:"0" maximum:"60" doc:"Seconds to wait for it to end before answering."`
}

func (a *Awaited) timeout() time.Duration { return time.Duration(a.Wait * float64(time.Second)) }

type onRun struct {
	Awaited
	Brief   bool `query:"brief" doc:"Leave out the tasks' outputs, which may be large."`
	Actions bool `query:"actions" doc:"Add the commands that the caller can give now."`
}

type onItem struct {
	OnTask
	Item int `query:"item" minimum:"0" doc:"An item of a fan-out, from 1."`
}

func (in *onItem) ref() api.Ref { return api.Ref{Run: in.ID, Task: in.Task, Item: in.Item} }

type logAnswer struct {
	ContentType string `header:"Content-Type"`
	Attempt     int    `header:"Tideway-Attempt"`
	Next        int64  `header:"Tideway-Next" doc:"The offset to go on from."`
	Size        int64  `header:"Tideway-Size" doc:"The size of the whole log so far."`
	Ended       bool   `header:"Tideway-Ended" doc:"The attempt will write no more."`
	Last        bool   `header:"Tideway-Last" doc:"No other attempt will follow."`
	Body        []byte
}

func (r routes) runs() {
	s := r.service
	register(r, creating(operator, "POST "+pipelinePath+"/runs", "Start a run"), func(ctx context.Context, in *struct {
		OnNamed
		Once
		Body *api.Start
	}) (*created[*api.Run], error) {
		run, err := s.Runs.Start(ctx, actor(ctx), in.Project, in.Name, in.Key, orZero(in.Body))
		if err != nil {
			return nil, err
		}
		return &created[*api.Run]{api.Prefix + "/runs/" + run.ID, run}, nil
	})
	route(
		r,
		anyUser,
		"GET /runs",
		"List runs",
		func(ctx context.Context, in *api.RunFilter) (api.List[api.Run], error) { return s.Runs.List(ctx, *in) },
	)
	route(r, viewer, "GET /runs/{id}", "Get a run", func(ctx context.Context, in *onRun) (*api.Run, error) {
		run, err := s.Runs.Await(ctx, in.ID, in.timeout(), !in.Brief)
		if err != nil || !in.Actions {
			return run, err
		}
		return run, s.Runs.AddActions(ctx, run)
	})
	route(r, viewer, "GET /runs/{id}/outline", "Outline a run's version", func(ctx context.Context, in *OnID) (api.Outline, error) {
		return s.Publish.OutlineOfRun(ctx, in.ID)
	})
	route(r, anyUser, "GET /concerns", "List what needs attention", func(ctx context.Context, in *struct {
		Limit int `query:"limit" default:"100" minimum:"1" maximum:"10000"`
	}) (api.Concerns, error) {
		return s.Runs.Concerns(ctx, in.Limit)
	})
	route(r, viewer, "GET "+taskPath+"/outputs", "Get a task's outputs", func(ctx context.Context, in *onItem) (pipeline.Values, error) {
		return s.Runs.Outputs(ctx, in.ref())
	})
	route(
		r,
		viewer,
		"GET "+taskPath+"/attempts",
		"List a task's attempts",
		func(ctx context.Context, in *onItem) (api.List[api.Attempt], error) {
			return whole(s.Runs.Attempts(ctx, in.ref()))
		},
	)
	route(r, viewer, "GET "+taskPath+"/rendered", "Render a task", func(ctx context.Context, in *struct {
		OnTask
		Item    int `query:"item" minimum:"0" doc:"An item of a fan-out, from 1."`
		Attempt int `query:"attempt" minimum:"0" doc:"By default the last, if the task has ended."`
	}) (api.Rendered, error) {
		return s.Runs.Render(ctx, api.Ref{Run: in.ID, Task: in.Task, Item: in.Item, Attempt: in.Attempt})
	})
	route(r, viewer, "GET "+taskPath+"/items", "List the items of a fan-out or a dbt task", func(ctx context.Context, in *struct {
		OnTask
		api.ItemFilter
	}) (api.List[api.Task], error) {
		return s.Runs.Items(ctx, in.ID, in.Task, in.ItemFilter)
	})
	log := operation(viewer, "GET "+taskPath+"/log", "Read a log")
	log.Responses = map[string]*huma.Response{"200": {Description: "Up to 1 MiB of the log.", Content: binary("text/plain")}}
	register(r, log, func(ctx context.Context, in *struct {
		OnTask
		api.LogQuery
	}) (*logAnswer, error) {
		log, err := s.Runs.Log(ctx, in.ID, in.Task, in.LogQuery)
		return &logAnswer{"text/plain; charset=utf-8", log.Attempt, log.Next, log.Size, log.Ended, log.Last, log.Data}, err
	})
}

// Steered is what any command takes.
type Steered struct {
	Once
	Body *api.Steering
}

func (r routes) steering() {
	steer := func(ctx context.Context, run, task string, action api.Action, in Steered) (*api.Run, error) {
		return r.service.Runs.Steer(
			ctx,
			run,
			api.Command{Action: action, Task: task, Steering: orZero(in.Body), Actor: actor(ctx), Key: in.Key},
		)
	}
	for action, summary := range map[api.Action]string{
		api.Pause: "Pause a run", api.Resume: "Resume a run", api.Step: "Step a run", api.Cancel: "Cancel a run",
		api.Retry: "Retry a run", api.Rerun: "Rerun a run", api.Set: "Set a run's parameters",
	} {
		route(r, operator, "POST /runs/{id}/"+string(action), summary, func(ctx context.Context, in *struct {
			OnID
			Steered
		}) (*api.Run, error) {
			return steer(ctx, in.ID, "", action, in.Steered)
		})
	}
	for action, summary := range map[api.Action]string{
		api.Break: "Set a breakpoint", api.Unbreak: "Clear a breakpoint", api.Step: "Step a task", api.Skip: "Skip a task",
		api.Approve: "Approve a task", api.Reject: "Reject a task", api.Force: "Mark a task succeeded", api.Rerun: "Rerun from a task",
	} {
		need := operator
		if action == api.Approve || action == api.Reject {
			need = viewer // control checks the approver
		}
		route(r, need, "POST "+taskPath+"/"+string(action), summary, func(ctx context.Context, in *struct {
			OnTask
			Steered
		}) (*api.Run, error) {
			return steer(ctx, in.ID, in.Task, action, in.Steered)
		})
	}
}
