package calendar

import "time"

// Preview lists the first ticks later than after; fewer than count if the schedule ends.
func (s *Schedule) Preview(after time.Time, count int) []Tick {
	ticks := []Tick{}
	for tick, ok := s.Next(after); ok && len(ticks) < count; tick, ok = s.Next(tick.Time) {
		ticks = append(ticks, tick)
	}
	return ticks
}
