package aura_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/pkg/aura"
)

// explosive panics when it is encoded, once it has been so often.
type explosive struct{ harmless atomic.Int64 }

func (x *explosive) MarshalJSON() ([]byte, error) {
	if x.harmless.Add(-1) < 0 {
		panic("boom")
	}
	return []byte("0"), nil
}

type ring struct{ Next *ring }

var badValues = map[string]func() any{
	"a panic": func() any { return &explosive{} },
	"a later panic": func() any {
		x := &explosive{}
		x.harmless.Store(1)
		return x
	},
	"a cyclic map": func() any {
		members := map[string]any{}
		members["left"], members["right"] = members, members
		return members
	},
	"a cyclic slice": func() any {
		elements := make([]any, 1)
		elements[0] = elements
		return elements
	},
	"a cyclic struct": func() any {
		r := &ring{}
		r.Next = r
		return r
	},
}

// badContent is what an event holds: its parts, their message's or artifact's metadata, and its own.
type badContent struct {
	part         *a2a.Part
	inner, outer map[string]any
}

func badContents() map[string]func() badContent {
	all := map[string]func() badContent{"a nil part": func() badContent { return badContent{} }}
	for name, value := range badValues {
		fine, members := a2a.NewTextPart("fine"), func() map[string]any { return map[string]any{"bad": value()} }
		all[name+" in data"] = func() badContent { return badContent{part: a2a.NewDataPart(value())} }
		all[name+" in a part's metadata"] = func() badContent { return badContent{part: &a2a.Part{Content: a2a.Text("x"), Metadata: members()}} }
		all[name+" in inner metadata"] = func() badContent { return badContent{part: fine, inner: members()} }
		all[name+" in outer metadata"] = func() badContent { return badContent{part: fine, outer: members()} }
	}
	return all
}

func (c badContent) status(state a2a.TaskState) a2a.Event {
	message := &a2a.Message{Parts: a2a.ContentParts{c.part}, Metadata: c.inner}
	return &a2a.TaskStatusUpdateEvent{Status: a2a.TaskStatus{State: state, Message: message}, Metadata: c.outer}
}

func badEvents() map[string]func() a2a.Event {
	all := map[string]func() a2a.Event{}
	for name, content := range badContents() {
		for _, state := range []a2a.TaskState{a2a.TaskStateWorking, a2a.TaskStateInputRequired, a2a.TaskStateCompleted} {
			all[name+" of "+string(state)] = func() a2a.Event { return content().status(state) }
		}
		all[name+" of an artifact"] = func() a2a.Event {
			c := content()
			return &a2a.TaskArtifactUpdateEvent{Artifact: &a2a.Artifact{ID: "a", Parts: a2a.ContentParts{c.part}, Metadata: c.inner}, Metadata: c.outer}
		}
	}
	return all
}

func TestAnEventThatCannotBeStoredFailsOnlyItsTask(t *testing.T) {
	t.Parallel()
	events := badEvents()
	x := newExecutor(func(e execution) {
		if event := events[e.prompt()]; event == nil || e.yield(event(), nil) {
			e.end(a2a.TaskStateCompleted, "done")
		}
	})
	x.cleanups = make(chan cleanup, 4*len(events))
	for store, args := range map[string][]string{"memory": nil, "redis": redisArgs(t)} {
		t.Run(store, func(t *testing.T) {
			log := testkit.Must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
			t.Cleanup(func() { _ = log.Close() })
			c, _ := listen(t, testkit.Must(aura.New(aura.Options{
				Args: append(args, "--max-running-turns", "1"), Agents: []aura.Agent{{ID: "coded", Executor: x}}, Logger: slog.New(slog.NewTextHandler(log, nil)),
			}))(t))
			for name := range events {
				t.Run(name, func(t *testing.T) {
					// The first reply is encoded from the executor's own values, so a later panic can cut it off. The retry reads the store.
					message := a2atest.TextIn(name, name)
					_, _ = c.TrySend(t, a2atest.Waiting(message))
					failed := c.Send(t, message)
					a2atest.WantState(t, failed, a2a.TaskStateFailed)
					a2atest.WantState(t, c.Get(t, failed.ID), a2a.TaskStateFailed)
					if logged := testkit.Must(os.ReadFile(log.Name()))(t); !regexp.MustCompile(string(failed.ID) + ".* error=").Match(logged) {
						t.Errorf("no error of task %s was logged", failed.ID)
					}
					a2atest.WantState(t, c.Send(t, a2atest.TextIn(name, "next")), a2a.TaskStateCompleted)
				})
			}
			storetest.Equal(t, c.List(t, &a2a.ListTasksRequest{Status: a2a.TaskStateFailed, IncludeArtifacts: true}).TotalSize, len(events))
		})
	}
}
