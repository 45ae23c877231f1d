package publish

import "context"

// SweepFiles lets tests choose when a sweep happens.
func (s *Service) SweepFiles(ctx context.Context) (more bool, err error) { return s.sweepFiles(ctx) }
