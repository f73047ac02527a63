package agent

import "sync/atomic"

// Catalog is the agents now in service. A turn keeps the Agent that it started with, so Replace is
// safe at any time. The zero value is empty.
type Catalog struct {
	current atomic.Pointer[listing]
}

type listing struct {
	all  []Agent
	byID map[string]Agent
}

// Replace puts these agents, whose ids are unique, in service in place of the others.
func (c *Catalog) Replace(agents []Agent) {
	next := &listing{all: agents, byID: make(map[string]Agent, len(agents))}
	for _, a := range agents {
		next.byID[a.Info().ID] = a
	}
	c.current.Store(next)
}

// All returns the agents in the order in which they were configured. Callers do not modify it.
func (c *Catalog) All() []Agent {
	if current := c.current.Load(); current != nil {
		return current.all
	}
	return nil
}

// Get returns the agent with this id, or nil.
func (c *Catalog) Get(id string) Agent {
	if current := c.current.Load(); current != nil {
		return current.byID[id]
	}
	return nil
}
