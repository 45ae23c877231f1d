// Package disk says how much room a disk has for logs.
package disk

import "math"

// largestReserve is what a disk of 1 GiB or more keeps free of logs.
const largestReserve = 256 << 20

// Room is the state of a disk, in bytes.
type Room struct {
	Free int64
	// Reserve is what logs must leave free, so that runs can still be started, recorded and cancelled.
	Reserve int64
}

// RoomAt measures the disk that holds a file or a folder. One that does not tell its size counts as endless.
func RoomAt(path string) Room {
	free, total, err := measure(path)
	if err != nil || total <= 0 {
		return Room{Free: math.MaxInt64}
	}
	return Room{Free: free, Reserve: min(total/4, largestReserve)}
}
