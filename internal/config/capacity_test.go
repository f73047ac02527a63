package config_test

import (
	"math"
	"runtime/debug"
	"syscall"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
)

// It is not parallel, since the limits are the whole process's.
func TestDefaultsFitTheProcess(t *testing.T) {
	var original syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &original); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &original) }()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for name, c := range map[string]struct {
		files                      uint64
		memory                     int64
		turns, readers, storeBytes int
	}{
		"few files":     {files: 300, memory: math.MaxInt64, turns: 100, readers: 75, storeBytes: 1 << 30},
		"little memory": {files: 900, memory: 64 << 20, turns: 256, readers: 225, storeBytes: 16 << 20},
	} {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: c.files, Max: original.Max}); err != nil {
			t.Fatal(err)
		}
		debug.SetMemoryLimit(c.memory)
		settings, err := config.LoadSettings([]string{"--provider", "demo"}, false)
		if err != nil {
			t.Fatal(err)
		}
		if got := settings.Limits; got.RunningTurns != c.turns || got.Readers != c.readers || got.MemoryStoreBytes != c.storeBytes {
			t.Errorf("%s: %d turns, %d readers and %d bytes, want %+v", name, got.RunningTurns, got.Readers, got.MemoryStoreBytes, c)
		}
	}
}
