package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
)

// DraftFile gives a text file as a pipeline's draft has it, or as a new draft would.
func (s *Service) DraftFile(ctx context.Context, project, name, file string) (found api.DraftFile, err error) {
	snap, err := s.existingSnapshot(s.db.Read(ctx), project)
	if err != nil {
		return found, err
	}
	undrafted, err := s.undraftedFiles(snap, name)
	if err != nil {
		return found, err
	}
	drafted, err := s.draftedFilesOf(snap, name, snap.files)
	if err != nil {
		return found, err
	}
	// Another pipeline's draft may have published it.
	if def := snap.published[name]; def != nil && snap.drafts[name] == nil {
		published, err := s.o.Blobs.Manifest(def.Version.Files)
		if err != nil {
			return found, err
		}
		if entry, has := published[file]; has && entry.Digest != undrafted[file].Digest {
			found.Outdated = def.Version.Number
		}
	}
	if _, own := drafted[file]; own {
		if found.Newer, err = s.newerFile(snap, file, snap.draftFiles[name][file]); err != nil {
			return found, err
		}
	}
	if entry, exists := drafted.over(undrafted)[file]; exists {
		found.Source, err = s.textOf(file, entry.Digest)
	}
	return found, err
}

// newerFile gives a project's file, if it no longer has the digest that a draft began from.
func (s *Service) newerFile(snap snapshot, file, began string) (*api.NewerFile, error) {
	present, exists := snap.files[file]
	if !exists || began == "" || present.Digest == began {
		return nil, nil
	}
	base, err := s.textOf(file, began)
	if errors.Is(err, fs.ErrNotExist) { // no version had it, so it was not kept
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	text, err := s.textOf(file, present.Digest)
	return &api.NewerFile{Base: base, Source: text, Digest: present.Digest}, err
}

// undraftedFiles are those that a pipeline is loaded among: the project's, but for what a rollback has brought back.
func (s *Service) undraftedFiles(snap snapshot, name string) (files.Manifest, error) {
	own, err := editLoader{s: s}.resourcesOf(snap.rolledBack[name])
	return derive.Overlay(snap.files, own), err
}

// draftedWith stores the texts of some scripts, and gives a draft's own files with those among them.
func (s *Service) draftedWith(snap snapshot, name string, scripts map[string]string) (draftedFiles, error) {
	drafted, err := s.draftedFilesOf(snap, name, snap.files)
	if err != nil || len(scripts) == 0 {
		return drafted, err
	}
	undrafted, err := s.undraftedFiles(snap, name)
	if err != nil {
		return nil, err
	}
	present, typed := drafted.over(undrafted), draftedFiles{}
	for file, source := range scripts {
		if err := checkScript(present, file); err != nil {
			return nil, err
		}
		entry, err := s.o.Blobs.PutFile(oneFile(file, source), file)
		if err != nil {
			return nil, fmt.Errorf("store %s: %w", file, err)
		}
		entry.Executable = present[file].Executable
		typed[file] = entry
	}
	drafted = derive.Overlay(drafted, typed)
	// A script that is typed back as it was must follow the project again.
	maps.DeleteFunc(drafted, func(file string, entry files.Entry) bool { return entry == undrafted[file] })
	return drafted, nil
}

func checkScript(present files.Manifest, file string) error {
	if _, exists := present[file]; !exists || !isResource(file) {
		return api.Invalid("%q is not one of the project's scripts", file)
	}
	return nil
}
