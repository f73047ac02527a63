package replicas_test

import (
	"fmt"
	"regexp"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// startWith starts a replica that has these agent files and no others.
func (f *fleet) startWith(agents ...string) replica {
	options := f.options("--config", "agents")
	for i, file := range agents {
		options.Files[fmt.Sprintf("agents/%d.toml", i)] = file
	}
	return f.launch(options)
}

// drain returns once the replica has told the turns that can move to leave.
func (r replica) drain(t *testing.T) {
	t.Helper()
	r.server.Signal(syscall.SIGTERM)
	r.server.AwaitLog(t, regexp.MustCompile("no longer admitting"))
}

func (f *fleet) awaitRuns(tool string, count int) {
	f.t.Helper()
	testkit.Eventually(f.t, tool+" runs", func() bool { return len(f.tools.Runs(tool)) >= count })
}

func wantTurnLogged(t *testing.T, r replica, id a2a.TaskID, ending string) {
	t.Helper()
	r.server.AwaitLog(t, regexp.MustCompile(string(id)+".*ending="+ending))
}

func TestAReplicaThatLacksTheAgentLeavesTheTurnAlone(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(replica, *testing.T){
		"SIGTERM": replica.drain,
		"SIGKILL": func(r replica, t *testing.T) {
			r.server.Signal(syscall.SIGKILL)
			r.server.Wait(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, redistest.Start(t).URL)
			reader := f.model.AgentTOML("reader", "retry_interrupted = true") + f.tools.TOML("notes")
			other := f.model.AgentTOML("other")
			// With two strangers the heir is unlikely to be the first to see every turn.
			stranger, heir, _, old := f.startWith(other), f.startWith(reader), f.startWith(other), f.startWith(reader)
			streams := map[a2a.TaskID]*a2atest.Stream{}
			for range 12 {
				id := old.Start(t, a2atest.Text("slow_read a")).ID
				streams[id] = stranger.Subscribe(t, id)
			}
			f.awaitRuns("slow_read", len(streams))
			leave(old, t)
			f.tools.Release()
			for id, stream := range streams {
				wantEnd(t, stream, a2a.TaskStateCompleted, "The tool read a")
				wantTurnLogged(t, heir, id, "settled")
			}
		})
	}
}

func TestATurnStaysIfNoOtherReplicaHasItsAgent(t *testing.T) {
	t.Parallel()
	f := newFleet(t, redistest.Start(t).URL)
	stranger, old := f.startWith(f.model.AgentTOML("other")), f.start()
	id := old.Start(t, a2atest.Text("slow_write a")).ID
	f.awaitRuns("slow_write", 1)
	old.drain(t)
	f.tools.Release()
	a2atest.WantAnswer(t, stranger.Await(t, id), "The tool wrote a")
	wantTurnLogged(t, old, id, "settled")
}
