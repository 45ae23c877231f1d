package models

import "github.com/tideway-dev/tideway/internal/pipeline"

// PendingUpgrade is a step of a migration that takes the server's key or files.
type PendingUpgrade struct {
	Name string `gorm:"primaryKey"`
}

// IsPending reports whether an upgrade has yet to be done.
func (tx *Tx) IsPending(upgrade string) (bool, error) {
	row, err := optional[PendingUpgrade](tx.db.Where("name = ?", upgrade))
	return row != nil, err
}

// FinishUpgrade notes that an upgrade has been done.
func (tx *Tx) FinishUpgrade(upgrade string) error {
	return remove[PendingUpgrade](tx.db.Where("name = ?", upgrade))
}

// VersionTrees lists the distinct trees of all versions and drafts.
func (tx *Tx) VersionTrees() (trees []string, err error) {
	err = tx.db.Model(&Version{}).Where("tree <> ''").Distinct().Pluck("tree", &trees).Error
	return trees, err
}

// ReplaceVersionTree gives the versions that have one tree another.
func (tx *Tx) ReplaceVersionTree(old, tree string) error {
	return tx.db.Model(&Version{}).Where("tree = ?", old).Update("tree", tree).Error
}

// AlertChannel is a channel that some of a group's alerts were for.
type AlertChannel struct {
	Project    string
	AlertGroup string
	Stored     string           // as the database has it
	Channel    pipeline.Channel `gorm:"serializer:json"`
}

// AlertChannels lists the distinct channels of all alerts.
func (tx *Tx) AlertChannels() ([]AlertChannel, error) {
	return all[AlertChannel](tx.db.Table("alerts").Distinct("project", "alert_group", "channel", "channel AS stored"))
}

// ReplaceAlertChannel gives the alerts that have one channel another.
func (tx *Tx) ReplaceAlertChannel(old AlertChannel, channel pipeline.Channel) error {
	return tx.db.Exec("UPDATE alerts SET channel = ? WHERE project = ? AND alert_group = ? AND channel = ?",
		asJSON{channel}, old.Project, old.AlertGroup, old.Stored).Error
}
