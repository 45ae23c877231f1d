// Package frontend holds the built web UI. It is exported for the binary's own use and is not an API.
package frontend

import "embed"

// Files has the page at dist/index.html and all that it loads under dist/assets.
// They are committed, since go install runs no npm.
//
//go:embed all:dist
var Files embed.FS
