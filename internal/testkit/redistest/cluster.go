package redistest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

const slots = 16384

// Cluster is three masters that share the slots evenly.
type Cluster struct {
	// URL names only the first master.
	URL     string
	Masters []*Server
}

// StartCluster waits until every master serves. The lines of configuration go to each.
func StartCluster(t testing.TB, config ...string) *Cluster {
	t.Helper()
	const masters = 3
	c := &Cluster{}
	for i := range masters {
		node := c.startNode(t, config, func(node *Server) {
			node.Do(t, "cluster", "addslotsrange", i*slots/masters, (i+1)*slots/masters-1)
			node.Do(t, "cluster", "set-config-epoch", i+1)
		})
		c.Masters = append(c.Masters, node)
	}
	c.URL = c.Masters[0].URL
	for _, node := range c.Masters {
		testkit.Eventually(t, "the cluster is up", func() bool {
			return strings.Contains(node.Do(t, "cluster", "info").(string), "cluster_state:ok")
		})
	}
	return c
}

// startNode starts a server, prepares it, and introduces it to every master.
func (c *Cluster) startNode(t testing.TB, config []string, prepare func(*Server)) *Server {
	t.Helper()
	var busPort int
	node := start(t, nil, nil, func(port int) []string {
		busPort = freePort()
		return append([]string{"port " + strconv.Itoa(port), "cluster-enabled yes", "cluster-port " + strconv.Itoa(busPort)}, config...)
	})
	prepare(node)
	for _, master := range c.Masters {
		master.Do(t, "cluster", "meet", "127.0.0.1", node.port(), busPort)
	}
	return node
}

// Failover gives a master a replica, kills the master once that has all of its writes, and
// promotes the replica in its place.
func (c *Cluster) Failover(t testing.TB, master int) {
	t.Helper()
	old, id := c.Masters[master], c.Masters[master].id(t)
	replica := c.startNode(t, nil, func(*Server) {})
	testkit.Eventually(t, "the new node knows the cluster", func() bool {
		return strings.Contains(replica.Do(t, "cluster", "info").(string), "cluster_slots_ok:"+strconv.Itoa(slots))
	})
	replica.Do(t, "cluster", "replicate", id)
	old.awaitReplica(t, replica)
	old.Kill()
	replica.Do(t, "cluster", "failover", "takeover")
	c.Masters[master] = replica
}

// MoveSlot migrates a slot one key at a time, as resharding does, and calls midway after each key.
func (c *Cluster) MoveSlot(t testing.TB, slot int64, from, to *Server, midway func()) {
	t.Helper()
	to.Do(t, "cluster", "setslot", slot, "importing", from.id(t))
	from.Do(t, "cluster", "setslot", slot, "migrating", to.id(t))
	for _, key := range from.Do(t, "cluster", "getkeysinslot", slot, 1<<20).([]any) {
		from.Do(t, "migrate", "127.0.0.1", to.port(), key, 0, testkit.Patience.Milliseconds())
		midway()
	}
	for _, node := range append([]*Server{to}, c.Masters...) {
		node.Do(t, "cluster", "setslot", slot, "node", to.id(t))
	}
}

func (s *Server) id(t testing.TB) string { return s.Do(t, "cluster", "myid").(string) }
