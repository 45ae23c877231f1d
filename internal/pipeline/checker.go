package pipeline

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// Checkable is an options type with rules of its own. Check is called once its
// fields have been read without error.
type Checkable interface{ Check(*Checker) }

// Checker reports problems in one task's options. A field is a dotted path
// under them, such as "rules.0.unique", or "" for the whole.
type Checker struct {
	task *taskLoader
	node *document.Node
}

// Errorf reports an error at a field.
func (c *Checker) Errorf(field, format string, args ...any) {
	c.task.errorf(c.node.Find(field), "options", format, args...)
}

// IsNull reports whether a field is there with YAML's null for its value, which reads as if it were left out.
func (c *Checker) IsNull(field string) bool { return c.node.Find(field).Kind == document.Null }

// Scheme returns the scheme of a connection's URL, or "" if only a run can tell.
func (c *Checker) Scheme(conn ConnectionName) string {
	address, err := c.preview(conn)
	if err != nil {
		return ""
	}
	return address.Scheme
}

// Address returns a connection's URL if it is written without references, and otherwise nil. Its password is a stand-in.
func (c *Checker) Address(conn ConnectionName) *url.URL {
	written, known := c.task.settings.Connections[string(conn)]
	address, err := c.preview(conn)
	if !known || err != nil || strings.Contains(string(written.URL), "$") {
		return nil
	}
	return address
}

func (c *Checker) preview(conn ConnectionName) (*url.URL, error) {
	tl := c.task
	in := Inputs{Params: derive.Overlay(tl.p.Params, tl.t.Params), Preview: true}
	return NewScope(in, settingsSource{connections: tl.settings.Connections}, nil).Connection(conn)
}

type settingsSource struct {
	noSource
	connections map[string]Connection
}

func (s settingsSource) Connection(name string) (Connection, error) { return s.connections[name], nil }

// SQL checks a script against the project's conventions, in the dialect of its
// connection or, failing that, of the task's type.
func (c *Checker) SQL(field string, script SQLScript, conn ConnectionName) {
	n := c.node.Find(field)
	for _, s := range c.task.sites {
		if n.Text != string(script) && s.language == sqlType && s.node.Text == string(script) {
			n = s.node
		}
	}
	c.checkScript(field, n, string(script), conn)
}

// SQLFile checks that a file exists, and then its references and conventions.
func (c *Checker) SQLFile(field string, name Text, conn ConnectionName) {
	tl, dir := c.task, path.Dir(c.task.p.File)
	if name == "" {
		return
	}
	file, inside := inProject(dir, string(name))
	comesLater := inside && len(tl.t.Resources) > 0 && !exists(tl.files, file)
	if comesLater || hasReferences(string(name)) {
		tl.p.Refs.Prev = true // only a run can tell what it refers to
		tl.unreadScript = "only a run can read its file"
		return
	}
	data, file, ok := tl.readResource(c.node.Find(field), dir, string(name))
	if !ok {
		return
	}
	script, problem := document.Text(data)
	if problem != nil {
		tl.add(Diagnostic{file, problem.Line, problem.Column, SeverityError, problem.Rule, problem.Message})
		return
	}
	if tl.p.SQLTasks != nil && strings.TrimSpace(script) == "" { // its readers would otherwise run without it
		tl.fileErrorf(file, "empty", "the file is empty; remove it, or put a comment in it")
	}
	n := tl.bindFile(document.Whole(file, script))
	tl.sites = append(tl.sites, site{n, sqlType, tl.t.Kind})
	c.checkScript(field, n, n.Text, conn)
}

// File checks that a path stays inside the project, and warns of a script with
// Windows line endings. The file need not exist: an earlier task may make it.
func (c *Checker) File(field string, name Text) {
	if name == "" || hasReferences(string(name)) {
		return
	}
	if file, ok := inProject(path.Dir(c.task.p.File), string(name)); ok {
		c.task.checkLineEndings(file)
	} else {
		c.task.errorf(c.node.Find(field), "file", outsideMessage, name)
	}
}

const outsideMessage = "the file %q is outside the project; give a relative path to a file in it"

// readResource reads the file that n names, or reports why it cannot.
func (l *loader) readResource(n *document.Node, dir, name string) (data []byte, file string, ok bool) {
	if file, ok = inProject(dir, name); !ok {
		l.errorf(n, "file", outsideMessage, name)
		return nil, "", false
	}
	if problem := l.unpublished(file); problem != "" {
		l.errorf(n, unpublishedRule, "%s", problem)
		return nil, "", false
	}
	data, err := readHead(l.files, file, MaxFileBytes+1)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		l.errorf(n, "file", "the file %s does not exist%s", file, l.suggest(path.Base(file), func() (names []string) {
			entries, _ := fs.ReadDir(l.files, path.Dir(file)) // without the folder there is nothing to suggest
			for _, entry := range entries {
				names = append(names, entry.Name())
			}
			return names
		}))
	case err != nil:
		l.errorf(n, "file", "cannot read the file: %v", err)
	case len(data) > MaxFileBytes:
		l.errorf(n, "limit", "the file %s exceeds the limit of %d MiB", file, MaxFileBytes>>20)
	default:
		return data, file, true
	}
	return nil, "", false
}

func (c *Checker) checkScript(field string, n *document.Node, script string, conn ConnectionName) {
	tl := c.task
	if dialect, ok := DialectOf(c.Scheme(conn)); ok {
		tl.dialects = derive.Overlay(tl.dialects, map[string]sqlparse.Dialect{script: dialect})
	}
	if script != "" {
		tl.scripts = append(tl.scripts, taskScript{field, n, script, conn})
		tl.checkConventions(n, script, tl.dialectOf(script))
	}
}

func (tl *taskLoader) dialectOf(script string) sqlparse.Dialect {
	if dialect, ok := tl.dialects[script]; ok {
		return dialect
	} else if dialect, ok := DialectOf(tl.t.Kind); ok {
		return dialect
	}
	return sqlparse.ANSI
}
