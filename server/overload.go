package server

import (
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-dev/tideway/internal/api"
)

// Requests share the database with the runs. Only so many are served at once,
// and one that cannot have its turn soon is turned away rather than piled up.
const (
	turns       = 64
	turnTimeout = 3 * time.Second
)

// relief lists the routes that lessen the load, and so never wait for a turn.
var relief = []string{
	"POST /runs/{id}/cancel", "POST /runs/{id}/pause", "POST /backfills/{id}/cancel", "POST /backfills/{id}/pause",
	"POST /repairs/{id}/cancel", "POST /repairs/{id}/pause", "POST " + pipelinePath + "/offline",
	"POST /projects/{project}/offline",
}

// shed returns the middleware that hands out turns. Reads and changes have
// their own, so that a flood of one leaves the other. Workers do not pass here.
func (r routes) shed() func(huma.Context, func(huma.Context)) {
	reads, changes := make(chan struct{}, turns), make(chan struct{}, turns)
	return func(request huma.Context, next func(huma.Context)) {
		taken := changes
		if request.Method() == http.MethodGet {
			taken = reads
		}
		if slices.Contains(relief, request.Method()+" "+request.Operation().Path) || isLongPoll(request) {
			next(request)
			return
		}
		select {
		case taken <- struct{}{}:
			defer func() { <-taken }()
			next(request)
		case <-time.After(turnTimeout):
			r.refuse(request, api.TooMany(turnTimeout, "the server has more requests than it can serve; try again in a few seconds"))
		case <-request.Context().Done():
		}
	}
}

// isLongPoll reports whether a request will mostly sleep, which costs nothing.
func isLongPoll(request huma.Context) bool {
	return slices.ContainsFunc(request.Operation().Parameters, func(p *huma.Param) bool {
		return (p.Name == "wait" || p.Name == "follow") && !slices.Contains([]string{"", "0", "false"}, request.Query(p.Name))
	})
}
