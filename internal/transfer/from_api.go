package transfer

import (
	"context"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/transfer/pages"
)

// API is the records of a paged JSON API.
type API pages.API

func (s *API) open(ctx context.Context, c *Copy, ask *request) (record.Reader, error) {
	api := pages.API(*s)
	api.Logf, ask.sparse = c.Logf, true
	if ask.sample {
		api.Next = "none"
	}
	return api.Open(ctx), nil
}
