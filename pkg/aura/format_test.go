package aura_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

var newFixture = flag.String("new-fixture", "", "keep what this build stores as testdata/<name>.json; a released fixture is never replaced")

// interviewed is what a release stored of a task whose executor has asked its second question.
type interviewed struct {
	Task *a2a.Task
	redistest.Snapshot
}

func interviewer(t *testing.T, server *redistest.Server) a2atest.Client {
	c, _ := serve(t, newExecutor(interview), "--session-store", "redis", "--session-store-url", server.URL)
	return c
}

func TestAnExecutorsQuestionOpensFromEveryRelease(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	c := interviewer(t, server)
	asked := c.Send(t, reply(c.Send(t, a2atest.Text("a")), "b"))
	fresh := testkit.Must(json.MarshalIndent(interviewed{c.Get(t, asked.ID), server.Snapshot(t)}, "", "  "))(t)
	if *newFixture != "" {
		testkit.WriteFile(t, filepath.Join("testdata", *newFixture+".json"), string(fresh)+"\n")
	}
	for name, document := range map[string][]byte{"this build": fresh, "format 1": testkit.Must(os.ReadFile("testdata/format-1.json"))(t)} {
		t.Run(name, func(t *testing.T) {
			var stored interviewed
			storetest.Is(t, json.Unmarshal(document, &stored), nil)
			server := redistest.Start(t)
			server.Restore(t, stored.Snapshot, string(stored.Task.ID))
			c := interviewer(t, server)
			storetest.Equal(t, c.Get(t, stored.Task.ID), stored.Task)
			storetest.Equal(t, a2atest.StatusText(c.Send(t, reply(stored.Task, "enough"))), "TASK_STATE_INPUT_REQUIRED b? [a b a? enough] 2")
		})
	}
}
