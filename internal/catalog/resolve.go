package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Resolve finds the one dataset, or column, that a person means.
// A name such as sales.total is a dataset if there is one, and otherwise a column of sales.
func (s *Service) Resolve(tx txn.Tx, q api.DatasetQuery) (lineage.Node, error) {
	graph := tx.Rows.Lineage(models.ScopeOf(q.Debug))
	name, column := strings.TrimSpace(q.Dataset), q.Column
	matches, err := datasetsMatching(graph, name)
	if err != nil {
		return lineage.Node{}, err
	}
	if len(matches) == 0 && !q.Debug {
		matches, err = declaredMatching(tx, name)
		if err != nil {
			return lineage.Node{}, err
		}
	}
	dot := strings.LastIndexByte(name, '.')
	if len(matches) == 0 && dot > 0 && column == "" {
		matches, err = datasetsMatching(graph, name[:dot])
		if err != nil {
			return lineage.Node{}, err
		}
		if len(matches) > 0 {
			name, column = name[:dot], name[dot+1:]
		}
	}
	if len(matches) == 0 {
		return lineage.Node{}, unknownDataset(graph, name)
	}
	if len(matches) > 1 {
		return lineage.Node{}, api.Invalid("%q could be any of: %s", name, txn.Abridge(addresses(matches)))
	}
	if err := checkColumn(tx, &matches[0], column); err != nil {
		return lineage.Node{}, err
	}
	return lineage.Node{Dataset: matches[0].Key(), Column: strings.ToLower(column)}, nil
}

func addresses(rows []models.Dataset) []string {
	return derive.Each(rows, func(row models.Dataset) string { return row.Key().String() })
}

// datasetsMatching lists the datasets that a name could mean. A full address means only its own dataset.
func datasetsMatching(graph models.Lineage, name string) ([]models.Dataset, error) {
	rows, err := graph.DatasetsEndingIn(lineage.LastPart(name))
	if err != nil {
		return nil, fmt.Errorf("look for the dataset %q: %w", name, err)
	}
	return answering(rows, name), nil
}

func answering(rows []models.Dataset, name string) []models.Dataset {
	if i := slices.Index(addresses(rows), name); i >= 0 {
		return rows[i : i+1]
	}
	return slices.DeleteFunc(rows, func(row models.Dataset) bool { return !row.Key().Answers(name) })
}

// declaredMatching is datasetsMatching among those that published tasks name.
func declaredMatching(tx txn.Tx, name string) ([]models.Dataset, error) {
	declared, err := tx.Rows.DeclaredDatasets(lineage.LastPart(name))
	if err != nil {
		return nil, fmt.Errorf("look for the dataset %q: %w", name, err)
	}
	rows := derive.Each(declared, func(d lineage.Dataset) models.Dataset { return models.Dataset{Namespace: d.Namespace, Name: d.Name} })
	return answering(rows, name), nil
}

// unknownDataset refuses a name, and suggests the datasets that may have been meant.
func unknownDataset(graph models.Lineage, name string) error {
	didYouMean := func(rows []models.Dataset) error {
		return api.NotFound("unknown dataset %q; did you mean %s?", name, txn.Abridge(addresses(rows)))
	}
	// The name's last part is either a table or a column.
	withoutColumn := name[:max(strings.LastIndexByte(name, '.'), 0)]
	for _, guess := range []string{name, withoutColumn} {
		table := lineage.LastPart(guess)
		namesakes, err := graph.DatasetsEndingIn(table)
		if err != nil {
			return err
		}
		if len(namesakes) > 0 {
			return didYouMean(namesakes)
		}
		tables, err := graph.LastParts(utf8.RuneCountInString(table))
		if err != nil {
			return err
		}
		if suggestion := pipeline.Suggest(table, tables); suggestion != "" {
			return api.NotFound("unknown dataset %q%s", name, suggestion)
		}
	}
	containing, err := graph.Datasets(lineage.LastPart(name), lineage.Dataset{}, 5)
	if err != nil {
		return err
	}
	if len(containing) > 0 {
		return didYouMean(containing)
	}
	return api.NotFound("unknown dataset %q; a dataset is known once a published task names it, or a run has used it", name)
}

// checkColumn refuses a column that a table does not have and never had. If the table's columns are not known, any passes.
func checkColumn(tx txn.Tx, row *models.Dataset, column string) error {
	if column == "" || len(row.Columns) == 0 {
		return nil
	}
	known := derive.Each(row.Columns, func(f lineage.Field) string { return strings.ToLower(f.Name) })
	if !row.Debug { // only production's changes are stored
		changes, err := tx.Rows.SchemaChanges(row.Key(), models.Page{Limit: 1000})
		if err != nil {
			return fmt.Errorf("read the schema changes of %s: %w", row.Key(), err)
		}
		for _, change := range changes {
			if former := change.Change.Column().Column; former != "" {
				known = append(known, former)
			}
		}
	}
	known = lineage.Distinct(known)
	if slices.Contains(known, strings.ToLower(column)) {
		return nil
	}
	hint := cmp.Or(pipeline.Suggest(column, known), "; it has "+txn.Abridge(known))
	return api.NotFound("%s has no column %q%s", row.Key().Label(), column, hint)
}
