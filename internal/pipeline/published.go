package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing/fstest"
	"unicode/utf8"
)

// FolderMarker is the empty file that stands for an empty folder in a version.
const FolderMarker = ".tideway-folder"

// Published is the part of a folder that becomes a project's files on a server.
type Published struct {
	source fs.FS
	// root is the folder on disk, if it is one.
	root string
	// folders list what is published, and names are the files among that.
	folders map[string][]fs.DirEntry
	names   map[string]bool
	size    int64
	// leftOut says why a file or a whole folder is not published.
	leftOut map[string]string
	// Ignored are the files and folders that an ignore file leaves out.
	Ignored []string
	// refusals are about what can be neither published nor dropped in silence.
	refusals Diagnostics
	rules    *ignoreRules
}

// Publish returns what is published of an upload, or of the folder on disk at root.
// With errors in the diagnostics, it would not run as it does from there.
func Publish(source fs.FS, root string, o LoadOptions) (*Published, Diagnostics) {
	p, err := selectFiles(source, root)
	if err != nil {
		return nil, Diagnostics{{".", 1, 1, SeverityError, "limit", err.Error()}}
	}
	if root == "" && len(p.leftOut) == 0 {
		return p, p.refusals
	}
	// The server reports all other mistakes, since only it knows what the project is granted.
	_, found := Load(p, o)
	found = slices.DeleteFunc(found, func(d Diagnostic) bool { return d.Rule != unpublishedRule })
	return p, append(p.refusals, found...)
}

func selectFiles(source fs.FS, root string) (*Published, error) {
	p := &Published{
		source:  source,
		root:    root,
		folders: map[string][]fs.DirEntry{},
		names:   map[string]bool{},
		leftOut: map[string]string{},
		rules:   newIgnoreRules(),
	}
	if root != "" {
		if err := p.rules.readParents(root); err != nil {
			return nil, err
		}
	}
	return p, p.walk(".", "", nil)
}

// walk selects from a folder, which is inside those above. If it is ignored,
// for a reason, only what .tidewayignore brings back is taken.
func (p *Published) walk(dir, ignored string, above []fs.FileInfo) error {
	if err := p.rules.read(p.source, dir); err != nil {
		return err
	}
	entries, err := fs.ReadDir(p.source, dir)
	if err != nil {
		return err
	}
	self, err := fs.Stat(p.source, dir)
	if err != nil {
		return err
	}
	above = append(slices.Clip(above), self)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		info, err := p.take(name, entry, ignored, above)
		if err != nil {
			return err
		}
		if info != nil {
			p.folders[dir] = append(p.folders[dir], fs.FileInfoToDirEntry(info))
		}
	}
	if p.folders[dir] != nil || dir == "." || ignored != "" {
		return nil
	}
	marker, err := fs.Stat(emptyFolder, FolderMarker)
	p.folders[dir] = []fs.DirEntry{fs.FileInfoToDirEntry(marker)}
	p.names[path.Join(dir, FolderMarker)] = true
	return err
}

var emptyFolder = fstest.MapFS{FolderMarker: {Mode: 0o644}}

// take decides on one entry, and describes it if it is published.
func (p *Published) take(name string, entry fs.DirEntry, ignored string, above []fs.FileInfo) (fs.FileInfo, error) {
	info, statErr := fs.Stat(p.source, name) // a link counts as what it leads to
	isDir := entry.IsDir() || statErr == nil && info.IsDir()
	isLink := entry.Type()&fs.ModeSymlink != 0
	if Ignored(entry.Name()) || isDir && ignoredFolder(p.source, name) {
		p.leftOut[name] = "what tools leave in a folder never is"
		return nil, nil
	}
	rule, broughtBack := p.rules.match(name, isDir)
	switch {
	case broughtBack, entry.Name() == gitIgnoreName, entry.Name() == ownIgnoreName: // the server goes by them too
		ignored = ""
	case rule.Ignored:
		ignored = fmt.Sprintf("line %d of %s names it; bring it back with a line !%s in %s", rule.Line, rule.Source, name, ownIgnoreName)
	}
	if ignored != "" && (!isDir || !p.rules.holdsWanted(name)) {
		p.leftOut[name], p.Ignored = ignored, append(p.Ignored, name)
		return nil, nil
	}
	const remedy = ", or name it in " + ownIgnoreName
	switch {
	case !utf8.ValidString(name):
		p.refuse(name, notUTF8Message+remedy)
	case strings.Contains(name, `\`):
		p.refuse(name, "the name %q has a backslash; rename it"+remedy)
	case isLink && (statErr != nil || info.Mode()&fs.ModeSymlink != 0):
		p.refuse(name, "%q is a link that leads to nothing that can be published; remove it"+remedy)
	case statErr != nil:
		return nil, statErr
	case isDir && slices.ContainsFunc(above, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		p.refuse(name, "%q is a link to a folder that it is in; remove it"+remedy)
	case isDir && isLink && !broughtBack && ignored == "":
		p.refuse(name, "%q is a link to a folder, and a run on a server would get a copy, so that what it writes there goes nowhere; "+
			"to publish a copy, add a line !%[1]s to "+ownIgnoreName+", or leave it out with a line %[1]s")
	case isDir:
		p.rules.enter(name)
		if err := p.walk(name, ignored, above); err != nil || p.folders[name] == nil {
			p.leftOut[name] = ignored
			return nil, err
		}
		return info, nil
	case !info.Mode().IsRegular():
		p.refuse(name, "%q is a pipe, a socket or a device, which cannot be published; remove it"+remedy)
	default:
		p.names[name] = true
		p.size += info.Size()
		return info, checkLimits(name, len(p.names), p.size)
	}
	return nil, nil
}

func (p *Published) refuse(name, format string) {
	p.refusals = append(
		p.refusals,
		Diagnostic{strings.ToValidUTF8(name, "?"), 1, 1, SeverityError, unpublishedRule, fmt.Sprintf(format, name)},
	)
}

// whyLeftOut returns the file, or the folder above it, that is there and is not published.
func (p *Published) whyLeftOut(name string) (left, reason string) {
	for left = name; left != "." && fs.ValidPath(left); left = path.Dir(left) {
		if reason, ok := p.leftOut[left]; ok {
			return left, reason
		}
	}
	return "", ""
}

// locate returns where a published file or folder is read from.
func (p *Published) locate(name string) (fs.FS, string, error) {
	switch {
	case p.names[name] && path.Base(name) == FolderMarker:
		return emptyFolder, FolderMarker, nil
	case p.names[name], p.folders[name] != nil, name == ".":
		return p.source, name, nil
	}
	return nil, "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// Open implements fs.FS. A folder must be listed with ReadDir.
func (p *Published) Open(name string) (fs.File, error) {
	if p.folders[name] != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("it is a folder")}
	}
	files, name, err := p.locate(name)
	if err != nil {
		return nil, err
	}
	return files.Open(name)
}

// Stat implements fs.StatFS.
func (p *Published) Stat(name string) (fs.FileInfo, error) {
	files, name, err := p.locate(name)
	if err != nil {
		return nil, err
	}
	return fs.Stat(files, name)
}

// ReadDir implements fs.ReadDirFS.
func (p *Published) ReadDir(name string) ([]fs.DirEntry, error) {
	if _, _, err := p.locate(name); err != nil {
		return nil, err
	}
	return slices.Clone(p.folders[name]), nil
}
