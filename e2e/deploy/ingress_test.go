//go:build deploy

package deploy_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// nginx is a real nginx on a free loopback port.
type nginx struct {
	addr, dir string
	cmd       *exec.Cmd
	loads     int
}

func newNginx(t *testing.T) *nginx { return &nginx{addr: redistest.FreeAddr(), dir: t.TempDir()} }

// load starts or reloads nginx with an upstream block, if any, and the inside of a server block. It
// returns once that is in force.
func (n *nginx) load(t *testing.T, upstream, server string) {
	t.Helper()
	n.loads++
	var temporary string
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		temporary += fmt.Sprintf("%s_temp_path %s;\n", kind, kind)
	}
	path := filepath.Join(n.dir, "nginx.conf")
	testkit.WriteFile(t, path, fmt.Sprintf("daemon off; pid nginx.pid; events {}\nhttp { access_log off;\n%s%s\nserver { listen %s; location = /load%d { return 204; }\n%s\n} }",
		temporary, upstream, n.addr, n.loads, server))
	if n.cmd == nil {
		n.cmd = command(t, "nginx", "-p", n.dir, "-c", path, "-e", "stderr")
		daemon(t, n.cmd)
	} else if err := n.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "nginx loads its file", func() bool { return status(t, n.client(), fmt.Sprint("/load", n.loads)) == http.StatusNoContent })
}

// client keeps no connection, since a reload closes idle ones. A controller moves endpoints without one.
func (n *nginx) client() a2atest.Client { return caller("http://"+n.addr).With("Connection", "close") }

// route does an Ingress controller's work. It never retries on another pod, which would hide a failure.
func (n *nginx) route(t *testing.T, ingress node, pods ...*testkit.Server) {
	t.Helper()
	var endpoints string
	for _, pod := range pods {
		endpoints += "server " + strings.TrimPrefix(pod.URL, "http://") + ";"
	}
	annotation := func(name string) node {
		return ingress.at("metadata", "annotations", "nginx.ingress.kubernetes.io/"+name)
	}
	rule := ingress.at("spec", "rules", 0, "http", "paths", 0)
	rule.want(t, "Prefix", "pathType")
	n.load(t, "upstream pods {"+endpoints+" keepalive 8;}", fmt.Sprintf(`location %s {
		proxy_pass http://pods; proxy_http_version 1.1; proxy_next_upstream off;
		proxy_set_header Connection ""; proxy_set_header Host $http_host; proxy_set_header X-Forwarded-For $remote_addr;
		proxy_buffering %s; proxy_read_timeout %ss; proxy_send_timeout %ss; client_max_body_size %s;
	}`, rule.at("path"), annotation("proxy-buffering"), annotation("proxy-read-timeout"), annotation("proxy-send-timeout"), annotation("proxy-body-size")))
}

// rollout is two replicas of the rendered chart behind nginx. Their model says "one " to a prompt of
// "hold", and "two" once it is let go on. It echoes any other prompt, slowly.
type rollout struct {
	*nginx
	rendered objects
	pods     []*testkit.Server
	model    *modeltest.Server
	goOn     chan struct{}
}

func startRollout(t *testing.T) *rollout {
	t.Helper()
	r := &rollout{nginx: newNginx(t), goOn: make(chan struct{})}
	r.model = modeltest.Start(t, func(call *modeltest.Call) {
		if call.Prompt() != "hold" {
			time.Sleep(100 * time.Millisecond) // so that turns are in flight at every moment
			modeltest.Echo(call)
			return
		}
		call.Text("one ")
		if call.Wait(r.goOn) {
			call.Text("two")
		}
	})
	r.rendered = render(t, withToken+fmt.Sprintf(`
replicaCount: 2
agents: {helper.toml: %q}
store: {backend: redis, url: %q}
ingress: {enabled: true, host: aura.example.com}
server: {url: "http://%s"}`, r.model.AgentTOML("helper"), redistest.Start(t).URL, r.addr))
	r.addPod(t)
	r.addPod(t)
	return r
}

func (r *rollout) addPod(t *testing.T) {
	t.Helper()
	r.pods = append(r.pods, r.rendered.start(t, r.rendered.pod()))
	r.route(t, r.rendered["Ingress/aura"], r.pods...)
}

func TestTheCardsURLsWorkFromOutsideAndTokensAreNotHeldBack(t *testing.T) {
	t.Parallel()
	r := startRollout(t)
	advertised := card(t, r.client())
	advertised.want(t, r.client().URL+"/", "url")
	bindings := map[string]struct {
		a2atest.Binding
		path string
	}{"HTTP+JSON 1.0": {a2atest.REST, "/a2a/v1"}, "JSONRPC 1.0": {a2atest.RPC, "/a2a/v1/rpc"}, "JSONRPC 0.3": {a2atest.Legacy, "/"}}
	for _, offered := range advertised.at("supportedInterfaces").items() {
		name := offered.at("protocolBinding").String() + " " + offered.at("protocolVersion").String()
		binding := bindings[name]
		delete(bindings, name)
		offered.want(t, r.client().URL+binding.path, "url")

		client := r.client().On(binding.Binding)
		stream := client.Stream(t, a2atest.Text("hold"))
		task := stream.Task(t)
		stream.Until(t, "one ")
		// Requests alternate between the replicas, so one of these follows the turn from the other.
		followers := []*a2atest.Stream{client.Subscribe(t, task.ID), client.Subscribe(t, task.ID)}
		for _, follower := range followers {
			follower.Until(t, "one ")
		}
		r.goOn <- struct{}{}
		for _, reader := range append(followers, stream) {
			reader.Rest(t)
			if reader.Texts["response"] != "one two" || reader.State != a2a.TaskStateCompleted {
				t.Errorf("%s ended as %s with %v", name, reader.State, reader.Texts)
			}
		}
	}
	if len(bindings) > 0 {
		t.Errorf("the card does not offer %v", bindings)
	}
}

func TestARollingRestartLosesNoTaskAndFailsNoRequest(t *testing.T) {
	t.Parallel()
	r := startRollout(t)
	var (
		callers  sync.WaitGroup
		finished atomic.Bool
		answers  sync.Map
	)
	stop := func() { finished.Store(true); callers.Wait() }
	defer stop()
	for i, binding := range []a2atest.Binding{a2atest.REST, a2atest.RPC, a2atest.Legacy, a2atest.RPC} {
		callers.Go(func() {
			for n := 0; n < 2000 && !finished.Load(); n++ {
				prompt := fmt.Sprint("caller ", i, " says ", n)
				request := a2atest.Waiting(a2atest.TextIn(fmt.Sprint("talk", i, n/5), prompt))
				request.Config.ReturnImmediately = n%3 == 0
				task, refusal := r.client().On(binding).TrySend(t, request)
				if refusal != nil || n%3 != 0 && task.Status.State != a2a.TaskStateCompleted {
					t.Errorf("%q gave %+v and %v", prompt, task, refusal)
					return
				}
				answers.Store(task.ID, prompt)
			}
		})
	}

	for range 2 {
		// Opened on the pod itself, so that it is certainly this one that must finish the turn as it drains.
		old := r.pods[0]
		stream := caller(old.URL).Stream(t, a2atest.Text("hold"))
		task := stream.Task(t)
		follower := r.client().Subscribe(t, task.ID)
		follower.Until(t, "one ")
		answers.Store(task.ID, "one two")

		r.addPod(t)
		old.Signal(syscall.SIGTERM)
		testkit.Eventually(t, "the pod is unready", func() bool { return status(t, caller(old.URL), "/ready") == http.StatusServiceUnavailable })
		r.pods = r.pods[1:]
		r.route(t, r.rendered["Ingress/aura"], r.pods...)
		testkit.Eventually(t, "the drain delay is over", func() bool {
			late, refusal := caller(old.URL).TrySend(t, a2atest.Waiting(a2atest.Text("late")))
			if refusal == nil {
				answers.Store(late.ID, "late")
			}
			return refusal != nil
		})
		r.goOn <- struct{}{}
		for _, reader := range []*a2atest.Stream{stream, follower} {
			reader.Rest(t)
			if reader.Texts["final"] != "one two" {
				t.Errorf("a stream ended as %s with %v", reader.State, reader.Texts)
			}
		}
		if code := old.Wait(t); code != 0 {
			t.Errorf("the pod exited with %d", code)
		}
	}
	stop()

	tasks := 0
	for id, answer := range answers.Range {
		tasks++
		a2atest.WantAnswer(t, r.client().Await(t, id.(a2a.TaskID)), answer.(string))
	}
	if r.model.Count() != tasks {
		t.Errorf("%d tasks took %d model calls", tasks, r.model.Count())
	}
	t.Logf("%d tasks", tasks)
}
