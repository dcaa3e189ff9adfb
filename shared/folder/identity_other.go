//go:build !unix

package folder

import "io/fs"

// Identity stays the same when a file is renamed. It is zero where the system has no such number.
func Identity(fs.FileInfo) uint64 { return 0 }
