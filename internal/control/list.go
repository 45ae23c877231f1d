package control

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/models"
)

const defaultPageSize = 100

// list fetches a page of rows and converts them. convert also gives the key by which a row is ordered.
func list[Row, Item any](paging api.Paging, fetch func(models.Page) ([]Row, error), convert func(*Row) (Item, int64)) (api.List[Item], error) {
	result := api.List[Item]{Items: []Item{}}
	from, err := strconv.ParseInt(cmp.Or(paging.Cursor, "0"), 10, 64)
	if err != nil {
		return result, errBadCursor
	}
	page := models.Page{Before: from, Limit: cmp.Or(paging.Limit, defaultPageSize)}
	rows, err := fetch(page)
	for i := range rows {
		item, key := convert(&rows[i])
		if result.Items = append(result.Items, item); i == page.Limit-1 {
			result.Next = strconv.FormatInt(key, 10)
		}
	}
	return result, err
}

var errBadCursor = api.Invalid("the cursor is not one that a list gave")

// timeOf is nil for no instant.
func timeOf(i models.Instant) *time.Time {
	if i == 0 {
		return nil
	}
	return new(i.Time())
}

// abridge names the first few items, for a message.
func abridge(items []string) string {
	const shown = 10
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
