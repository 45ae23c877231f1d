//go:build linux || darwin

package disk

import "syscall"

func measure(path string) (free, total int64, err error) {
	var stat syscall.Statfs_t
	err = syscall.Statfs(path, &stat)
	block := uint64(stat.Bsize)
	return int64(stat.Bavail * block), int64(stat.Blocks * block), err
}
