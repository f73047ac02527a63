package mcp

import (
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
)

// hasRoom reports whether running work could grow by so much.
func hasRoom(memory *share.Memory, bytes int) bool {
	footprint := memory.NewFootprint("probe")
	defer footprint.Release()
	return footprint.Grow(bytes) == nil
}

func TestAListOfToolsCountsOnceForAsLongAsASessionHasIt(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		server := mcptest.Start(t, options)
		server.Add(&sdk.Tool{Name: "wordy", Description: strings.Repeat("w", mib/2)}, mcptest.Say(""))
		memory, pool := share.NewMemory(2*mib, nil), newPool(t, Options{})
		memory.NewFootprint("other").Force(2 * share.UncountedBytes) // a footprint that is alone may have any size
		pool.CountIn(memory)
		source := pool.Source(server.Config("s"))
		for _, user := range []string{"ann", "bob", "cat"} {
			request := from(user)
			request.Tenant = t.Name()
			wantText(t, use(t, source, request, "echo", user), user)
		}
		if !hasRoom(memory, 13*mib/4) || hasRoom(memory, 7*mib/2+share.UncountedBytes+1<<10) {
			t.Error("three sessions with the same list do not count as about half a MiB")
		}
		pool.Close()
		testkit.Eventually(t, "the list is given back", func() bool { return hasRoom(memory, 7*mib/2+share.UncountedBytes+1<<10) })
	})
}

func TestAListOfToolsWithNoRoomCostsNoSession(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{})
	memory, pool := share.NewMemory(mib, nil), newPool(t, Options{})
	pool.CountIn(memory)
	source, other := pool.Source(server.Config("s")), memory.NewFootprint("other")
	listed(t, source, from("ann"))
	other.Force(2 * mib)
	memory.NewFootprint("another").Force(mib)
	server.Add(&sdk.Tool{Name: "wordy", Description: strings.Repeat("w", mib/8)}, mcptest.Say(""))
	var err error
	testkit.Eventually(t, "the changed list is refused", func() bool {
		_, err = source.Tools(t.Context(), from("ann"))
		return err != nil
	})
	if !strings.Contains(err.Error(), "short of memory") {
		t.Errorf("got the error %q", err)
	}
	other.Release()
	if found := listed(t, source, from("ann")); found["wordy"] == nil {
		t.Errorf("with room the tools are %v", found)
	}
	wantCount(t, "sessions opened", server.Openings(), 1)
}
