//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func TestWrongPasswordsAreAuditedAndCountedByAddress(t *testing.T) {
	for name, proxies := range map[string][]string{"named proxy": {"127.0.0.0/8"}, "no proxy": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := private(t, func(o *instance.Options) { o.Proxies = proxies })
			guesses := 0
			guess := func(forwarded string) int {
				guesses++
				body := fmt.Sprintf(`{"user": "guest %d", "password": "wrong"}`, guesses)
				request, err := http.NewRequestWithContext(
					t.Context(),
					http.MethodPost,
					in.Client.URL+"/api/v1/auth/sign-in",
					strings.NewReader(body),
				)
				require.NoError(t, err)
				request.Header.Set("X-Forwarded-For", forwarded)
				response, err := http.DefaultClient.Do(request)
				require.NoError(t, err)
				require.NoError(t, response.Body.Close())
				return response.StatusCode
			}
			// What the client itself puts first in the header is not believed.
			for guess(fmt.Sprintf("198.51.100.%d, 192.0.2.1", guesses)) != http.StatusTooManyRequests {
				require.Less(t, guesses, 250, "guesses are not limited")
			}
			others := []int{guess("192.0.2.2"), guess("192.0.2.2"), guess("192.0.2.2")}
			if proxies != nil {
				assert.NotContains(t, others, http.StatusTooManyRequests)
			} else {
				assert.Contains(t, others, http.StatusTooManyRequests)
			}
			trail := testbed.JSON[[]api.Audit](testbed.NewProject(t, in.Client, nil), "audit", "--actor", "guest 1")
			require.Len(t, trail, 1)
			assert.Equal(t, http.StatusUnauthorized, trail[0].Status)
		})
	}
}
