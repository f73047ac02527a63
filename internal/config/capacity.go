package config

import (
	"math"
	"runtime/debug"
	"syscall"
)

// Defaults shrink to fit the process's limits, so that it refuses work before it runs out.

const (
	bytesPerTurn = 64 << 10
	// A turn needs three open files: its caller's connection, its model's, and one for readers and tools.
	filesPerTurn = 3
	// Readers get a quarter of the files, so that some are left when a tenant has its share of turns and webhooks too.
	filesPerReader = 4
)

// memoryQuarter is what stored tasks and turns each get, which leaves the collector room to work.
func memoryQuarter() int { return int(min(debug.SetMemoryLimit(-1)/4, math.MaxInt32)) }

func defaultStoreBytes() int { return min(1<<30, memoryQuarter()) }

// defaultPendingBytes allows for a prompt being held several times over: read, decoded, stored, sent on
// and shown in the reply.
func defaultPendingBytes() int { return memoryQuarter() / 4 }

// MaxIndexBytes is what the passages and vectors of all in_memory stores may take together.
func MaxIndexBytes() int64 { return debug.SetMemoryLimit(-1) / 8 }

func defaultRunningTurns() int { return min(10_000, fitting(filesPerTurn)) }

func maxReaders() int { return fitting(filesPerReader) }

// MaxConnections is how many callers may be connected before idle ones are dropped: half of the files, or fewer if
// memory is short.
func MaxConnections() int { return 2 * maxReaders() }

// fitting is how many turns or readers the process has room for, in memory and at so many open files each.
func fitting(filesEach uint64) int {
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // it fails only for a bad argument
	return max(1, min(int(min(math.MaxInt32, files.Cur/filesEach)), memoryQuarter()/bytesPerTurn))
}
