package knowledge

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/embedtest"
	"github.com/aura-gateway/aura/internal/testkit/tooltest"
)

func TestFoldersShareALimitOnMemory(t *testing.T) {
	t.Parallel()
	files := map[string]string{"a.txt": "disk", "b.txt": "swap"}
	library := newTestLibrary(t)
	library.maxIndexBytes = 3 * int64(len(embedtest.Vector("disk"))) * bytesPerDimension
	_, first := folderOf(t, files)
	embedder, second := folderOf(t, files)
	fitting, refused := library.open(t, first), library.open(t, second)
	wantFound(t, fitting, `{"query":"disk"}`, "total_found", "2")

	folder := refused.backend.(*folderStore)
	for range 2 {
		if _, err := folder.index.complete(t.Context(), folder.embedder, folder.passages, 0); !errors.Is(err, errNoRoom) {
			t.Fatalf("indexing ended with %v, want %v", err, errNoRoom)
		}
	}
	same(t, "texts embedded by both tries", len(embedder.Take()), 2)
	same(t, "vectors not kept", len(missing(folder.passages, 0)), 2)
	tooltest.WantError(t, search(t, refused, `{"query":"disk"}`), "too large for the gateway's memory")
	wantLogged(t, library, "raise the memory limit")
	if _, err := refused.Check(t.Context()); !errors.Is(err, errNoRoom) {
		t.Errorf("the check ended with %v, want %v", err, errNoRoom)
	}
	wantFound(t, fitting, `{"query":"disk"}`, "total_found", "2")

	testkit.Eventually(t, "the store that is no longer used gives its memory back", func() bool {
		runtime.GC()
		return !search(t, refused, `{"query":"disk"}`).IsError
	})
}

func TestAFolderWhoseTextDoesNotFitIsRefusedAtLoad(t *testing.T) {
	t.Parallel()
	library := newTestLibrary(t)
	library.maxIndexBytes = 1000
	_, cfg := folderOf(t, map[string]string{"a.txt": strings.Repeat("disk ", 300)})
	cfg.Type = config.StoreInMemory
	if _, err := library.Open(t.Context(), cfg, "agent"); !errors.Is(err, errNoRoom) {
		t.Errorf("opening ended with %v, want %v", err, errNoRoom)
	}
}
