package config

import (
	"fmt"
	"path/filepath"
	"slices"
)

// agentChoice decides, for each file, between the agent in service and the one that the file has now.
type agentChoice struct {
	reserved []string
	files    []*agentVersions
	problems []error
}

// agentVersions are one file's agents. old is nil for a new file, and edited is nil once it is refused.
type agentVersions struct{ old, edited *Agent }

func (v *agentVersions) chosen() *Agent {
	if v.edited != nil {
		return v.edited
	}
	return v.old
}

func (c *agentChoice) add(old, edited *Agent, problem error) {
	v := &agentVersions{old, edited}
	c.files = append(c.files, v)
	if problem != nil {
		c.refuse(v, problem)
	}
}

func (c *agentChoice) refuse(v *agentVersions, problem error) {
	v.edited = nil
	c.problems = append(c.problems, problem)
}

// keepFrom keeps the agents of a path that is missing or empty, as a volume is while it is not mounted.
func (c *agentChoice) keepFrom(path string, inService []*Agent) {
	for _, a := range inService {
		if a.File == path || filepath.Dir(a.File) == filepath.Clean(path) {
			c.add(a, nil, nil)
		}
	}
}

func (c *agentChoice) agents() (agents []*Agent) {
	for _, v := range c.files {
		if a := v.chosen(); a != nil {
			agents = append(agents, a)
		}
	}
	return agents
}

// reconcile refuses edits until those left fit together. A refusal brings back a file's old id and takes
// away its new one, so after any the checks start again.
func (c *agentChoice) reconcile(inService []*Agent, defaultAgent string) {
	for {
		byID := map[string][]*agentVersions{}
		for _, v := range c.files {
			if a := v.chosen(); a != nil {
				byID[a.ID] = append(byID[a.ID], v)
			}
		}
		if !c.refuseTakenIDs(byID) && !c.refuseWorkersIDs(byID) && !c.keepDefault(byID, inService, defaultAgent) && !c.refuseUnknownReferences(byID) {
			return
		}
	}
}

// refuseTakenIDs leaves an id with the file that had it. If several files newly ask for one id, none gets it, since
// tenants are granted agents by id.
func (c *agentChoice) refuseTakenIDs(byID map[string][]*agentVersions) (refused bool) {
	problems := map[*agentVersions]error{}
	for _, v := range c.files {
		a := v.edited
		switch {
		case a == nil || v.old != nil && v.old.ID == a.ID:
		case slices.Contains(c.reserved, a.ID):
			problems[v] = fmt.Errorf("%s: two agents have the id %q; set another alias", a.File, a.ID)
		case len(byID[a.ID]) > 1:
			other := byID[a.ID][0]
			if other == v {
				other = byID[a.ID][1]
			}
			problems[v] = fmt.Errorf("%s: the agent id %q is already used by %s; set another alias", a.File, a.ID, other.chosen().File)
		}
	}
	for _, v := range c.files {
		if problem := problems[v]; problem != nil {
			c.refuse(v, problem)
		}
	}
	return len(problems) > 0
}

// keepDefault keeps the default agent if its file is deleted or takes another id, since every tenant may rely on it.
func (c *agentChoice) keepDefault(byID map[string][]*agentVersions, inService []*Agent, id string) (kept bool) {
	at := slices.IndexFunc(inService, func(a *Agent) bool { return a.ID == id })
	if at < 0 || byID[id] != nil {
		return false
	}
	old := inService[at]
	problem := fmt.Errorf("%s: agent %q is DEFAULT_AGENT, so it stays in service until another file has that id", old.File, id)
	if i := slices.IndexFunc(c.files, func(v *agentVersions) bool { return v.old == old }); i >= 0 {
		c.refuse(c.files[i], problem)
	} else {
		c.add(old, nil, problem)
	}
	return true
}

// refuseUnknownReferences blames the file that refers, so no file can keep another's agent from being removed.
func (c *agentChoice) refuseUnknownReferences(byID map[string][]*agentVersions) (refused bool) {
	for _, v := range c.files {
		a := v.edited
		if a == nil {
			continue
		}
		for _, entry := range a.ExternalAgents {
			if entry.Agent != "" && byID[entry.Agent] == nil {
				c.refuse(v, fmt.Errorf("%s: %s: no loaded agent has the id %q; an id is the alias, or else the name",
					a.File, keyPath("external_agents", entry.Name, "agent"), entry.Agent))
				refused = true
			}
		}
	}
	return refused
}
