package replicas_test

import (
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func TestACutOffReplicaTakesBackTextThatWasNeverStored(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	f := newFleet(t, server.URL)
	b := f.start()
	f.env = append(f.env, "AURA_SESSION_STORE_URL="+server.AddUser(t, "cut", "secret", "~* &* +@all"))
	stream := f.start().Stream(t, a2atest.Text("hold on"))
	id := stream.Task(t).ID

	server.Do(t, "acl", "setuser", "cut", "-@all")
	f.say("hold on", "never stored")
	stream.Until(t, "never stored")
	wantInterrupted(t, b.Await(t, id), "")
	server.Do(t, "acl", "setuser", "cut", "+@all")
	wantEnd(t, stream, a2a.TaskStateFailed, "")
}
