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
	name := nameOf(wanted)
	if wanted.Connection != "" {
		in := pipeline.Inputs{Project: project, Params: static.Def.Params, Date: calendar.DateOf(tx.Now), Time: tx.Now}
		address, err := s.connectionAddress(tx, static, in, wanted.Connection)
		if err != nil {
			s.log.Warn("a dataset cannot be named", "pipeline", project+"/"+static.Def.Name, "dataset", name, "error", err)
			return nil, nil
		}
		address, err = locateSQLite(tx, project, static.Root, address)
		if err != nil {
			return nil, err
		}
		name = lineage.PlaceOf(address).Table(strings.ToLower(name)).String()
	}
	return datasetsMatching(tx.Rows.Lineage(models.Production), name)
}

// triggerDatasets lists the known datasets that an entry of a pipeline's on_update names.
func (s *Service) triggerDatasets(tx txn.Tx, row *models.Pipeline, wanted pipeline.Dataset) ([]lineage.Dataset, error) {
	def, err := s.projects.Definition(tx, row.VersionID)
	if err != nil {
		return nil, err
	}
	settings, err := s.projects.Settings(tx, row.Project)
	if err != nil {
		return nil, err
	}
	static := StaticPipeline{Def: def.Pipeline, Settings: settings, Root: def.Version.Root}
	rows, err := s.DatasetsNamed(tx, row.Project, static, wanted)
	if err != nil {
		return nil, err
	}
	return derive.Each(ofOneOwner(rows, row.Project), models.Dataset.Key), nil
}

// awaitedDatasets is triggerDatasets or, before any run has used them, those of the name that published tasks use.
func (s *Service) awaitedDatasets(tx txn.Tx, row *models.Pipeline, wanted pipeline.Dataset) ([]lineage.Dataset, error) {
	datasets, err := s.triggerDatasets(tx, row, wanted)
	if err != nil || len(datasets) > 0 {
		return datasets, err
	}
	declared, err := declaredMatching(tx, nameOf(wanted))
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
