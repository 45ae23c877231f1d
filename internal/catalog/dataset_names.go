package catalog

import (
	"cmp"
	"strings"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// nameOf is a dataset's name as a pipeline's file spells it.
func nameOf(dataset pipeline.Dataset) string { return string(cmp.Or(dataset.Table, dataset.URI)) }

// DatasetsNamed lists the known datasets that answer to a name in a pipeline's file.
func (s *Service) DatasetsNamed(tx txn.Tx, project string, static StaticPipeline, wanted pipeline.Dataset) ([]models.Dataset, error) {
	name, err := s.placedName(tx, project, static, wanted)
	if err != nil || name == "" {
		return nil, err
	}
	return datasetsMatching(tx.Rows.Lineage(models.Production), name)
}

// placedName is nameOf with the place of the dataset's connection, if it has one. It is empty if that cannot be told.
func (s *Service) placedName(tx txn.Tx, project string, static StaticPipeline, wanted pipeline.Dataset) (string, error) {
	name := nameOf(wanted)
	if wanted.Connection == "" {
		return name, nil
	}
	in := pipeline.Inputs{Project: project, Params: static.Def.Params, Date: calendar.DateOf(tx.Now), Time: tx.Now}
	address, err := s.connectionAddress(tx, static, in, wanted.Connection)
	if err != nil {
		s.log.Warn("a dataset cannot be named", "pipeline", project+"/"+static.Def.Name, "dataset", name, "error", err)
		return "", nil
	}
	address, err = locateSQLite(tx, project, static.Root, address)
	if err != nil {
		return "", err
	}
	return lineage.PlaceOf(address).Table(strings.ToLower(name)).String(), nil
}

// triggerName is placedName for an entry of a published pipeline's on_update.
func (s *Service) triggerName(tx txn.Tx, row *models.Pipeline, wanted pipeline.Dataset) (string, error) {
	def, err := s.projects.Definition(tx, row.VersionID)
	if err != nil {
		return "", err
	}
	settings, err := s.projects.Settings(tx, row.Project)
	if err != nil {
		return "", err
	}
	return s.placedName(tx, row.Project, StaticPipeline{Def: def.Pipeline, Settings: settings, Root: def.Version.Root}, wanted)
}

// triggerDatasets lists the known datasets that an entry of a pipeline's on_update names.
func (s *Service) triggerDatasets(tx txn.Tx, row *models.Pipeline, wanted pipeline.Dataset) ([]lineage.Dataset, error) {
	name, err := s.triggerName(tx, row, wanted)
	if err != nil || name == "" {
		return nil, err
	}
	rows, err := datasetsMatching(tx.Rows.Lineage(models.Production), name)
	return derive.Each(ofOneOwner(rows, row.Project), models.Dataset.Key), err
}

// awaitedDatasets is triggerDatasets or, before any run has used them, those of the name that published tasks use.
func (s *Service) awaitedDatasets(tx txn.Tx, row *models.Pipeline, wanted pipeline.Dataset) ([]lineage.Dataset, error) {
	datasets, err := s.triggerDatasets(tx, row, wanted)
	if err != nil || len(datasets) > 0 {
		return datasets, err
	}
	name, err := s.triggerName(tx, row, wanted)
	if err != nil || name == "" {
		return nil, err
	}
	declared, err := declaredMatching(tx, name)
	return derive.Each(declared, models.Dataset.Key), err
}

// UnknownTriggers lists the entries of a published pipeline's on_update that name no known dataset.
func (s *Service) UnknownTriggers(tx txn.Tx, row *models.Pipeline, def *pipeline.Pipeline) ([]string, error) {
	if row.VersionID == 0 { // a draft triggers nothing
		return nil, nil
	}
	var unknown []string
	for _, wanted := range def.OnUpdate {
		datasets, err := s.triggerDatasets(tx, row, wanted)
		if err != nil {
			return nil, err
		}
		if len(datasets) == 0 {
			unknown = append(unknown, nameOf(wanted))
		}
	}
	return unknown, nil
}
