package publish

import (
	"context"
	"fmt"
	"maps"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// draftedFiles are the files, other than its pipeline's, in which a draft differs from its project.
// One that the draft lacks has an empty entry.
type draftedFiles map[string]files.Entry

// draftedIn finds the files in which a draft's manifest differs from its project's.
func draftedIn(draft, project files.Manifest) draftedFiles {
	drafted := draftedFiles{}
	for file := range derive.Overlay(project, draft) {
		if draft[file] != project[file] && file != "project.yaml" && !pipeline.IsPipelineFile(file) {
			drafted[file] = draft[file]
		}
	}
	return drafted
}

// over gives a manifest with the drafted files in place.
func (d draftedFiles) over(manifest files.Manifest) files.Manifest {
	manifest = derive.Overlay(manifest, files.Manifest(d))
	maps.DeleteFunc(manifest, func(file string, _ files.Entry) bool {
		entry, drafted := d[file]
		return drafted && entry == files.Entry{}
	})
	return manifest
}

// origins gives the digest that each file had in the project when it was drafted: the known one, or else the present one.
func (d draftedFiles) origins(known map[string]string, project files.Manifest) map[string]string {
	origins := map[string]string{}
	for file := range d {
		digest, ok := known[file]
		if !ok {
			digest = project[file].Digest
		}
		origins[file] = digest
	}
	return origins
}

// draftedFilesOf reads those of a pipeline's draft, less any that the project's files have caught up with.
func (s *Service) draftedFilesOf(snap snapshot, name string, project files.Manifest) (draftedFiles, error) {
	paths := snap.draftFiles[name]
	if len(paths) == 0 {
		return nil, nil
	}
	manifest, err := s.o.Blobs.Manifest(snap.drafts[name].Version.Tree)
	if err != nil {
		return nil, fmt.Errorf("list the files of the draft of %s: %w", name, err)
	}
	drafted := draftedIn(manifest, project)
	maps.DeleteFunc(drafted, func(file string, _ files.Entry) bool {
		_, own := paths[file]
		return !own
	})
	return drafted, nil
}

// carriedDraft is a draft on the files of a release. If it does not load there, problem says why.
type carriedDraft struct {
	loadedVersion
	files   draftedFiles
	problem string
}

// carryDrafts loads each draft on a release's files, so that publishing it later takes none of them back.
func (l editLoader) carryDrafts(ctx context.Context, rolledBack map[string]*projects.Definition) (map[string]carriedDraft, error) {
	carried := map[string]carriedDraft{}
	if l.options.DryRun {
		return carried, nil
	}
	for name, def := range l.snap.drafts {
		var err error
		l.drafted, err = l.s.draftedFilesOf(l.snap, name, l.stored)
		if err != nil {
			return nil, err
		}
		draft, err := l.load(ctx, def.File, def.Version.Source, rolledBack[name])
		if api.Refused(err) {
			carried[name] = carriedDraft{problem: err.Error()}
			continue
		}
		if err != nil {
			return nil, err
		}
		draft.version.Author, draft.version.Message, draft.version.Created = def.Version.Author, def.Version.Message, def.Version.Created
		carried[name] = carriedDraft{loadedVersion: draft, files: l.drafted}
	}
	return carried, nil
}

// carryOntoFolder is carryDrafts for a folder that is being applied. The pipelines that it lacks are still there to be called.
func (s *Service) carryOntoFolder(ctx context.Context, snap snapshot, r release) (map[string]carriedDraft, error) {
	kept := maps.Clone(snap.files)
	maps.DeleteFunc(kept, func(file string, _ files.Entry) bool { return r.options.Prune || !pipeline.IsPipelineFile(file) })
	snap.files, snap.project.Profile = derive.Overlay(kept, r.files), r.options.Profile
	return editLoader{s: s, snap: snap, stored: r.files, options: r.options}.carryDrafts(ctx, nil)
}

// storeCarried puts a carried draft in place of the stored one. A draft ends once the newest version has all of it.
func (p publication) storeCarried(name string, draft carriedDraft) error {
	row, err := p.tx.Rows.Pipeline(p.project.Name, name)
	if err != nil || row.DraftID == 0 {
		return err
	}
	row.DraftProblem = draft.problem
	if draft.problem != "" {
		return models.Put(p.tx.Rows, row)
	}
	row.DraftFiles = draft.files.origins(row.DraftFiles, nil)
	published, err := p.s.hasContent(p.tx, row.VersionID, draft.version)
	if err != nil {
		return err
	}
	if published {
		row.EndDraft()
		row.Revision++
		return models.Put(p.tx.Rows, row)
	}
	if sameContent(p.release.base.drafts[name].Version, draft.version) {
		return models.Put(p.tx.Rows, row)
	}
	return p.s.addDraft(p.tx, row, draft.version)
}

// hasContent reports whether there is a stored version of some id, and it is the same as another.
func (s *Service) hasContent(tx txn.Tx, id int64, other models.Version) (bool, error) {
	if id == 0 {
		return false, nil
	}
	stored, err := s.projects.Definition(tx, id)
	return err == nil && sameContent(stored.Version, other), err
}

// storeDraft saves a release's version as a pipeline's draft.
func (p publication) storeDraft(row *models.Pipeline, v models.Version) (api.AppliedPipeline, error) {
	if row.Deleted {
		row.Unpublish() // the deleted versions must not come back with it
	}
	result := api.AppliedPipeline{Name: row.Name, Change: api.Unchanged, Version: row.Version}
	published, err := p.s.hasContent(p.tx, row.VersionID, v)
	if err != nil || published && row.DraftID == 0 {
		return result, err
	}
	r := p.release
	if other := r.base.drafts[row.Name]; r.fromFolder() && other != nil && other.Version.Author != v.Author {
		if published || sameContent(other.Version, v) {
			return result, nil
		}
		const format = "pipeline %q has a draft by %s, which this would replace; have it published, or end it with `tideway discard`"
		return result, api.Conflict(format, row.Name, other.Version.Author)
	}
	result.Change = api.Drafted
	if r.options.DryRun {
		return result, nil
	}
	if r.fromFolder() || row.DraftID == 0 {
		row.DraftBase = row.Version
	}
	if r.draftBase > row.Version {
		return result, api.Invalid("pipeline %q has no version %d", row.Name, r.draftBase)
	} else if r.draftBase > 0 {
		row.DraftBase = r.draftBase
	}
	if r.fromFolder() {
		row.DraftFiles = nil
	}
	row.DraftFiles, row.DraftProblem = r.drafted.origins(derive.Overlay(row.DraftFiles, r.merged), r.base.files), ""
	v.Created = p.tx.Instant()
	return result, p.s.addDraft(p.tx, row, v)
}

// addDraft makes v the pipeline's draft, and saves the row.
func (s *Service) addDraft(tx txn.Tx, row *models.Pipeline, v models.Version) error {
	if err := insertVersion(tx, row, &v); err != nil {
		return err
	}
	row.DraftID = v.ID
	return models.Put(tx.Rows, row)
}

// keepDraftLevel counts a draft as made from a new version, if that leaves the pipeline's file as the draft found it, or has it.
func (s *Service) keepDraftLevel(tx txn.Tx, row *models.Pipeline, next models.Version) error {
	if row.DraftID == 0 {
		return nil
	}
	ids := []int64{row.DraftID}
	if row.Version > 0 && row.DraftBase == row.Version {
		ids = append(ids, row.VersionID)
	}
	for _, id := range ids {
		def, err := s.projects.Definition(tx, id)
		if err != nil {
			return err
		}
		if def.Version.Source == next.Source {
			row.DraftBase = next.Number
		}
	}
	return nil
}

// checkDraft refuses to publish a draft that would silently undo what was published after it.
func (s *Service) checkDraft(tx txn.Tx, row *models.Pipeline, overwrite bool) error {
	if row.DraftProblem != "" {
		return api.Conflict("the draft no longer fits its project; mend it and save it again: %s", row.DraftProblem)
	}
	newest, err := s.unseenVersion(tx, row)
	if err != nil || newest == nil || overwrite {
		return err
	}
	const format = "version %d, by %s, has changed %s since the draft was begun; merge them in the web UI, or publish with --overwrite"
	return api.Conflict(format, row.Version, newest.Version.Author, newest.File)
}

// unseenVersion gives the newest version if its file has work that the draft has not taken in, and otherwise nil.
func (s *Service) unseenVersion(tx txn.Tx, row *models.Pipeline) (*projects.Definition, error) {
	if row.DraftID == 0 || row.DraftBase == row.Version {
		return nil, nil
	}
	newest, err := s.projects.Definition(tx, row.VersionID)
	if err != nil {
		return nil, err
	}
	// A rollback to what the draft's author had seen holds no work of its own.
	seen, err := tx.Rows.HadSource(row.ID, newest.Version.Source, row.DraftBase)
	if err != nil || seen {
		return nil, err
	}
	return newest, nil
}

// DiscardDraft ends a pipeline's draft. A pipeline that had nothing else goes with it.
func (s *Service) DiscardDraft(ctx context.Context, project, name, ifMatch string) error {
	_, err := s.changePipeline(ctx, project, name, ifMatch, func(tx txn.Tx, row *models.Pipeline) error {
		if _, err := s.projects.DraftOf(tx, row); err != nil {
			return err
		}
		row.EndDraft()
		row.Deleted = row.Version == 0
		row.Online = row.Online && !row.Deleted
		row.Revision++
		return s.bumpRevision(tx, project)
	})
	return err
}
