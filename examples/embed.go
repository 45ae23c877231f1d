// Package examples holds the projects that an empty server offers. It is exported for the binary's own use and is not an API.
package examples

import "embed"

// Files has a folder for each project, without what running it in place leaves behind.
//
//go:embed sales/*.yaml sales/sql warehouse/*.yaml warehouse/sql
var Files embed.FS
