package storetest

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

// A crowd has this many tenants and agents, and a user for each hundred tasks.
const crowdTenants, crowdAgents, tasksPerUser = 20, 5, 100

// One of the users, the busiest, has a twentieth of all tasks.
const busiest, busiestShare = 2, 20

func crowdMember(user int) task.Caller {
	return task.Caller{Tenant: "tenant-" + strconv.Itoa(user%crowdTenants), User: "user-" + strconv.Itoa(user)}
}

// Crowd fills a store with tasks, four to a conversation. Of each hundred, one waits for input and four have failed.
// It returns the id of one.
func Crowd(b testing.TB, s store.Store, tasks int) a2a.TaskID {
	const writers, tasksPerConversation = 256, 4
	users, ofBusiest := max(tasks/tasksPerUser, 1), tasks/busiestShare
	ids := make([]a2a.TaskID, writers)
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			for i := writer; i < tasks; i += writers {
				user, nth := i%users, i/users
				if i >= tasks-ofBusiest {
					user, nth = busiest, i
				}
				admission := Message(crowdMember(user), strconv.Itoa(nth/tasksPerConversation), strconv.Itoa(i))
				admission.Agent, admission.At, admission.Ordered = "agent-"+strconv.Itoa((nth+user/crowdTenants)%crowdAgents), after(i), false
				write := &store.Write{Lease: admission.Lease, Seq: 2, Whole: true, Chunk: []byte("done"), State: a2a.TaskStateCompleted, At: after(i + 1), Then: store.Finish}
				if fate := i % 101; fate == 0 {
					write.State, write.Then, write.Wait = a2a.TaskStateInputRequired, store.Park, time.Hour
				} else if fate < 5 {
					write.State = a2a.TaskStateFailed
				}
				if _, err := s.Admit(b.Context(), admission); err != nil {
					return err
				}
				if _, err := s.Write(b.Context(), write); err != nil {
					return err
				}
				ids[writer] = admission.ID
			}
			return nil
		})
	}
	Is(b, group.Wait(), nil)
	return ids[0]
}

// TimeOversight prints how long an operator's requests take in a Crowd: at best, at the median and at worst.
// It erases part of it.
func TimeOversight(b *testing.B, s store.Store, id a2a.TaskID) {
	const tries = 11
	report := func(name string, tries int, request func() int) {
		times := make([]float64, tries)
		var count int
		for i := range times {
			began := time.Now()
			count = request()
			times[i] = time.Since(began).Seconds() * 1000
		}
		slices.Sort(times)
		fmt.Printf("  %-32s %9.1f %9.1f %9.1f ms  (%d)\n", name, times[0], times[tries/2], times[tries-1], count)
	}
	member := crowdMember(1)
	tenant, user := store.Scope{Caller: task.Caller{Tenant: member.Tenant}, WholeTenant: true}, store.Scope{Caller: member}
	middle := store.Position{At: testkit.Must(s.Survey(b.Context(), &store.Survey{Limit: 1}))(b).Next.At, ID: id}
	middle.At = Epoch.Add(middle.At.Sub(Epoch) / 2)
	for _, row := range []struct {
		name string
		store.Survey
	}{
		{"list all", store.Survey{}},
		{"list all, a late page", store.Survey{After: middle}},
		{"list a tenant", store.Survey{Scope: &tenant}},
		{"list a state", store.Survey{State: a2a.TaskStateInputRequired}},
		{"list an agent", store.Survey{Agent: "agent-3"}},
		{"list an agent with no tasks", store.Survey{Agent: "idle"}},
		{"list a tenant's user", store.Survey{Scope: &user}},
		{"list a user of any tenant", store.Survey{User: member.User}},
		{"list a user and an agent", store.Survey{Scope: &user, Agent: "agent-3"}},
	} {
		row.Limit = 100
		report(row.name, tries, func() int { return len(testkit.Must(s.Survey(b.Context(), &row.Survey))(b).Records) })
	}
	report("find by id", tries, func() int {
		testkit.Must(s.Owner(b.Context(), id))(b)
		return 1
	})
	for i, r := 0, NewReplica(b, s); i < store.MaxApprovals; i++ {
		r.refer(Message(crowdMember(i*crowdTenants+1), "chat", "m").Key, "call", true, time.Hour)
	}
	report("list a tenant's approvals", tries, func() int { return len(testkit.Must(s.ListApprovals(b.Context(), member.Tenant))(b)) })
	erase := func(name string, scope store.Scope) {
		report(name, 1, func() int {
			Is(b, store.EraseApprovals(b.Context(), s, scope), nil)
			conversations := testkit.Must(s.Erase(b.Context(), scope))(b)
			Is(b, s.Purge(b.Context(), scope), nil)
			return conversations
		})
	}
	erase("erase a user", user)
	erase("erase the busiest user", store.Scope{Caller: crowdMember(busiest)})
	erase("erase a tenant", tenant)
}
