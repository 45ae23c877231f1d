package publish

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Apply publishes a version of each changed pipeline in a project's files, all or nothing.
// Unless the options say otherwise, it keeps the profile that the project was last applied with.
func (s *Service) Apply(ctx context.Context, actor, name string, tree fs.FS, o api.ApplyOptions) (*api.Applied, error) {
	switch {
	case o.Prune && o.Entry != "":
		return nil, api.Invalid("prune needs the whole project; apply the project's folder, not %s", o.Entry)
	case o.Prune && o.Draft:
		return nil, api.Invalid("prune cannot be part of a draft")
	case o.NoProfile && o.Profile != "":
		return nil, api.Invalid("give a profile or ask for none, not both")
	}
	var applied *api.Applied
	err := s.changeProject(ctx, name, func(snap snapshot) error {
		options := o
		if !o.NoProfile {
			options.Profile = cmp.Or(o.Profile, snap.project.Profile)
		}
		r, warnings, err := s.prepare(ctx, actor, &snap, tree, options)
		if options.Profile != o.Profile && isUnknownProfile(err) {
			const format = "the project was last applied with the profile %q, which it no longer has; " +
				"choose another with --profile, or give --no-profile"
			return api.Invalid(format, options.Profile)
		}
		if err != nil {
			return err
		}
		if o.Draft {
			r.drafted = draftedIn(r.files, snap.files)
		} else if r.carried, err = s.carryOntoFolder(ctx, snap, r); err != nil {
			return err
		}
		applied, err = s.commit(ctx, r, tree, warnings)
		return err
	})
	return applied, err
}

func isUnknownProfile(err error) bool {
	return slices.ContainsFunc(api.DiagnosticsOf(err), func(d pipeline.Diagnostic) bool { return d.Rule == pipeline.RuleUnknownProfile })
}

// commit publishes a release that has been prepared from a tree, and says all that it changed or broke.
func (s *Service) commit(ctx context.Context, r release, tree fs.FS, warnings pipeline.Diagnostics) (*api.Applied, error) {
	breaks, err := s.findBreaks(ctx, r, tree)
	if err != nil {
		return nil, err
	}
	changedFiles, err := s.changedFiles(r)
	if err != nil {
		return nil, err
	}
	applied := &api.Applied{Project: r.loaded.Name, Profile: r.options.Profile, Warnings: warnings, Breaks: breaks}
	if err := s.db.Write(ctx, func(tx txn.Tx) error { return s.publish(tx, r, applied) }); err != nil {
		return nil, err
	}
	applied.Changes = append(applied.Changes, changedFiles...)
	return applied, nil
}

// ApplyInPlace stores pipelines that were loaded from a folder, to run on that folder itself.
func (s *Service) ApplyInPlace(ctx context.Context, actor, root string, project *pipeline.Project) error {
	sealed := *project
	r := release{loaded: &sealed, caller: auth.CallerOf(ctx), passwords: map[string]string{}}
	sealed.Settings = projects.SealSettings(sealed.Settings, r.passwords)
	for _, def := range project.Pipelines {
		version, err := versionOf(def, "", models.Version{Root: root, Author: actor, Message: "Run from " + root})
		if err != nil {
			return err
		}
		r.versions = append(r.versions, version)
	}
	return s.db.Write(ctx, func(tx txn.Tx) error { return s.publish(tx, r, &api.Applied{}) })
}
