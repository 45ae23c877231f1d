//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func saveFile(t *testing.T, p *testbed.Project, path, source string) {
	request := api.Request{Method: http.MethodPut, Path: api.Path("projects", p.Name, "file"), Query: url.Values{"path": {path}}}
	_, err := api.Send[api.Applied](t.Context(), p.Client, request, map[string]string{"source": source})
	assert.NoError(t, err)
}

func changedParts(p *testbed.Project, flags ...string) (parts []string) {
	for _, c := range testbed.JSON[api.Applied](p, append([]string{"apply", p.Dir}, flags...)...).Changes {
		parts = append(parts, fmt.Sprint(c.Kind, " ", c.Name, " ", c.Change))
	}
	return parts
}

func TestApplyKeepsItsProfileAndListsWhatChanges(t *testing.T) {
	const settings = "params: {db: dev}\nconnections: {dw: 'postgres://etl:%s@db.invalid/dw'}\n"
	const profiles = "profiles: {prod: {params: {db: prod}}}\n"
	p := apply(t, files{
		"project.yaml": fmt.Sprintf(settings, "first") + profiles, "old.txt": "", "p.pipeline.yaml": "tasks: [{name: a, shell: 'echo ${db}'}]",
	})
	runsOn := func() string { return p.Must("runs", "logs", p.End(p.Start("p")).ID, "a") }
	assert.Equal(t, []string{"profile prod created", "setting params.db updated"}, changedParts(p, "--profile", "prod"))
	assert.Empty(t, changedParts(p))
	assert.Equal(t, "prod\n", runsOn())

	p.Write(files{"project.yaml": fmt.Sprintf(settings, "second") + "pools: {one: 1}\n" + profiles, "new.txt": ""})
	require.NoError(t, os.Remove(filepath.Join(p.Dir, "old.txt")))
	want := []string{"setting connections.dw updated", "setting pools.one created", "file new.txt created", "file old.txt deleted"}
	assert.Subset(t, changedParts(p, "--dry-run"), want)
	assert.Regexp(t, `setting +connections.dw +updated`, p.Must("apply", p.Dir))

	p.Write(files{"project.yaml": fmt.Sprintf(settings, "second")})
	refused(t, p.Try("apply", p.Dir), 2, "--no-profile")
	assert.Contains(t, changedParts(p, "--no-profile"), "profile prod deleted")
	assert.Equal(t, "dev\n", runsOn())
}

func TestRollbackOutlastsOtherChanges(t *testing.T) {
	const source = "tasks: [{name: a, shell: 'echo ${days} ${zone} $(cat *.txt)'}]"
	p := apply(t, files{
		"project.yaml": "params: {days: 3, zone: eu}", "a.txt": "good", "p.pipeline.yaml": source, "other.pipeline.yaml": source,
	})
	p.Write(files{"project.yaml": "params: {days: 30, zone: eu}", "a.txt": "bad", "b.txt": "worse"})
	p.Must("apply", p.Dir)
	p.Must("rollback", p.Path("p"))
	prints := func(name string) string { return p.Must("runs", "logs", p.End(p.Start(name)).ID, "a") }

	saveFile(t, p, "notes.md", "unrelated")
	saveFile(t, p, "project.yaml", "params: {days: 30, zone: us}")
	assert.Equal(t, "3 us good\n", prints("p"))
	assert.Equal(t, "30 us badworse\n", prints("other"))

	require.Equal(t, http.StatusOK, rest(t, "PUT /projects/"+p.Name+"/pipelines/p", `{"source": "labels: [x]\n`+source+`"}`).StatusCode)
	assert.Equal(t, "3 us good\n", prints("p"))

	saveFile(t, p, "a.txt", "mended")
	saveFile(t, p, "project.yaml", "params: {days: 7, zone: us}")
	assert.Equal(t, "7 us mended\n", prints("p"))

	assert.Contains(t, changedParts(p), "file b.txt created", "applying the folder ends the rollback, and says so")
	assert.Equal(t, "30 eu badworse\n", prints("p"))
}

func TestEditsAtOnceAreAllKept(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	var editors sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d"} {
		editors.Go(func() { saveFile(t, p, name+".txt", name) })
	}
	editors.Go(func() {
		request := api.Request{Method: http.MethodPut, Path: api.Path("projects", p.Name, "pipelines", "p")}
		_, err := api.Send[api.Pipeline](t.Context(), p.Client, request, api.Edit{Source: "tasks: [{name: a, shell: 'cat *.txt'}]"})
		assert.NoError(t, err)
	})
	editors.Wait()
	assert.Equal(t, "abcd", strings.TrimSpace(p.Must("runs", "logs", p.End(p.Start("p")).ID, "a")))
}

func TestPoolKeepsTheSizeSetByHand(t *testing.T) {
	const pools = "pools: {closed: 4, narrowed: 4}\n"
	p := apply(t, files{"project.yaml": pools, "p.pipeline.yaml": noopTask})
	sizes := func() []int {
		listed := testbed.JSON[[]api.Pool](p, "pools", "list", p.Name)
		return []int{listed[0].Size, listed[1].Size}
	}
	p.Must("pools", "resize", p.Path("closed"), "0")
	p.Must("pools", "resize", p.Path("narrowed"), "1")
	saveFile(t, p, "project.yaml", pools+"params: {x: 1}")
	assert.Equal(t, []int{0, 1}, sizes())
	assert.Contains(t, changedParts(p), "setting pools.narrowed updated")
	assert.Equal(t, []int{0, 4}, sizes())
	saveFile(t, p, "project.yaml", "pools: {closed: 2, narrowed: 4}")
	assert.Equal(t, []int{2, 4}, sizes())
}

func TestBusinessDateAddedAgainBeginsAtItsStart(t *testing.T) {
	const dates = "business_dates: {books: {start: 2027-03-01}}"
	p := apply(t, files{"project.yaml": dates, "p.pipeline.yaml": noopTask})
	date := func() string { return testbed.JSON[[]api.BusinessDate](p, "dates", "list", p.Name)[0].Date }
	p.Must("dates", "set", p.Path("books"), "2027-06-01")
	saveFile(t, p, "project.yaml", dates+"\npools: {one: 1}")
	assert.Equal(t, "2027-06-01", date())
	saveFile(t, p, "project.yaml", "pools: {one: 1}")
	saveFile(t, p, "project.yaml", dates)
	assert.Equal(t, "2027-03-01", date())
}

func TestUnusedFilesAreDeleted(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	in := private(t, func(o *instance.Options) { o.Dir = data })
	p := testbed.Apply(t, in.Client, files{
		"kept.txt": "kept", "p.pipeline.yaml": "tasks: [{name: a, resources: [{upload: job.jar}], shell: 'cat job.jar kept.txt'}]",
	})
	stored := func(content string) bool {
		_, err := os.Stat(filepath.Join(data, "files", fmt.Sprintf("%x", sha256.Sum256([]byte(content)))))
		return err == nil
	}
	upload := func(content string) {
		p.Must("uploads", "put", p.Name, filepath.Join(files{"jar": content}.Write(t, t.TempDir()), "jar"), "job.jar")
	}
	upload("pinned ")
	run := p.End(p.Start("p"))
	upload("replaced ")
	upload("present ")
	p.Write(files{"tried.txt": "tried"})
	p.Must("apply", p.Dir, "--dry-run")
	assert.False(t, stored("tried"))

	testbed.Eventually(t, func() (bool, string) { return !stored("replaced "), "the replaced upload is still there" })
	assert.True(t, stored("pinned "))
	p.Must("runs", "rerun", run.ID, "--wait")
	assert.Equal(t, "pinned kept", strings.TrimSpace(p.Must("runs", "logs", run.ID, "a")))
	assert.Equal(t, "present kept", strings.TrimSpace(p.Must("runs", "logs", p.End(p.Start("p")).ID, "a")))
}
