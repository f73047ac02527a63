package mcp

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/intake"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
)

const mib = 1 << 20

func footprinting(memory *share.Memory, tenant string) *task.Request {
	request := of(tenant, 0)
	request.Memory = memory.NewFootprint(tenant)
	return request
}

func TestReplyWithNoRoomFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	configs := map[string]config.MCPServer{"stdio": stdioConfig()}
	for name, options := range httpServers {
		configs[name] = mcptest.Start(t, options).Config("s")
	}
	var waits sync.WaitGroup
	for name, cfg := range configs {
		memory, tenant := share.NewMemory(mib, nil), t.Name()+name
		other, ann := memory.NewFootprint(tenant), startTurn(t, newPool(t, Options{}).Source(cfg), footprinting(memory, tenant))
		waits.Go(func() {
			large := mcptest.Arguments{Text: "x", Times: 300_000}
			other.Force(3 * mib / 2)
			wantError(t, invoke(t.Context(), ann.tools["large"], ann.request, large), "The tool did run, but its reply was dropped")
			wantText(t, ann.call("echo", name), name)
			other.Force(-mib)
			for range 3 { // two would not fit, unless the first gave its room back
				wantText(t, invoke(t.Context(), ann.tools["large"], ann.request, large), strings.Repeat("x", large.Times))
			}
		})
	}
	waits.Wait()
}

func TestLargeRepliesWaitForEachOther(t *testing.T) {
	t.Parallel()
	onEachTransport(t, func(t *testing.T, cfg config.MCPServer) {
		memory, source := share.NewMemory(mib, nil), newPool(t, Options{}).Source(cfg)
		var calls sync.WaitGroup
		for i := range 8 {
			ann, text := startTurn(t, source, footprinting(memory, cfg.URL)), fmt.Sprint(i)
			calls.Go(func() {
				wantText(t, invoke(t.Context(), ann.tools["large"], ann.request, mcptest.Arguments{Text: text, Times: 200_000}), strings.Repeat(text, 200_000))
			})
		}
		calls.Wait()
	})
}

// pipedChild is a shared child's session, and the child's stdout. The child reads nothing unless stdin does.
func pipedChild(t *testing.T, stdin io.Writer) (*duplex, io.Writer) {
	t.Helper()
	stdout, child := io.Pipe()
	t.Cleanup(func() { child.Close() })
	cfg := config.MCPServer{Shared: true, Timeout: time.Minute}
	s := newSession(&source{cfg: cfg, pool: NewPool(Options{})}, sessionKey{}, nil)
	d := newDuplex(s, newLineWriter(s, stdin).write)
	go s.readLines(stdout, d)
	return d, child
}

func TestTenantWithNoRoomDoesNotHoldUpASharedStream(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		d, child := pipedChild(t, io.Discard)
		memory := share.NewMemory(50*mib, severalTenants)
		memory.NewFootprint("full").Force(90 * mib)
		call := func(tenant string) <-chan string {
			outcome := make(chan string, 1)
			go func() {
				meter := intake.NewMeter(footprinting(memory, tenant))
				defer meter.Close()
				outcome <- fmt.Sprint(d.call(t.Context(), &request{id: tenant, tenant: tenant, meter: meter, textLimit: 8 * mib}, func([]byte) error { return nil }))
			}()
			synctest.Wait()
			return outcome
		}
		began, full := time.Now(), call("full")
		go func() {
			for _, id := range []string{"full", "other"} {
				fmt.Fprintf(child, `{"result":"%s","jsonrpc":"2.0","id":%q}`+"\n", strings.Repeat("x", mib), id)
			}
		}()
		synctest.Wait() // the reader waits for room
		if other, dropped := <-call("other"), <-full; other != "<nil>" || dropped != share.ErrNoRoom.Error() || time.Since(began) > time.Second {
			t.Errorf("after %s of the test's clock, the other tenant got %s and the full one %s", time.Since(began), other, dropped)
		}
	})
}

func TestPingsFromAChildThatReadsNothingPileUpNowhere(t *testing.T) {
	unread, stdin := io.Pipe()
	defer unread.Close()
	d, child := pipedChild(t, stdin)
	before := runtime.NumGoroutine()
	for i := range 20_000 {
		fmt.Fprintf(child, `{"jsonrpc":"2.0","id":"p%d","method":"ping"}`+"\n", i)
	}
	if more := runtime.NumGoroutine() - before; more > 2*cap(d.answering) {
		t.Errorf("%d goroutines wait to answer", more)
	}
}

func TestLargeMessageThatNobodyAwaitsIsNotKept(t *testing.T) {
	t.Parallel()
	d, _ := pipedChild(t, io.Discard)
	line := &frame{limit: 8 * mib, room: d.room}
	fmt.Fprintf(line, `{"params":{"x":"%s"},"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`, strings.Repeat("x", mib))
	wantCount(t, "bytes kept", len(line.data), 0)
	d.receive(line)
	wantCount(t, "changes heard of", int(d.session.changes.Load()), 1)
}

func TestResultOverTheLimitIsRefusedBeforeItIsCopied(t *testing.T) {
	for _, form := range []string{`{"content":[{"type":"text","text":"%s"}]}`, `{"structuredContent":{"a":"%s"}}`} {
		for _, piece := range []string{"xxxx", `xx\n`} {
			result := fmt.Appendf(nil, form, strings.Repeat(piece, mib))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := readToolReply(result, 1000)
			runtime.ReadMemStats(&after)
			if taken := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errTooLarge) || taken > mib {
				t.Errorf("%s of %s: got %v, after taking %d bytes", form, piece, err, taken)
			}
		}
	}
}
