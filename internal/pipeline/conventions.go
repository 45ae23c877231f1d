package pipeline

import (
	"github.com/tideway-dev/tideway/internal/pipeline/document"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// The convention rules are not connected yet.
func (l *loader) checkConventionNames(*document.Node)                       {}
func (l *loader) checkConventions(*document.Node, string, sqlparse.Dialect) {}
