package redistest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

const masterName = "tasks"

// Sentinel is a master and its replica, watched by one Sentinel.
type Sentinel struct {
	// URL leads to whichever server is the master.
	URL                      string
	Watcher, Master, Replica *Server

	secure *certificate
}

// StartSentinel waits until a failover would be possible.
func StartSentinel(t testing.TB) *Sentinel {
	t.Helper()
	return startSentinel(t, nil)
}

func startSentinel(t testing.TB, secure *certificate) *Sentinel {
	t.Helper()
	s := &Sentinel{Master: start(t, secure, nil, fixed()), secure: secure}
	s.Replica = start(t, secure, nil, fixed("replicaof 127.0.0.1 "+s.Master.port()))
	testkit.Eventually(t, "the replica is in step", func() bool { return s.Replica.Info(t, "master_link_status") == "up" })
	s.Watcher = s.StartWatcher(t)
	s.URL = s.Watcher.URL + "?master_name=" + masterName
	return s
}

// StartWatcher starts a Sentinel for the master, and waits until it knows the replica.
func (s *Sentinel) StartWatcher(t testing.TB) *Server {
	t.Helper()
	watcher := start(t, s.secure, []string{"--sentinel"}, fixed(
		"sentinel monitor "+masterName+" 127.0.0.1 "+s.Master.port()+" 1",
		// A busy machine must not cause a failover, so Failover lowers this.
		"sentinel down-after-milliseconds "+masterName+" 60000",
		"sentinel failover-timeout "+masterName+" 3000",
	))
	testkit.Eventually(t, "the Sentinel knows the replica", func() bool {
		replicas := watcher.Do(t, "sentinel", "replicas", masterName).([]any)
		return len(replicas) == 1 && field(replicas[0], "master-link-status") == "ok"
	})
	return watcher
}

// Failover stops the master once the replica has all of its writes, and waits until the Sentinel
// has promoted the replica. The two then swap names.
func (s *Sentinel) Failover(t testing.TB, stop func(*Server)) {
	t.Helper()
	s.Master.awaitReplica(t, s.Replica)
	stop(s.Master)
	s.Watcher.Do(t, "sentinel", "set", masterName, "down-after-milliseconds", 1000)
	testkit.Eventually(t, "the replica is promoted", func() bool {
		return strings.Contains(s.Watcher.Info(t, "master0"), "status=ok,address="+s.Replica.Addr)
	})
	s.Watcher.Do(t, "sentinel", "set", masterName, "down-after-milliseconds", 60000)
	s.Master, s.Replica = s.Replica, s.Master
}

func (s *Server) awaitReplica(t testing.TB, replica *Server) {
	t.Helper()
	written, _ := strconv.Atoi(s.Info(t, "master_repl_offset"))
	testkit.Eventually(t, "the replica has every write", func() bool {
		applied, _ := strconv.Atoi(replica.Info(t, "slave_repl_offset"))
		return replica.Info(t, "master_link_status") == "up" && applied >= written
	})
}

// field reads a reply that alternates names and values.
func field(reply any, name string) any {
	pairs := reply.([]any)
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i] == name {
			return pairs[i+1]
		}
	}
	return nil
}
