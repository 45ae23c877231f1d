package pipeline

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
	"github.com/tideway-dev/tideway/internal/pipeline/shell"
)

// unpublishedRule marks what would make a project run otherwise on a server than from its folder.
// The checks in this file apply only when a Published is loaded.
const unpublishedRule = "unpublished"

// unpublished says why a file that is in the folder is not published, or returns "".
func (l *loader) unpublished(file string) string {
	p, ok := l.files.(*Published)
	if !ok {
		return ""
	}
	_, reason := p.whyLeftOut(file)
	if _, err := fs.Stat(p.source, file); reason == "" || err != nil {
		return ""
	}
	return fmt.Sprintf("%s is needed, but is not published: %s", file, reason)
}

// requirePublished reports a file that the loader would read if it were published.
func (l *loader) requirePublished(file string) {
	if problem := l.unpublished(file); problem != "" {
		l.fileErrorf(file, unpublishedRule, "%s", problem)
	}
}

// pathUse is a path or a glob, from the project's root, that a task names.
type pathUse struct {
	node *document.Node
	path string
	use  shell.Use
}

// The keys of a task whose values are never paths, and the options that are read or written.
var (
	pathlessKeys = []string{"reads", "writes", KindApproval, "fail", "sql", "check", "wait_sql", "wait_file", "procedure"}
	readOptions  = []string{"file", "app", "jar"}
	writeOptions = []string{"save"}
)

// checkPublished reports the files that a pipeline names and a server would lack. One
// that the pipeline itself makes or tests for is left over from a run, or is optional.
func (pl *pipelineLoader) checkPublished() {
	p, ok := pl.files.(*Published)
	if !ok {
		return
	}
	var uses []pathUse
	for _, task := range pl.tasks {
		uses = append(uses, task.pathUses()...)
	}
	made, provided := map[string]bool{}, map[string]bool{}
	for _, u := range uses {
		for name := u.path; u.use == shell.Provides && name != path.Dir(name); name = path.Dir(name) {
			provided[name] = true
		}
		made[u.path] = made[u.path] || u.use == shell.Writes
	}
	for _, u := range uses {
		if u.use == shell.Writes {
			u.path, u.use = path.Dir(u.path), shell.Reads
		}
		for _, file := range p.matching(u.path) {
			left, reason := p.whyTasksLack(file)
			switch {
			case reason == "", made[file], made[left], made[u.path], provided[left]:
			case u.use == shell.Reads:
				pl.errorf(
					u.node,
					unpublishedRule,
					"%s is needed, but is not published: %s; if an earlier run left it here, delete it",
					file,
					reason,
				)
			default:
				pl.warnf(u.node, unpublishedRule, "%s is named here, but is not published: %s", file, reason)
			}
		}
	}
}

// matching returns the first few files in the folder, or on disk around it, that a path or a glob names.
func (p *Published) matching(pattern string) (found []string) {
	if strings.Contains(pattern, shell.Unknown) {
		// Only the folder that such a path starts with is known.
		known, _, _ := strings.Cut(pattern, shell.Unknown)
		pattern = path.Dir(known + "x")
	}
	if fs.ValidPath(pattern) {
		found, _ = fs.Glob(p.source, pattern) // a word that is no glob names nothing
	} else if _, err := os.Stat(filepath.Join(p.root, pattern)); err == nil && p.root != "" && path.Base(pattern) != ".." {
		found = []string{pattern}
	}
	found = slices.DeleteFunc(found, func(file string) bool {
		_, reason := p.whyTasksLack(file)
		hidden := strings.HasPrefix(path.Base(file), ".") && !strings.HasPrefix(path.Base(pattern), ".")
		return reason == "" || hidden
	})
	return found[:min(len(found), 5)]
}

// whyTasksLack is whyLeftOut, for a run's copy of the project.
func (p *Published) whyTasksLack(file string) (left, reason string) {
	if !fs.ValidPath(file) {
		return file, "it is outside the project; move it in, or link to it"
	}
	if p.names[file] && (file == projectFileName || path.Base(file) == paramsFileName) {
		return file, "a server keeps it as settings, and tasks get no copy"
	}
	return p.whyLeftOut(file)
}

// pathUses lists the words of a task that may be paths.
func (tl *taskLoader) pathUses() []pathUse {
	dir := path.Dir(tl.p.File)
	finder := pathFinder{files: tl.files, dir: dir, followed: map[string]bool{}}
	if n := tl.node.Get("dir"); isText(n) {
		finder.add(n, []shell.FileUse{{Word: tl.expandKnown(n.Text), Use: shell.Reads}})
		finder.dir = path.Join(dir, tl.expandKnown(n.Text))
		if path.IsAbs(n.Text) || strings.Contains(finder.dir, shell.Unknown) {
			return finder.uses
		}
	}
	for _, r := range tl.t.Resources {
		for _, name := range []string{r.To, r.Upload, r.Path, r.Repository} {
			finder.uses = append(finder.uses, pathUse{tl.node, path.Join(dir, name), shell.Provides})
		}
	}
	options := tl.node.Get(tl.t.Kind)
	if tl.t.Kind == "command" {
		finder.add(options, shell.CommandUses(derive.Each(options.Elements(), func(n *document.Node) string { return tl.expandKnown(n.Text) })))
	}
	environment := tl.settingsNode.Get("environments").Get(cmp.Or(tl.t.Environment, tl.p.Environment))
	if setup := environment.Get("setup"); isText(setup) && tl.t.Options != nil {
		finder.add(setup, shell.FileUses(tl.expandKnown(setup.Text)))
	}
	for _, s := range tl.sites {
		use := shell.Mentions
		isOption := func(key string) bool { return options.Get(key) == s.node }
		switch {
		case s.language == shellType:
			finder.add(s.node, shell.FileUses(tl.expandKnown(s.node.Text)))
			continue
		case slices.ContainsFunc(readOptions, isOption):
			use = shell.Reads
		case slices.ContainsFunc(writeOptions, isOption):
			use = shell.Writes
		case s.language != textType, s.key == "dir", slices.Contains(pathlessKeys, s.key), tl.t.Kind == "command" && s.key != "env":
			continue
		}
		finder.add(s.node, []shell.FileUse{{Word: tl.expandKnown(s.node.Text), Use: use}})
	}
	return finder.uses
}

// expandKnown fills in the parameters whose defaults are plain text, and marks all other references as unknown.
func (tl *taskLoader) expandKnown(text string) string {
	var out strings.Builder
	for _, part := range scan(text) {
		if part.ref == nil || part.ref.malformed {
			out.WriteString(part.text)
			continue
		}
		value, ok := tl.t.Params[part.ref.name]
		if !ok {
			value = tl.p.Params[part.ref.name]
		}
		if part.ref.key == "" && value.IsText() && !value.hasReferences() {
			out.WriteString(value.text)
		} else {
			out.WriteString(shell.Unknown)
		}
	}
	return out.String()
}

// pathFinder collects one task's paths, and those of the project's shell scripts that it runs.
type pathFinder struct {
	files    fs.FS
	dir      string
	followed map[string]bool
	uses     []pathUse
}

func (f *pathFinder) add(n *document.Node, words []shell.FileUse) {
	for _, word := range words {
		if word.Word == "" || path.IsAbs(word.Word) || strings.HasPrefix(word.Word, shell.Unknown) {
			continue
		}
		file := path.Join(f.dir, word.Word)
		f.uses = append(f.uses, pathUse{n, file, word.Use})
		if word.Use != shell.Reads || f.followed[file] || !slices.Contains(shellExtensions, path.Ext(file)) {
			continue
		}
		f.followed[file] = true
		if script, err := readHead(f.files, file, MaxFileBytes); err == nil {
			f.add(n, shell.FileUses(string(script)))
		}
	}
}
