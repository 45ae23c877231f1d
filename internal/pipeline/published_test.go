//go:build unix

package pipeline

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testenv"
)

func folderOf(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Join(root, path.Dir(name)), 0o755))
		if !strings.HasSuffix(name, "/") {
			require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
		}
	}
	return root
}

func publish(t *testing.T, root string) ([]string, Diagnostics) {
	tree, problems := Publish(os.DirFS(root), root, LoadOptions{Kinds: testKinds})
	require.NotNil(t, tree, problems.Error())
	names, err := ListFiles(tree)
	require.NoError(t, err)
	again, err := ListUnignored(tree)
	require.NoError(t, err)
	assert.Equal(t, names, again, "a server must keep all that it is sent")
	return names, problems
}

func TestIgnoredFilesAreNotPublished(t *testing.T) {
	root := folderOf(t, map[string]string{
		".git/HEAD":                 "",
		".gitignore":                ".env\r\n/shop/top.txt\r\n",
		"shop/.gitignore":           "*.csv\nbuild/\ndata/\nout/*\n",
		"shop/.tidewayignore":       "!days.csv\n!build/\n!data/fixed/rates.csv\nnotes\n",
		"shop/.env":                 "",
		"shop/top.txt":              "",
		"shop/.hidden":              "",
		"shop/a.csv":                "",
		"shop/days.csv":             "",
		"shop/notes/a":              "",
		"shop/build/job.jar":        "",
		"shop/build/.env":           "",
		"shop/data/big":             "",
		"shop/data/fixed/rates.csv": "",
		"shop/out/old":              "",
		"shop/empty/":               "",
	})
	names, problems := publish(t, filepath.Join(root, "shop"))
	assert.Empty(t, problems)
	assert.Equal(t, []string{
		".gitignore",
		".hidden",
		".tidewayignore",
		"build/job.jar",
		"data/fixed/rates.csv",
		"days.csv",
		"empty/" + FolderMarker,
		"out/" + FolderMarker,
	}, names)
}

func TestIgnoringAgreesWithGit(t *testing.T) {
	git, r := testenv.Program(t, "git"), rand.New(rand.NewPCG(3, 3))
	for range 25 {
		files := map[string]string{}
		for range 30 {
			files["p/"+noise(r, 3, "a/", "b/", "c d/")+[]string{"x", "y.csv", ".env", "ab"}[r.IntN(4)]] = ""
		}
		for _, dir := range []string{"", "p/", "p/a/"} {
			for range 3 {
				files[dir+".gitignore"] += noise(
					r,
					1,
					"!",
				) + noise(
					r,
					1,
					"/",
					"**/",
					"a/",
					"p/",
					"*/",
				) + []string{"x", "*.csv", ".env", "a", "b/", "[ab]?", "b/**", "c d"}[r.IntN(8)] + "\n"
			}
		}
		root := folderOf(t, files)
		listed, err := exec.Command("sh", "-c", `cd "$1" && "$0" init -q --template= && cd p && "$0" ls-files -zo --exclude-per-directory=.gitignore`, git, root).
			Output()
		require.NoError(t, err)
		names, _ := publish(t, filepath.Join(root, "p"))
		names = slices.DeleteFunc(names, func(name string) bool { return path.Base(name) == FolderMarker })
		require.ElementsMatch(t, strings.FieldsFunc(string(listed), func(r rune) bool { return r == 0 }), names, files)
	}
}

func TestWhatCannotBePublishedIsRefused(t *testing.T) {
	root := filepath.Join(folderOf(t, map[string]string{"p/a": "", "common/lib.sh": ""}), "p")
	for link, target := range map[string]string{"lib": "../common", "file": "../common/lib.sh", "dangling": "nowhere", "loop": "."} {
		require.NoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(root, "pipe"), 0o600))
	says := []string{`"lib" is a link to a folder`, `"dangling" is a link`, `"loop" is a link to a folder that it is in`, `"pipe" is a pipe`}
	if os.WriteFile(filepath.Join(root, "caf\xe9"), nil, 0o600) == nil { // macOS has no such names
		says = append(says, `"caf\xe9" is not UTF-8`)
	}
	_, problems := publish(t, root)
	assert.Len(t, problems, len(says))
	for _, text := range says {
		assert.Contains(t, problems.Error(), text)
	}

	require.NoError(t, os.WriteFile(filepath.Join(root, ownIgnoreName), []byte("!lib\ndangling\nloop\npipe\ncaf*"), 0o600))
	names, problems := publish(t, root)
	assert.Empty(t, problems)
	assert.Equal(t, []string{ownIgnoreName, "a", "file", "lib/lib.sh"}, names)
}

func TestAPipelineThatNeedsAnIgnoredFileIsRefused(t *testing.T) {
	for task, want := range map[string]string{
		`shell: '. ./.env; env'`:                     ".env is needed, but is not published: line 1 of .gitignore",
		`shell: 'sh run.sh'`:                         ".env is needed",
		`shell: 'for f in data/*.csv; do :; done'`:   "data/a.csv is needed",
		`shell: 'load < "data/${date}.csv"'`:         "data is needed",
		`shell: 'date > data/new.csv'`:               "data is needed",
		`shell: '.venv/bin/python x.py'`:             ".venv/bin/python is needed",
		`shell: 'sh ../lib.sh'`:                      "outside the project",
		`shell: 'true', dir: data`:                   "data is needed",
		`shell: 'cat ${f}', params: {f: out.csv}`:    "out.csv is needed",
		`sql: {connection: db, file: local.sql}`:     "local.sql is needed",
		`shell: './export out.csv'`:                  "warning: out.csv is named here",
		`shell: 'date > out.csv; cat out.csv'`:       "",
		`shell: 'mkdir -p data; date > data/a.csv'`:  "",
		`shell: 'if [ -f .env ]; then . ./.env; fi'`: "",
		`shell: 'echo data; rm -f out.csv'`:          "",
	} {
		root := folderOf(t, map[string]string{
			"lib.sh":             "",
			"p/.gitignore":       ".env\ndata/\nout.csv\nlocal.sql",
			"p/.env":             "",
			"p/run.sh":           "source .env",
			"p/data/a.csv":       "",
			"p/out.csv":          "",
			"p/local.sql":        "SELECT 1",
			"p/.venv/bin/python": "",
			"p/project.yaml":     "connections: {db: 'sqlite:a.db'}",
			"p/p.pipeline.yaml":  "tasks: [{name: t, " + task + "}]",
		})
		_, problems := publish(t, filepath.Join(root, "p"))
		assert.Contains(t, problems.Error(), want, task)
		assert.Equal(t, want == "", len(problems) == 0, "%s: %v", task, problems)
	}
	_, problems := publish(
		t,
		folderOf(
			t,
			map[string]string{".gitignore": "params.yaml", "params.yaml": "params: {a: 1}", "p.pipeline.yaml": "tasks: [{name: t, noop: {}}]"},
		),
	)
	assert.Contains(t, problems.Error(), "params.yaml is needed")
}
