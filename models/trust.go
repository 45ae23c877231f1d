package models

// Trust says whether a project may use what is the server's own. A project
// without one has been changed only by administrators, and is trusted.
type Trust struct {
	Project string `gorm:"primaryKey"`
	Trusted bool
	Actor   string // who gave the trust, took it back, or ended it by a change
	Updated Instant
}

// Trust finds a project's, or gives nil.
func (tx *Tx) Trust(project string) (*Trust, error) { return trusts.find(tx, project) }

var trusts = keyedBy[Trust]("project")
