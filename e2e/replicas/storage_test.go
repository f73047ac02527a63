package replicas_test

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func TestExpirySparesActiveConversationsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	f := newFleet(t, server.URL, "AURA_SESSION_STORE_TASK_TTL_SECS=1")
	a := f.start()
	early := a.Start(t, a2atest.TextIn("active", "hold early"))
	running := a.Stream(t, a2atest.TextIn("active", "hold late"))
	f.say("hold early", "first")
	f.finish("hold early")
	a.Await(t, early.ID)

	idle := a.Send(t, a2atest.Text("idle"))
	testkit.Eventually(t, "the idle conversation leaves the list", func() bool { return a.List(t, &a2a.ListTasksRequest{}).TotalSize == 2 })
	wantIn(t, a2atest.Refused(a.TryGet(t, &a2a.GetTaskRequest{ID: idle.ID}))(t, -32001).Message, "not found")
	a2atest.WantAnswer(t, a.Get(t, early.ID), "first")

	f.say("hold late", "second")
	f.finish("hold late")
	wantEnd(t, running, a2a.TaskStateCompleted, "second")
	testkit.Eventually(t, "the list is empty", func() bool { return a.List(t, &a2a.ListTasksRequest{}).TotalSize == 0 })
	a.server.Signal(syscall.SIGKILL)
	testkit.Eventually(t, "only the format is left", func() bool { return slices.Equal(server.Keys(t, "*"), []string{"aura:{meta}:format"}) })
}

func TestBytesGrowLinearlyWithTheAnswer(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	f := newFleet(t, server.URL)
	a, b := f.start(), f.start()
	received := func() int {
		bytes, err := strconv.Atoi(server.Info(t, "total_net_input_bytes"))
		storetest.Is(t, err, nil)
		return bytes
	}
	// A watched turn is the costly kind, since each piece is a write of its own.
	measure := func(pieces int) (sent, stored int) {
		prompt, piece, before, known := "hold "+strconv.Itoa(pieces), strings.Repeat("word ", 200), received(), server.Keys(t, "*:c:*")
		_, stream := f.startHeld(a, b, a2atest.Text(prompt))
		for range pieces {
			f.say(prompt, piece)
			stream.Until(t, stream.Texts["response"]+piece)
		}
		f.finish(prompt)
		stream.Rest(t)
		key := slices.DeleteFunc(server.Keys(t, "*:c:*"), func(key string) bool { return slices.Contains(known, key) })[0]
		return received() - before, int(server.Do(t, "memory", "usage", key, "samples", 0).(int64))
	}
	measure(1) // teaches Redis the scripts
	shortSent, shortStored := measure(20)
	longSent, longStored := measure(200)
	t.Logf("a 20 kB answer: %d bytes sent, %d stored; a 200 kB answer: %d sent, %d stored", shortSent, shortStored, longSent, longStored)
	// The allocator rounds sizes up by as much as a quarter.
	if longSent > 13*shortSent || longStored > 13*shortStored || longStored > 3*200_000 {
		t.Error("ten times the answer cost much more than ten times the bytes")
	}
}

func TestASendTakesTwoScripts(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	options := newFleet(t, server.URL).options("--provider", "demo")
	options.Files = nil
	a := a2atest.Client{URL: testkit.Start(t, options).URL, Binding: a2atest.RPC}
	a.Send(t, a2atest.Text("warm"))
	server.Do(t, "config", "set", "slowlog-log-slower-than", 0, "slowlog-max-len", 10_000)
	id := a.Send(t, a2atest.Text("word")).ID
	commands, err := server.Client.SlowLogGet(t.Context(), -1).Result()
	storetest.Is(t, err, nil)
	scripts := 0
	for _, command := range commands {
		// The caller and the task are the first arguments of a request's script, and not of a beat's.
		if command.Args[0] == "evalsha" && slices.Index(command.Args, string(id)) == 6 {
			scripts++
		}
	}
	storetest.Equal(t, scripts, 2)
}
