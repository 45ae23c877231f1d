// Package examples holds the projects that an empty server offers. It is exported for the binary's own use and is not an API.
package examples

import "embed"

// Files has a folder for each project, without the databases and reports that running it in place
// leaves behind: the patterns name source files, never a whole folder.
//
//go:embed sales/*.yaml sales/sql/*.sql warehouse/*.yaml warehouse/sql/*.sql
var Files embed.FS
