package lineage

// Gap is a job whose lineage is not wholly known.
type Gap struct {
	Job     Job      `json:"job"`
	Kind    GapKind  `json:"-"`
	Reasons []string `json:"reasons"`
}

// GapKind says where the unknown part of a job's lineage lies. It is empty if nothing is unknown.
type GapKind string

// The kinds of gap.
const (
	// GapInJob means that the job itself may read or write more than is known.
	GapInJob GapKind = "job"
	// GapUpstream means that the job's own lineage is whole, but it reads a view whose sources are unknown.
	GapUpstream GapKind = "upstream"
)

// Join gives the kind of a job that has both gaps.
func (k GapKind) Join(other GapKind) GapKind {
	if k == GapInJob || other == "" {
		return k
	}
	return other
}
