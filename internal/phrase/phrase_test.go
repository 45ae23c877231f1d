package phrase

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClip(t *testing.T) {
	for text, want := range map[string]string{"short": "short", "longer text": "longe…", "数据仓库": "数…", "ab\xff": "ab\uFFFD"} {
		assert.Equal(t, want, Clip(text, 5))
	}
}
