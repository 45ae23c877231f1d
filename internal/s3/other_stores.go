package s3

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// bucketHosts are the domains of stores that want the bucket in the host's name: OSS, OBS, COS and TOS.
var bucketHosts = []string{".aliyuncs.com", ".myhuaweicloud.com", ".myqcloud.com", ".volces.com"}

// usesPathStyle reports whether the bucket goes in the path, which needs no DNS name for each bucket.
func usesPathStyle(options url.Values) bool {
	if options.Has("path_style") {
		return options.Get("path_style") == "true"
	}
	endpoint, err := url.Parse(options.Get("endpoint"))
	return err != nil || !slices.ContainsFunc(bucketHosts, func(domain string) bool { return strings.HasSuffix(endpoint.Hostname(), domain) })
}

// forOtherStore adapts a client to a store that is not Amazon's.
func forOtherStore(o *s3.Options, options url.Values) {
	o.BaseEndpoint, o.UsePathStyle = new(options.Get("endpoint")), usesPathStyle(options)
	o.APIOptions = append(o.APIOptions, leaveEncodingUnsigned)
	o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
		r.Retryables = append(r.Retryables, retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}})
		r.Backoff, r.RateLimiter = keyBackoff{retry.NewExponentialJitterBackoff(r.MaxBackoff)}, ratelimit.None
	})
}

// keyBackoff waits out a store that takes one write a second to a key, as R2 does.
type keyBackoff struct{ usual retry.BackoffDelayer }

func (b keyBackoff) BackoffDelay(attempt int, err error) (time.Duration, error) {
	delay, delayErr := b.usual.BackoffDelay(attempt, err)
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.HTTPStatusCode() == http.StatusTooManyRequests {
		delay = time.Second + delay/4
	}
	return delay, delayErr
}

// leaveEncodingUnsigned keeps Accept-Encoding out of the signature, since Google's store changes it before checking that.
// The header is still sent, or Go would ask for gzip and unpack an object that is stored so.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	edit := func(name string, change func(http.Header)) middleware.FinalizeMiddleware {
		return middleware.FinalizeMiddlewareFunc(name, func(
			ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
		) (middleware.FinalizeOutput, middleware.Metadata, error) {
			if request, ok := in.Request.(*smithyhttp.Request); ok {
				change(request.Header)
			}
			return next.HandleFinalize(ctx, in)
		})
	}
	return errors.Join(
		stack.Finalize.Insert(edit("HideEncoding", func(h http.Header) { h.Del("Accept-Encoding") }), "Signing", middleware.Before),
		stack.Finalize.Insert(
			edit("RestoreEncoding", func(h http.Header) { h.Set("Accept-Encoding", "identity") }),
			"Signing",
			middleware.After,
		),
	)
}
