package pipeline

import (
	"io/fs"
	"path"
	"reflect"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// IsTestFile reports whether a project's file holds tests of a pipeline.
func IsTestFile(name string) bool {
	return !Ignored(path.Base(name)) && (strings.HasSuffix(name, ".test.yaml") || strings.HasSuffix(name, ".test.yml"))
}

// DecodeFile reads a YAML file of another kind by the format's rules, with errors in its manner.
// The root lets later checks place their errors too.
func DecodeFile[Content any](files fs.FS, name string) (content Content, root *document.Node, _ Diagnostics) {
	l := &loader{reporter: &reporter{found: map[Diagnostic]bool{}}, files: files}
	root = l.parse(name)
	if root != nil {
		(&decoder{reporter: l.reporter}).decodeStruct(root, reflect.ValueOf(&content).Elem(), "the file")
	}
	return content, root, l.sorted()
}
