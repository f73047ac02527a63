// Package reload notices when files change. It polls, because that follows Kubernetes' symlink swaps,
// editors' renames and network file systems alike, which file system events do not.
package reload

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const interval = 500 * time.Millisecond

// Watcher remembers the state of some files, and of the files in some folders.
type Watcher struct {
	paths  []string
	loaded string
}

// NewWatcher notes the present state. Make it before reading the files, so that no change is missed.
func NewWatcher(paths ...string) *Watcher { return &Watcher{paths: paths, loaded: describe(paths)} }

// Run calls changed after each change, until ctx ends. It waits for the files to stay the same for one
// interval, so as not to read one that is half written.
func (w *Watcher) Run(ctx context.Context, changed func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for previous := w.loaded; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		current := describe(w.paths)
		if current == previous && current != w.loaded {
			w.loaded = current
			changed()
		}
		previous = current
	}
}

func describe(paths []string) string {
	var state strings.Builder
	for _, path := range paths {
		describeFile(&state, path)
		entries, _ := os.ReadDir(path) // a plain file has none
		for _, entry := range entries {
			if strings.EqualFold(filepath.Ext(entry.Name()), ".toml") {
				describeFile(&state, filepath.Join(path, entry.Name()))
			}
		}
	}
	return state.String()
}

func describeFile(state *strings.Builder, path string) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		target, _ := filepath.EvalSymlinks(path) // it is only compared, so a failure needs no handling
		fmt.Fprintln(state, path, target, info.Size(), info.ModTime().UnixNano())
	}
}
