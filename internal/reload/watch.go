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
			if name := entry.Name(); !strings.HasPrefix(name, ".") && strings.EqualFold(filepath.Ext(name), ".toml") {
				describeFile(&state, filepath.Join(path, name))
			}
		}
	}
	return state.String()
}

// describeFile covers what makes a file unreadable too, such as its mode or a dangling link, so that
// mending that is a change.
func describeFile(state *strings.Builder, path string) {
	switch info, err := os.Stat(path); {
	case err != nil:
		fmt.Fprintln(state, err)
	case info.IsDir():
		fmt.Fprintln(state, path, info.Mode())
	default:
		target, _ := filepath.EvalSymlinks(path) // it is only compared, so a failure needs no handling
		fmt.Fprintln(state, path, target, info.Mode(), info.Size(), info.ModTime().UnixNano())
	}
}
