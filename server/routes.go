package server

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// maxBody leaves room for the largest pipeline file, as a JSON string.
const maxBody = 2 * pipeline.MaxFileBytes

// routes registers the REST API, which also writes its OpenAPI document.
type routes struct {
	api     huma.API
	service *control.Service
	logger  *slog.Logger
	guesses *guesses
}

// useProblems makes huma's own refusals look like ours. It has only a global for that.
var useProblems = sync.OnceFunc(func() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		var details []string
		for _, cause := range causes {
			if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok { // its own text would echo the value
				details = append(details, strings.TrimPrefix(placeOf(detail)+": "+detail.Message, ": "))
			} else if cause != nil {
				details = append(details, cause.Error())
			}
		}
		if len(details) > 0 {
			message = strings.Join(details, "; ")
		}
		return api.NewProblem(status, "%s", message)
	}
})

// placeOf names a query's parameter alone, since it may have been typed as a flag.
func placeOf(detail *huma.ErrorDetail) string {
	name, inQuery := strings.CutPrefix(detail.Location, "query.")
	if inQuery {
		name, _, _ = strings.Cut(name, "[")
	}
	return name
}

func newRoutes(router *gin.Engine, o Options) routes {
	useProblems()
	config := huma.DefaultConfig("Tideway", o.Version)
	config.CreateHooks, config.DocsPath, config.SchemasPath = nil, "", "" // its docs page loads from the internet
	config.Servers = []*huma.Server{{URL: api.Prefix}}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[pipeline.Value](), reflect.TypeFor[any]())
	r := routes{humagin.NewWithGroup(router, router.Group(api.Prefix), config), o.Control, o.Logger, newGuesses()}
	r.api.UseMiddleware(r.shed(), r.permit)
	return r
}

// finish drops the format tags that are meant for the pipeline decoder.
func (r routes) finish() {
	for _, schema := range r.api.OpenAPI().Components.Schemas.Map() {
		for name, property := range schema.Properties {
			if property.Format == "-" || property.Format == "text" {
				property.Format = map[string]string{"date": "date", "time": "date-time"}[name]
			}
		}
	}
}

// operation describes a route such as "GET /runs/{id}", and who may call it.
func operation(need access, pattern, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	return huma.Operation{
		Method: method, Path: path, Summary: summary, MaxBodyBytes: maxBody,
		Metadata:    map[string]any{accessKey: need},
		OperationID: strings.ToLower(strings.NewReplacer(" ", "-", "'", "", ",", "").Replace(summary)),
	}
}

// register adds an operation whose output describes its own headers and body.
func register[In, Out any](r routes, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	need := accessOf(&op)
	op.Extensions = map[string]any{"x-needs": need.role}
	if need.role == anyone.role {
		op.Security = []map[string][]string{}
	}
	huma.Register(r.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, r.problem(ctx, op, err)
		}
		noteEffect(ctx, in, out)
		return out, nil
	})
}

// route adds an operation that answers with JSON.
func route[In, Body any](r routes, need access, pattern, summary string, handle func(context.Context, *In) (Body, error)) {
	register(r, operation(need, pattern, summary), func(ctx context.Context, in *In) (*struct{ Body Body }, error) {
		body, err := handle(ctx, in)
		return &struct{ Body Body }{body}, err
	})
}

// action adds an operation that answers with nothing.
func action[In any](r routes, need access, pattern, summary string, handle func(context.Context, *In) error) {
	register(r, operation(need, pattern, summary), func(ctx context.Context, in *In) (*struct{}, error) { return nil, handle(ctx, in) })
}

// tagged is an answer that an edit can be made against.
type tagged[Body any] struct {
	ETag string `header:"ETag"`
	Body Body
}

func withETag[Body any](body Body, revision int64) *tagged[Body] {
	return &tagged[Body]{strconv.Quote(strconv.FormatInt(revision, 10)), body}
}

// created is an answer that says where the new thing is.
type created[Body any] struct {
	Location string `header:"Location"`
	Body     Body
}

func creating(need access, pattern, summary string) huma.Operation {
	op := operation(need, pattern, summary)
	op.DefaultStatus = http.StatusCreated
	return op
}

// whole is a list that always fits one page. An empty one is [] in JSON, not null.
func whole[Item any](items []Item, err error) (api.List[Item], error) {
	return api.List[Item]{Items: append([]Item{}, items...)}, err
}

// orZero is an optional body.
func orZero[Body any](body *Body) (value Body) {
	if body != nil {
		value = *body
	}
	return value
}

// refuse answers a request that has not reached its handler.
func (r routes) refuse(request huma.Context, err error) {
	problem := r.problem(request.Context(), *request.Operation(), err)
	for name, values := range problem.GetHeaders() {
		request.SetHeader(name, values[0])
	}
	request.SetHeader("Content-Type", problem.ContentType(""))
	request.SetStatus(problem.Status)
	_ = json.NewEncoder(request.BodyWriter()).Encode(problem) // the caller has left
}

// problem gives the answer to any error.
func (r routes) problem(ctx context.Context, op huma.Operation, err error) *api.Problem {
	if problem := api.ProblemOf(err); problem != nil {
		return problem
	}
	if ctx.Err() != nil {
		return api.NewProblem(http.StatusServiceUnavailable, "the server is stopping")
	}
	r.logger.Error("a request failed", "operation", op.OperationID, "error", err)
	if models.DiskFull(err) {
		return api.NewProblem(http.StatusInsufficientStorage, "the server's disk is full; it carries on by itself once there is room")
	}
	return api.NewProblem(http.StatusInternalServerError, "%v", err)
}
