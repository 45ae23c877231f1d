package txn

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/models"
)

// DefaultPageSize is the length of a page whose request names none.
const DefaultPageSize = 100

// List fetches a page of rows and converts them. convert also gives the key by which a row is ordered.
func List[Row, Item any](
	paging api.Paging,
	fetch func(models.Page) ([]Row, error),
	convert func(*Row) (Item, int64),
) (api.List[Item], error) {
	result := api.List[Item]{Items: []Item{}}
	from, err := strconv.ParseInt(cmp.Or(paging.Cursor, "0"), 10, 64)
	if err != nil {
		return result, ErrBadCursor
	}
	page := models.Page{Before: from, Limit: cmp.Or(paging.Limit, DefaultPageSize)}
	rows, err := fetch(page)
	for i := range rows {
		item, key := convert(&rows[i])
		result.Items = append(result.Items, item)
		if i == page.Limit-1 {
			result.Next = strconv.FormatInt(key, 10)
		}
	}
	return result, err
}

// ErrBadCursor refuses a cursor that cannot be read.
var ErrBadCursor = api.Invalid("the cursor is not one that a list gave")

// TimeOf is nil for no instant.
func TimeOf(i models.Instant) *time.Time {
	if i == 0 {
		return nil
	}
	return new(i.Time())
}

// Abridge names the first few items, for a message.
func Abridge(items []string) string {
	const shown = 10
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// CheckETag refuses an edit that was made against an older revision.
func CheckETag(ifMatch, what string, revision int64) error {
	if ifMatch == "" || ifMatch == "*" || strings.Trim(strings.TrimPrefix(ifMatch, "W/"), `"`) == strconv.FormatInt(revision, 10) {
		return nil
	}
	return api.NewError(
		api.ErrorStale,
		"%s has changed since it was read: it is at revision %d, not %s; read it again, and make your change to that",
		what,
		revision,
		ifMatch,
	)
}
