//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

func peakMemory(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It is 32 bits on some systems.
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak
}
