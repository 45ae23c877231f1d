package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

const (
	gitIgnoreName = ".gitignore"
	ownIgnoreName = ".tidewayignore"
)

// ignoreRules are the patterns of the ignore files that have been read so far.
type ignoreRules struct {
	git, own *gitignore.Matcher
	// base is the project's path in its Git repository, where the matchers' paths start.
	base string
	// wanted are the paths that a !pattern names, for which ignored folders are entered.
	wanted [][]string
}

func newIgnoreRules() *ignoreRules {
	return &ignoreRules{git: gitignore.New(""), own: gitignore.New("")}
}

// readParents reads the .gitignore files above a folder, up to the top of its repository.
func (r *ignoreRules) readParents(root string) error {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	var parents []string
	for dir := root; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			break
		}
		if dir == filepath.Dir(dir) {
			return nil // it is in no repository
		}
		parents = append(parents, dir)
	}
	for _, below := range slices.Backward(parents) {
		dir := filepath.Dir(below)
		patterns, err := readPatterns(os.DirFS(dir), gitIgnoreName)
		if err != nil {
			return err
		}
		r.git.AddPatternsWithSource([]byte(patterns), r.base, filepath.Join(dir, gitIgnoreName))
		r.base = path.Join(r.base, filepath.Base(below))
	}
	return nil
}

// read adds the ignore files of one of the project's folders.
func (r *ignoreRules) read(files fs.FS, dir string) error {
	git, gitErr := readPatterns(files, path.Join(dir, gitIgnoreName))
	own, ownErr := readPatterns(files, path.Join(dir, ownIgnoreName))
	if err := errors.Join(gitErr, ownErr); err != nil {
		return err
	}
	r.git.AddPatternsWithSource([]byte(git), r.inRepository(dir), path.Join(dir, gitIgnoreName))
	r.own.AddPatternsWithSource([]byte(own), r.inRepository(dir), path.Join(dir, ownIgnoreName))
	for line := range strings.Lines(own) {
		if pattern, ok := strings.CutPrefix(strings.TrimSpace(line), "!"); ok && strings.Contains(strings.Trim(pattern, "/"), "/") {
			r.wanted = append(r.wanted, strings.Split(path.Join(dir, pattern), "/"))
		}
	}
	return nil
}

func readPatterns(files fs.FS, name string) (string, error) {
	if !exists(files, name) {
		return "", nil
	}
	data, err := readHead(files, name, MaxFileBytes)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	if text, problem := document.Text(data); problem == nil {
		return text, nil
	}
	return string(data), nil // a pattern may name a file whose name is not UTF-8
}

func (r *ignoreRules) inRepository(name string) string {
	if name == "." {
		return r.base
	}
	return path.Join(r.base, name)
}

// match returns the rule that decides a path, if any. One of .tidewayignore's wins over Git's.
func (r *ignoreRules) match(name string, isDir bool) (rule gitignore.MatchResult, broughtBack bool) {
	name = r.inRepository(name)
	if isDir {
		name += "/"
	}
	if own := r.own.MatchDetail(name); own.Matched {
		return own, own.Negate
	}
	return r.git.MatchDetail(name), false
}

// holdsWanted reports whether a !pattern names something inside a folder.
func (r *ignoreRules) holdsWanted(dir string) bool {
	parts := strings.Split(dir, "/")
	return slices.ContainsFunc(r.wanted, func(pattern []string) bool {
		for i, part := range parts {
			if pattern[i] == "**" {
				return true
			}
			if matches, _ := path.Match(pattern[i], part); !matches || i == len(pattern)-1 {
				return false
			}
		}
		return true
	})
}

var patternSyntax = regexp.MustCompile(`[\\*?\[ ]`)

// enter has what is inside an ignored folder judged by the patterns for that alone.
// As in Git, a matcher would otherwise ignore it all.
func (r *ignoreRules) enter(dir string) {
	exception := []byte("!/" + patternSyntax.ReplaceAllString(path.Base(dir), `\$0`))
	for _, matcher := range []*gitignore.Matcher{r.git, r.own} {
		if matcher.MatchPath(r.inRepository(dir), true) {
			matcher.AddPatterns(exception, r.inRepository(path.Dir(dir)))
		}
	}
}
