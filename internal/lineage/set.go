package lineage

// set keeps each item once, in the order of arrival.
type set[Item comparable] struct {
	items []Item
	has   map[Item]bool
}

func (s *set[Item]) add(item Item) (added bool) {
	if s.has[item] {
		return false
	} else if s.has == nil {
		s.has = map[Item]bool{}
	}
	s.has[item], s.items = true, append(s.items, item)
	return true
}

// Distinct keeps the first of each item.
func Distinct[Item comparable](items []Item) []Item {
	var s set[Item]
	for _, item := range items {
		s.add(item)
	}
	return s.items
}
