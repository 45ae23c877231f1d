package infer

import "slices"

// placeDrops orders each task that drops an object and does not make it again. It may clear the way or clean up,
// so it needs a place before or after one of the object's users. It then gets the same against the rest.
func (o *ordering) placeDrops(objects []string, known ancestry) (clashes []Clash) {
	for _, object := range objects {
		for _, dropper := range o.with(object, Drops, Defines) {
			sure := slices.Concat(o.with(object, Defines, 0), o.with(object, Requires, Defines|Drops))
			users := slices.Concat(sure, o.with(object, Mentions, Defines|Requires|Drops))
			before := slices.ContainsFunc(sure, func(user int) bool { return known.has(user, dropper) })
			after := o.tasks[dropper].Uses[object]&Mentions != 0 ||
				slices.ContainsFunc(users, func(user int) bool { return known.has(dropper, user) })
			if !before && !after {
				if len(sure) > 0 {
					clashes = append(clashes, Clash{Table: object, First: dropper, Second: sure[0], Dropped: true})
				}
				continue
			}
			users = slices.DeleteFunc(users, func(user int) bool { return known.has(user, dropper) || known.has(dropper, user) })
			for _, user := range users {
				if before {
					o.add(user, Need{dropper, object})
				} else {
					o.add(dropper, Need{user, object})
				}
			}
			if len(users) > 0 {
				known, _ = o.ancestry()
			}
		}
	}
	return clashes
}
