package replicas_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func wantHealth(t *testing.T, r replica, parts ...string) {
	t.Helper()
	response, body := r.Fetch(t, http.MethodGet, "/health", "")
	storetest.Equal(t, response.StatusCode, http.StatusOK)
	wantIn(t, body, append(parts, `"backend":"redis"`)...)
}

func TestTurnsOutlastAnOutage(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]struct {
		begin func(*redistest.Server)
		end   func(*redistest.Server, testing.TB)
	}{
		"restart": {(*redistest.Server).Kill, (*redistest.Server).Restart},
		"freeze":  {(*redistest.Server).Freeze, func(s *redistest.Server, _ testing.TB) { s.Thaw() }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t, redistest.Durable...)
			f := newFleet(t, server.URL)
			a, b := f.start(), f.start()
			wantHealth(t, a, `"status":"healthy"`, `"ok":true`, `"latency_ms"`)
			_, ending := f.startHeld(a, b, a2atest.Text("hold until the outage"))
			_, lasting := f.startHeld(b, a, a2atest.Text("hold throughout"))
			stepping := a.Start(t, a2atest.Text("slow_write note"))
			testkit.Eventually(t, "the tool runs", func() bool { return len(f.tools.Runs("slow_write")) == 1 })

			outage.begin(server)
			leasesLapsed := time.After(store.LeaseTTL + store.BeatInterval)
			f.say("hold until the outage", "two")
			f.finish("hold until the outage")
			f.tools.Release()
			refused := a2atest.TextIn("chat", "sent in the outage")
			for _, binding := range a2atest.HTTP {
				_, refusal := a.On(binding).TrySend(t, a2atest.Waiting(refused))
				storetest.Equal(t, refusal.Status, http.StatusServiceUnavailable)
			}
			wantHealth(t, b, `"status":"degraded"`, `"ok":false`, `"error"`)
			storetest.Equal(t, b.status(t, "/ready"), http.StatusServiceUnavailable)
			<-leasesLapsed
			storetest.Equal(t, f.model.Count(), 3)

			outage.end(server, t)
			a.awaitReady(t)
			b.awaitReady(t)
			wantEnd(t, ending, a2a.TaskStateCompleted, "one two")
			a2atest.WantAnswer(t, b.Await(t, stepping.ID), "The tool wrote note")
			storetest.Equal(t, f.tools.Runs("slow_write"), []string{"note"})
			// A frozen Redis stores the refused send when it thaws, and a retry may first meet that task.
			testkit.Eventually(t, "the refused send's retry is answered", func() bool { return b.Send(t, refused).Status.State == a2a.TaskStateCompleted })
			storetest.Equal(t, len(f.calls("sent in the outage")), 1)
			f.finish("hold throughout")
			wantEnd(t, lasting, a2a.TaskStateCompleted, "one ")
		})
	}
}

func TestTurnsOutlastAFailover(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) (url string, failover func()){
		"Sentinel": func(t *testing.T) (string, func()) {
			sentinel := redistest.StartSentinel(t)
			return sentinel.URL, func() { sentinel.Failover(t, (*redistest.Server).Kill) }
		},
		"Cluster": func(t *testing.T) (string, func()) {
			cluster := redistest.StartCluster(t)
			return cluster.URL, func() { cluster.Failover(t, cluster.Holder(t, "*:due"), (*redistest.Server).Kill) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, failover := start(t)
			f := newFleet(t, url)
			a, b := f.start(), f.start()
			_, stream := f.startHeld(a, b, a2atest.TextIn("chat", "hold on"))
			failover()
			f.say("hold on", "two")
			f.finish("hold on")
			wantEnd(t, stream, a2a.TaskStateCompleted, "one two")
			b.awaitReady(t)
			a2atest.WantAnswer(t, b.Send(t, a2atest.TextIn("chat", "recall")), "user: hold on|assistant: one two|user: recall")
		})
	}
}

func TestTurnsOutlastResharding(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t)
	f := newFleet(t, cluster.URL)
	a, b := f.start(), f.start()
	_, stream := f.startHeld(a, b, a2atest.TextIn("chat", "hold on"))
	queued, said := b.Start(t, a2atest.TextIn("chat", "recall")), "one "

	cluster.MoveSlot(t, "*:due", func() {
		f.say("hold on", "more ")
		said += "more "
	})
	f.finish("hold on")
	wantEnd(t, stream, a2a.TaskStateCompleted, said)
	a2atest.WantAnswer(t, a.Await(t, queued.ID), "user: hold on|assistant: "+said+"|user: recall")
	storetest.Equal(t, []int{f.model.Count(), b.List(t, &a2a.ListTasksRequest{}).TotalSize}, []int{2, 2})
}

func TestARunningTurnRestoresWhatRedisLost(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	f := newFleet(t, server.URL)
	a, b := f.start(), f.start()
	id, stream := f.startHeld(a, b, a2atest.Text("hold on"))
	server.Do(t, "save")
	f.say("hold on", "two ")
	stream.Until(t, "one two ")

	server.Restart(t)
	b.awaitReady(t)
	storetest.Equal(t, a2atest.ArtifactText(b.Get(t, id), "response"), "one ")
	f.say("hold on", "three")
	stream.Until(t, "one two three")
	f.finish("hold on")
	wantEnd(t, stream, a2a.TaskStateCompleted, "one two three")
}

func TestStartUpSaysWhatIsWrongWithTheStore(t *testing.T) {
	t.Parallel()
	server, gone := redistest.Start(t, "maxmemory-policy allkeys-lru"), redistest.Start(t)
	gone.Kill()
	wantIn(t, newFleet(t, server.URL).start().server.FinalLogs(t), "maxmemory-policy", "allkeys-lru")

	server.Do(t, "hset", "aura:{meta}:format", "version", "3")
	for url, want := range map[string]string{
		server.URL: `holds stored format "3"`,
		"redis://gateway:a-password@" + gone.Addr:   "cannot reach Redis",
		"redis://gateway:a-password@" + server.Addr: "WRONGPASS",
	} {
		output, err := testkit.Command(t, newFleet(t, url).options("--port", "0")).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) || strings.Contains(string(output), "a-password") {
			t.Errorf("%s: got %v, and want %q and no password in:\n%s", url, err, want, output)
		}
	}
}
