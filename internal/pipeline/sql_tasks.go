package pipeline

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

const (
	sqlTasksKey = "sql_tasks"
	kindSQL     = "sql"
)

// SQLTasks makes a task of each SQL file in a folder.
type SQLTasks struct {
	Connection ConnectionName `json:"connection" inherit:"always" required:"true" doc:"The database."`
	Files      string         `json:"files" required:"true" shorthand:"true" doc:"The folder, relative to the pipeline's."`
	Exclude    []string       `json:"exclude,omitempty" doc:"Files and folders in it that are no tasks. * stands for any part of a name."`
}

// excludes reports whether a pattern names a file, or a folder above it.
func (s *SQLTasks) excludes(file string) bool {
	for ; file != "."; file = path.Dir(file) {
		for _, pattern := range s.Exclude {
			if matches, _ := path.Match(path.Clean(pattern), file); matches || pattern == file { // one that is malformed is a plain name
				return true
			}
		}
	}
	return false
}

// withSQLTasks returns the written tasks after one for each file of sql_tasks. A written task
// that has a file's name and no script of its own adds its fields to that file's.
func (pl *pipelineLoader) withSQLTasks(written []*document.Node) (nodes []*document.Node, ok bool) {
	n := pl.root.Get(sqlTasksKey)
	if isEmpty(n) {
		return written, true
	}
	if pl.p.SQLTasks == nil || pl.p.SQLTasks.Files == "" || pl.p.SQLTasks.Connection == "" {
		return nil, false // the decoder has said why
	}
	before := pl.failures
	byName := pl.sqlFileTasks(n)
	if pl.failures > before {
		return nil, false
	}
	written = slices.DeleteFunc(slices.Clone(written), func(task *document.Node) bool {
		name, options := task.Get("name"), task.Get(kindSQL)
		if !isText(name) || options.Get("file") != nil || options.Get("script") != nil ||
			slices.ContainsFunc(pl.typeKeys(), func(key string) bool { return key != kindSQL && task.Get(key) != nil }) {
			return false
		}
		switch ofFile := byName[name.Text]; {
		case ofFile == nil && options == nil:
			hint := pl.suggest(name.Text, func() []string { return derive.Keys(byName) })
			pl.errorf(name, "task-type", "task %q has no type, and no file of sql_tasks has its name%s", name.Text, hint)
		case ofFile == nil, ofFile.File() == task.File(): // the second entry of a name is reported as a duplicate
			return false
		case isEmpty(options):
			byName[name.Text] = task.WithEntry(kindSQL, ofFile.Get(kindSQL))
		case options.Kind == document.Map:
			byName[name.Text] = task.WithEntry(kindSQL, overDefaults(options, ofFile.Get(kindSQL)))
		default:
			return false
		}
		return true
	})
	for _, name := range derive.Keys(byName) {
		nodes = append(nodes, byName[name])
	}
	return append(nodes, written...), true
}

// sqlFileTasks writes out the task of each file, at that file's start.
func (pl *pipelineLoader) sqlFileTasks(n *document.Node) map[string]*document.Node {
	written, at := pl.p.SQLTasks.Files, n.Find("files")
	dir, inside := inProject(path.Dir(pl.p.File), written)
	if !inside {
		pl.errorf(at, "file", outsideMessage, written)
		return nil
	}
	pl.requirePublished(dir)
	if info, err := fs.Stat(pl.files, dir); err != nil || !info.IsDir() {
		pl.errorf(at, "file", "there is no folder %s", dir)
		return nil
	}
	files, err := pl.sqlFiles(dir)
	files = slices.DeleteFunc(files, func(file string) bool { return pl.p.SQLTasks.excludes(strings.TrimPrefix(file, dir+"/")) })
	if err != nil {
		pl.errorf(at, "file", "cannot list the folder %s: %v", dir, err)
	} else if len(files) == 0 {
		pl.errorf(at, "empty", "the folder %s has no .sql file", dir)
	}
	connection := n.Get(connectionKey)
	if connection == nil {
		connection = at.WithText(string(pl.p.SQLTasks.Connection))
	}
	tasks, fileOf := map[string]*document.Node{}, map[string]string{}
	for _, file := range files {
		below := strings.TrimPrefix(file, dir+"/")
		name := strings.ReplaceAll(strings.TrimSuffix(below, path.Ext(below)), "/", ".")
		other, err := fileOf[strings.ToLower(name)], CheckName(name)
		switch {
		case !utf8.ValidString(file):
			pl.fileErrorf(strings.ToValidUTF8(file, "?"), "file", notUTF8Message, file)
		case err != nil:
			pl.fileErrorf(file, "name", "rename the file, since its path names its task: %v", err)
		case strings.EqualFold(other, file):
			pl.fileErrorf(file, "duplicate-name", "its name differs from %s only by case, which some systems ignore; rename one", other)
		case other != "":
			pl.fileErrorf(file, "duplicate-name", "it and %s would both be the task %q; rename one", other, name)
		}
		fileOf[strings.ToLower(name)] = file
		start := document.Whole(file, "")
		options := start.With(nil).WithEntry(connectionKey, connection).WithEntry("file", start.WithText(path.Join(written, below)))
		tasks[name] = start.With(nil).WithEntry("name", start.WithText(name)).WithEntry(kindSQL, options)
	}
	return tasks
}

// sqlFiles lists those under a folder, but for hidden ones and those that the project's ignore files name.
func (l *loader) sqlFiles(dir string) (files []string, err error) {
	if l.unignored == nil {
		selected, err := selectFiles(l.files, "")
		if err != nil {
			return nil, err
		}
		l.unignored = derive.Keys(selected.names)
	}
	for _, file := range l.unignored {
		below, inside := strings.CutPrefix(file, dir+"/")
		if (inside || dir == ".") && strings.EqualFold(path.Ext(file), ".sql") && !strings.Contains("/"+below, "/.") {
			files = append(files, file)
		}
	}
	if published, ok := l.files.(*Published); ok {
		// A rule from above the project must not take a task away without a word.
		for _, file := range derive.Keys(published.leftOut) {
			if _, local := slices.BinarySearch(l.locallyUnignored(published), file); local && strings.EqualFold(path.Ext(file), ".sql") &&
				(dir == "." || strings.HasPrefix(file, dir+"/")) {
				l.requirePublished(file)
			}
		}
	}
	return files, nil
}

// locallyUnignored lists the files that `tideway run` would see in the folder that is being published.
func (l *loader) locallyUnignored(p *Published) []string {
	if l.local == nil {
		l.local, _ = ListUnignored(p.source) // a limit has been reported by now
	}
	return l.local
}
