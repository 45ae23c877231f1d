package pipeline

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// savedName finds the word before a file's endings, which editors and browsers add to: x.pipeline.yaml.txt, x.pipeline (1).yaml.
var savedName = regexp.MustCompile(`^.+?\.([a-z]+)( [^.]*)?(\.(ya?ml|json|txt|rtf))* *$`)

// checkFileName warns of a file that is nearly named as a pipeline's, since a prune would delete the pipeline that it holds.
func (l *loader) checkFileName(name string) {
	found := savedName.FindStringSubmatch(strings.ToLower(path.Base(name)))
	if found == nil || IsPipelineFile(name) || found[1] != "pipeline" && closest(found[1], []string{"pipeline"}) == "" {
		return
	}
	l.add(
		Diagnostic{name, 1, 1, SeverityWarning, "file", "this file is not read as a pipeline, since its name does not end in .pipeline.yaml"},
	)
}

// checkProfileSlips reports an entry of a profile that nothing reads, and that is nearly named as one which it leaves in force.
// That is an error where the profile is a project of its own, which would share another's data.
func (l *loader) checkProfileSlips(root *document.Node, name string) {
	chosen := root.Get("profiles").Get(name)
	for _, section := range entriesOf(chosen) {
		key := section.Key.Text
		if key == "defaults" || key == "notify" { // whose keys the decoder knows
			continue
		}
		inForce := derive.Each(entriesOf(root.Get(key)), func(entry document.Entry) string { return entry.Key.Text })
		inForce = slices.DeleteFunc(inForce, func(other string) bool { return section.Value.Get(other) != nil })
		for _, entry := range entriesOf(section.Value) {
			if root.Get(key).Get(entry.Key.Text) != nil {
				continue
			}
			hint := l.suggest(entry.Key.Text, func() []string { return inForce })
			if hint == "" || l.mentioned(entry.Key.Text) {
				continue
			}
			report := l.warnf
			if chosen.Get("name") != nil {
				report = l.errorf
			}
			report(entry.Key, "profile", "%q replaces none of the project's %s, and no file reads it%s", entry.Key.Text, key, hint)
		}
	}
}

// mentioned reports whether a name is a word in some file of the project, other than as a key of project.yaml.
func (l *loader) mentioned(name string) bool {
	word := regexp.MustCompile(fmt.Sprintf(`(?:^|\W)%s\b(["']?:)?`, regexp.QuoteMeta(name)))
	files, err := ListUnignored(l.files)
	return err != nil || slices.ContainsFunc(files, func(file string) bool {
		data, _ := readHead(l.files, file, MaxFileBytes) // what cannot be read mentions nothing
		return slices.ContainsFunc(
			word.FindAllSubmatch(data, -1),
			func(found [][]byte) bool { return file != projectFileName || found[1] == nil },
		)
	})
}
