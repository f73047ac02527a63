package reload

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/testkit"
)

func TestWhatBreaksOrMendsAFileIsAChange(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	testkit.WriteFile(t, in("a.toml"), "")
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		changes := make(chan struct{}, 10)
		go NewWatcher(dir).Run(ctx, func() { changes <- struct{}{} })
		wantChanges := func(what string, err error, want int) {
			t.Helper()
			time.Sleep(5 * interval)
			synctest.Wait()
			if got := len(changes); err != nil || got != want {
				t.Errorf("after %s: %d changes in all, want %d; error %v", what, got, want, err)
			}
		}
		wantChanges("an editor's lock", os.Symlink("nowhere", in(".#a.toml")), 0)
		wantChanges("a new mode", os.Chmod(in("a.toml"), 0), 1)
		wantChanges("a dangling link", os.Symlink("nowhere", in("b.toml")), 2)
		wantChanges("its removal", os.Remove(in("b.toml")), 3)
	})
}
