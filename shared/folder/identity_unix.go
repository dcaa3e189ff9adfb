//go:build unix

package folder

import (
	"io/fs"
	"syscall"
)

// Identity stays the same when a file is renamed. It is zero where the system has no such number.
func Identity(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
