package redistest

import (
	"slices"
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

	secure *certificate
}

// StartCluster waits until every master serves. The lines of configuration go to each.
func StartCluster(t testing.TB, config ...string) *Cluster {
	t.Helper()
	return startCluster(t, nil, config)
}

func startCluster(t testing.TB, secure *certificate, config []string) *Cluster {
	t.Helper()
	const masters = 3
	c := &Cluster{secure: secure}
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
	node := start(t, c.secure, nil, func() []string {
		busPort = freePort()
		return append([]string{"cluster-enabled yes", "cluster-port " + strconv.Itoa(busPort)}, config...)
	})
	prepare(node)
	for _, master := range c.Masters {
		master.Do(t, "cluster", "meet", "127.0.0.1", node.port(), busPort)
	}
	return node
}

// Holder is the index of the first master that has a key that matches the pattern.
func (c *Cluster) Holder(t testing.TB, pattern string) int {
	t.Helper()
	return slices.IndexFunc(c.Masters, func(s *Server) bool { return len(s.Keys(t, pattern)) > 0 })
}

// Failover gives a master a replica, stops the master once that has all of its writes, and
// promotes the replica in its place.
func (c *Cluster) Failover(t testing.TB, master int, stop func(*Server)) {
	t.Helper()
	old, id := c.Masters[master], c.Masters[master].id(t)
	replica := c.startNode(t, nil, func(*Server) {})
	testkit.Eventually(t, "the new node knows the cluster", func() bool {
		return strings.Contains(replica.Do(t, "cluster", "info").(string), "cluster_slots_ok:"+strconv.Itoa(slots))
	})
	replica.Do(t, "cluster", "replicate", id)
	old.awaitReplica(t, replica)
	stop(old)
	replica.Do(t, "cluster", "failover", "takeover")
	c.Masters[master] = replica
}

// MoveSlot migrates the slot of a key that matches the pattern to another master. It moves one key
// at a time, as resharding does, and calls midway after each.
func (c *Cluster) MoveSlot(t testing.TB, pattern string, midway func()) {
	t.Helper()
	holder := c.Holder(t, pattern)
	from, to := c.Masters[holder], c.Masters[(holder+1)%len(c.Masters)]
	slot := from.Do(t, "cluster", "keyslot", from.Keys(t, pattern)[0])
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
