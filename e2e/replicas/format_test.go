package replicas_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

var (
	newFixture = flag.String("new-fixture", "", "keep what is stored as testdata/<name>*.json; a released fixture is never replaced")
	release    = flag.String("release", "", "the binary that stores it, if not this build")
)

// fixture is what one release left in Redis, and how it showed those tasks.
type fixture struct {
	Tasks map[string]*a2a.Task
	// Receiver is the address that its webhooks call.
	Receiver string `json:",omitempty"`
	redistest.Snapshot
}

func (stored *fixture) format() string { return stored.Hashes["aura:{meta}:format"]["version"] }

func (stored *fixture) id(name string) a2a.TaskID { return stored.Tasks[name].ID }

// restore loads a fixture as if it had just been written, with its parked tasks still waiting.
func (stored *fixture) restore(t *testing.T) *redistest.Server {
	var waiting []string
	for _, task := range stored.Tasks {
		if task.Status.State == a2a.TaskStateInputRequired {
			waiting = append(waiting, string(task.ID))
		}
	}
	server := redistest.Start(t)
	server.Restore(t, stored.Snapshot, waiting...)
	return server
}

// longAgo lets a turn go on that began when its fixture was written.
var longAgo = []string{"--turn-timeout-secs", "3000000000"}

const keepForever = "AURA_SESSION_STORE_TASK_TTL_SECS=0"

func named(name, text string) *a2a.Message {
	message := a2atest.TextIn(name, text)
	message.ID = name
	return message
}

func recordBasics(t *testing.T) *fixture {
	server := redistest.Start(t)
	f := newFleet(t, server.URL, keepForever)
	options := f.options()
	options.Binary = *release
	a, b := f.launch(options), f.launch(options)
	running, _ := f.startHeld(a, b, named("running", "hold on"))
	stored := &fixture{Tasks: map[string]*a2a.Task{}}
	for name, id := range map[string]a2a.TaskID{
		"finished": a.Send(t, named("finished", "héllo \"there\"")).ID,
		"tool":     a.Send(t, a2atest.TextIn("finished", "write_note list")).ID,
		"failed":   a.Send(t, named("failed", "fail")).ID,
		"parked":   a.Send(t, named("parked", "delete_note draft")).ID,
		"running":  running,
		"queued":   a.Start(t, a2atest.TextIn("running", "next in line")).ID,
	} {
		stored.Tasks[name] = b.Get(t, id)
	}
	b.server.Signal(syscall.SIGKILL)
	a.server.Signal(syscall.SIGKILL)
	stored.Snapshot = server.Snapshot(t)
	return stored
}

func checkBasics(t *testing.T, stored *fixture) {
	a := newFleet(t, stored.restore(t).URL).start(longAgo...)
	for _, name := range []string{"finished", "tool", "failed", "parked"} {
		storetest.Equal(t, a.Get(t, stored.Tasks[name].ID), stored.Tasks[name])
	}
	storetest.Equal(t, a.List(t, &a2a.ListTasksRequest{}).TotalSize, len(stored.Tasks))
	storetest.Equal(t, a.List(t, &a2a.ListTasksRequest{ContextID: "finished", Status: a2a.TaskStateCompleted}).TotalSize, 2)
	storetest.Equal(t, a.Send(t, named("finished", "héllo \"there\"")).ID, stored.Tasks["finished"].ID)
	round := "assistant: |tool: wrote list|"
	if stored.format() == "1" { // it kept no steps of a finished task
		round = ""
	}
	a2atest.WantAnswer(t, a.Send(t, a2atest.TextIn("finished", "recall")),
		`user: héllo "there"|assistant: héllo "there"|user: write_note list|`+round+`assistant: The tool wrote list|user: recall`)
	a2atest.WantAnswer(t, a.Send(t, approval(stored.Tasks["parked"].ID)), "The tool deleted draft")
	wantInterrupted(t, a.Await(t, stored.Tasks["running"].ID), "one ")
	a2atest.WantAnswer(t, a.Await(t, stored.Tasks["queued"].ID), "next in line")
}

func TestOpensWhatEveryReleaseStored(t *testing.T) {
	t.Parallel()
	for _, scene := range []struct {
		suffix string
		record func(*testing.T) *fixture
		check  func(*testing.T, *fixture)
	}{
		{".json", recordBasics, checkBasics},
		{"-work.json", recordWork, checkWork},
		{"-scratchpad.json", recordScratchpad, checkScratchpad},
	} {
		check := func(t *testing.T, document []byte) {
			var stored fixture
			storetest.Is(t, json.Unmarshal(document, &stored), nil)
			scene.check(t, &stored)
		}
		t.Run("fresh"+scene.suffix, func(t *testing.T) {
			t.Parallel()
			document := testkit.Must(json.MarshalIndent(scene.record(t), "", "  "))(t)
			check(t, document)
			if *newFixture != "" && !t.Failed() {
				testkit.WriteFile(t, filepath.Join("testdata", *newFixture+scene.suffix), string(document)+"\n")
			}
		})
		paths := testkit.Must(filepath.Glob("testdata/format-[0-9]" + scene.suffix))(t)
		if len(paths) == 0 && *newFixture == "" {
			t.Errorf("no fixture ends in %s", scene.suffix)
		}
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				check(t, testkit.Must(os.ReadFile(path))(t))
			})
		}
	}
}
