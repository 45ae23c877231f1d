package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
)

func (a *app) uploads() *cobra.Command {
	request := func(method, project, path string) api.Request {
		return api.Request{Method: method, Path: api.Path("projects", project, "uploads"), Query: url.Values{"path": {path}}}
	}
	list := a.remote(
		"list PROJECT",
		"List a project's uploads",
		cobra.ExactArgs(1),
		func(ctx context.Context, c *api.Client, args []string) error {
			uploads, err := api.Collect[api.Upload](ctx, c, api.Path("projects", args[0], "uploads"), nil, 0)
			return showList(a, uploads, err, "PATH|BYTES|SHA-256|BY|AT", func(u api.Upload) []string {
				return []string{oneLine(u.Path), fmt.Sprint(u.Size), fmt.Sprintf("%.12s", u.Digest), u.Actor, clock(&u.Updated)}
			})
		},
	)
	put := a.remote(
		"put PROJECT FILE [PATH]",
		"Upload a file, under PATH or else its own name",
		cobra.RangeArgs(2, 3),
		func(ctx context.Context, c *api.Client, args []string) error {
			if info, err := os.Stat(args[1]); err != nil || info.IsDir() {
				return api.Invalid("%s: there is no such file", args[1])
			} else if info.Size() > api.MaxUploadBytes {
				return api.Invalid("%s exceeds the limit of %d GiB", args[1], api.MaxUploadBytes>>30)
			}
			file, err := os.Open(args[1])
			if err != nil {
				return invalid(err)
			}
			r := request(http.MethodPut, args[0], append(args, filepath.Base(args[1]))[2])
			r.Body, r.Header = file, http.Header{"Content-Type": {"application/octet-stream"}} // the call closes it
			upload, err := api.Call[api.Upload](ctx, c, r)
			if err != nil {
				return err
			}
			return show(a, upload, func() { a.out.printf("%s: %s\n", upload.Path, phrase.Count(int(upload.Size), "byte")) })
		},
	)
	remove := a.remote(
		"delete PROJECT PATH",
		"Delete an upload",
		cobra.ExactArgs(2),
		func(ctx context.Context, c *api.Client, args []string) error {
			_, err := api.Call[struct{}](ctx, c, request(http.MethodDelete, args[0], args[1]))
			return err
		},
	)
	return family("uploads", "Keep files for tasks outside a project's versions", list, put, remove)
}
