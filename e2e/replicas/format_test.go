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

var newFixture = flag.String("new-fixture", "", "keep what this build stores as testdata/<name>.json; a released fixture is never replaced")

// fixture is what one release left in Redis, and how it showed those tasks.
type fixture struct {
	Tasks      map[string]*a2a.Task
	Hashes     map[string]map[string]string
	SortedSets map[string]map[string]float64
}

func named(name, text string) *a2a.Message {
	message := a2atest.TextIn(name, text)
	message.ID = name
	return message
}

func record(t *testing.T) []byte {
	server := redistest.Start(t)
	f := newFleet(t, server.URL, "AURA_SESSION_STORE_TASK_TTL_SECS=0")
	a, b := f.start(), f.start()
	running, _ := f.startHeld(a, b, named("running", "hold on"))
	stored := fixture{Tasks: map[string]*a2a.Task{}, Hashes: map[string]map[string]string{}, SortedSets: map[string]map[string]float64{}}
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
	for _, key := range server.Keys(t, "*") {
		if server.Do(t, "ttl", key) != int64(-1) { // it would be gone by the time of a later release
			continue
		} else if server.Do(t, "type", key) == "hash" {
			stored.Hashes[key] = server.Client.HGetAll(t.Context(), key).Val()
			continue
		}
		stored.SortedSets[key] = map[string]float64{}
		for _, entry := range server.Client.ZRangeWithScores(t.Context(), key, 0, -1).Val() {
			stored.SortedSets[key][entry.Member.(string)] = entry.Score
		}
	}
	document, err := json.MarshalIndent(stored, "", "  ")
	storetest.Is(t, err, nil)
	return append(document, '\n')
}

// restore loads a fixture as if it had just been written, with its parked task still waiting.
func (stored *fixture) restore(t *testing.T, server *redistest.Server) {
	const farFuture = 4e12
	for key, fields := range stored.Hashes {
		storetest.Is(t, server.Client.HSet(t.Context(), key, fields).Err(), nil)
	}
	parked := string(stored.Tasks["parked"].ID)
	for key, scores := range stored.SortedSets {
		for member, score := range scores {
			if member[:len(parked)] == parked {
				score = farFuture
			}
			server.Do(t, "zadd", key, score, member)
		}
	}
}

func checkOpens(t *testing.T, document []byte) {
	var stored fixture
	storetest.Is(t, json.Unmarshal(document, &stored), nil)
	server := redistest.Start(t)
	stored.restore(t, server)
	f := newFleet(t, server.URL)
	a := f.start("--turn-timeout-secs", "3000000000") // the running turn began when the fixture was written

	for _, name := range []string{"finished", "tool", "failed", "parked"} {
		storetest.Equal(t, a.Get(t, stored.Tasks[name].ID), stored.Tasks[name])
	}
	storetest.Equal(t, a.List(t, &a2a.ListTasksRequest{}).TotalSize, len(stored.Tasks))
	storetest.Equal(t, a.List(t, &a2a.ListTasksRequest{ContextID: "finished", Status: a2a.TaskStateCompleted}).TotalSize, 2)
	storetest.Equal(t, a.Send(t, named("finished", "héllo \"there\"")).ID, stored.Tasks["finished"].ID)
	round := "assistant: |tool: wrote list|"
	if stored.Hashes["aura:{meta}:format"]["version"] == "1" { // it kept no steps of a finished task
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
	t.Run("this build", func(t *testing.T) {
		t.Parallel()
		document := record(t)
		checkOpens(t, document)
		if *newFixture != "" {
			testkit.WriteFile(t, filepath.Join("testdata", *newFixture+".json"), string(document))
		}
	})
	paths, err := filepath.Glob("testdata/*.json")
	if err != nil || len(paths) == 0 {
		t.Errorf("no fixture: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			document, err := os.ReadFile(path)
			storetest.Is(t, err, nil)
			checkOpens(t, document)
		})
	}
}
