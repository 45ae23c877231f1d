package disk

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

func measure(path string) (free, total int64, err error) {
	name, err := windows.UTF16PtrFromString(filepath.Dir(path)) // it takes only a folder
	if err != nil {
		return 0, 0, err
	}
	var available, size uint64
	err = windows.GetDiskFreeSpaceEx(name, &available, &size, nil)
	return int64(available), int64(size), err
}
