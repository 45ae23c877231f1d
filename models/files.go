package models

import (
	"maps"
	"slices"
)

// FileLease keeps those who store files apart from a sweep of the unused ones.
// It expires, so that a server which froze or died cannot keep it.
type FileLease struct {
	ID      string `gorm:"primaryKey"`
	Sweep   bool
	Expires Instant
}

// FileLeases deletes the leases that have expired, and lists the rest.
func (tx *Tx) FileLeases(now Instant) ([]FileLease, error) {
	if err := remove[FileLease](tx.db.Where("expires <= ?", now)); err != nil {
		return nil, err
	}
	return all[FileLease](tx.db)
}

// DeleteFileLease gives a lease back.
func (tx *Tx) DeleteFileLease(id string) error { return remove[FileLease](tx.db.Where("id = ?", id)) }

// UsedFiles lists the digests of the manifests, and of the other contents, that some row names.
func (tx *Tx) UsedFiles() (manifests, contents []string, err error) {
	err = tx.db.Raw("SELECT tree FROM projects UNION SELECT tree FROM versions UNION SELECT files FROM versions").Scan(&manifests).Error
	if err != nil {
		return nil, nil, err
	}
	// Uploads are read before pins, so that one which a run pins as it is replaced is among one or the other.
	if err := tx.db.Raw("SELECT source FROM versions UNION SELECT digest FROM uploads").Scan(&contents).Error; err != nil {
		return nil, nil, err
	}
	pinning, err := all[Run](tx.db.Distinct("pins").Where("pins IS NOT NULL AND NOT pruned"))
	for _, run := range pinning {
		contents = slices.AppendSeq(contents, maps.Values(run.Pins))
	}
	return manifests, contents, err
}
