package file

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestAnErasureLeavesNoBytesInTheFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, r := open(t, dir, quiet)
	leaver, long := task.Caller{Tenant: "acme", User: "canary-user"}, strings.Repeat("canary-text", 5000)
	var kept []*storetest.Turn
	for i := range 8 {
		r.Furnish(leaver, strconv.Itoa(i), "canary-text")
		r.Start(storetest.Message(leaver, "long "+strconv.Itoa(i), "m")).Finish(long)
		kept = append(kept, r.Start(storetest.Message(alice, strconv.Itoa(i), "m")).Finish(strings.Repeat("kept", 5000)))
	}
	canaries := func() int {
		return bytes.Count(testkit.Must(os.ReadFile(filepath.Join(dir, dataFile)))(t), []byte("canary"))
	}
	if canaries() == 0 {
		t.Fatal("the file never had the text")
	}

	var erasures sync.WaitGroup
	for range 3 {
		erasures.Go(func() {
			_, err := s.Erase(t.Context(), store.Scope{Caller: leaver})
			if err := errors.Join(err, s.Purge(t.Context(), store.Scope{Caller: leaver})); err != nil {
				t.Error(err)
			}
		})
	}
	for i := range 20 {
		storetest.Equal(t, len(r.Get(kept[i%len(kept)].Key).Chunks[0]), 20000)
		kept = append(kept, r.Start(storetest.Message(alice, "later", strconv.Itoa(i))).Finish(strings.Repeat("more", 5000)))
	}
	erasures.Wait()
	storetest.Equal(t, canaries(), 0)

	storetest.Is(t, s.Purge(t.Context(), store.Scope{Caller: leaver}), nil) // so that nothing was committed after the scrub
	_, restarted := open(t, folderWith(t, image(t, s)), quiet)
	for _, turn := range kept {
		storetest.Equal(t, restarted.Get(turn.Key).Chunks, r.Get(turn.Key).Chunks)
	}
	storetest.Equal(t, len(restarted.Surveyed(store.Survey{})), len(kept))
}
