package redis

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	// These keep one script to a few milliseconds.
	headsBatch, backfillBatch = 512, 256
	// backfillMemory is how long an interrupted backfill can be resumed.
	backfillMemory = 24 * time.Hour

	statePrefix    = "TASK_STATE_"
	positionLength = timeDigits + idLength
	callerLength   = 22
)

// overseeing is queued apart from every tenant, so that an erasure delays no send of the tenant that it is for.
var overseeing = reading("\noversight", smallBytes)

// listed is a task as a list names it.
type listed struct {
	shard *shard
	// list starts the members of its list in the catalog, which lua/catalog.lua describes.
	list, position, caller string
}

func parseListed(shard *shard, member string) listed {
	tail := len(member) - positionLength - callerLength
	return listed{shard, member[:tail], member[tail : tail+positionLength], member[tail+positionLength:]}
}

func (l listed) id() string { return l.position[timeDigits:] }

func (l listed) kind() (tenant, agent string, state a2a.TaskState) {
	tenant, rest, _ := cutName(l.list)
	agent, rest, _ = cutName(rest)
	return tenant, agent, a2a.TaskState(statePrefix + strings.TrimSuffix(rest, ":"))
}

// heads returns the newest task before a position of each list in the catalog, or of each in one tenant's part of it.
func (s *Store) heads(ctx context.Context, scope *store.Scope, before string) ([]listed, error) {
	return s.skim(ctx, "heads", scope, before)
}

// tenants returns those that have tasks.
func (s *Store) tenants(ctx context.Context) (map[string]bool, error) {
	found, err := s.skim(ctx, "tenants", nil, "")
	names := map[string]bool{}
	for _, entry := range found {
		tenant, _, _ := entry.kind()
		names[tenant] = true
	}
	return names, err
}

// skim runs an action of lua/survey.lua through every shard's catalog.
func (s *Store) skim(ctx context.Context, action string, scope *store.Scope, before string) ([]listed, error) {
	if err := s.backfill(ctx); err != nil {
		return nil, err
	}
	var start string
	if scope != nil {
		start = callerName(task.Caller{Tenant: scope.Tenant})
	}
	// Whatever follows start is a length, and a colon sorts just after the digits.
	ask := func(shard *shard, below string) pending {
		return s.run(ctx, overseeing, surveyScript, shard, action, below, start+"0", before, headsBatch)
	}
	replies := make([]pending, len(s.shards))
	for i, shard := range s.shards {
		replies[i] = ask(shard, start+":")
	}
	var heads []listed
	for i, shard := range s.shards {
		for next := replies[i]; ; {
			reply, err := next.row(ctx)
			if err != nil {
				return nil, err
			}
			for j := 1; j < len(reply); j++ {
				heads = append(heads, parseListed(shard, reply.text(j)))
			}
			if reply.text(0) == "" {
				break
			}
			next = ask(shard, reply.text(0))
		}
	}
	return heads, nil
}

// askFrom queues the read of a task and the older ones of its list, down to a position.
func (s *Store) askFrom(ctx context.Context, head listed, oldest string, limit int) pending {
	return s.run(ctx, overseeing, surveyScript, head.shard, "range", head.list+head.position+"~", head.list+oldest, limit)
}

// backfill returns once the catalog has the tasks that were stored before there was one. It is left until somebody
// needs the catalog, so an upgrade costs nothing on a server with no operators.
func (s *Store) backfill(ctx context.Context) error {
	if complete, err := s.run(ctx, overseeing, catalogedScript, s.meta, false).wait(ctx); err != nil || complete == int64(1) {
		return err
	}
	s.options.Logger.InfoContext(ctx, "adding the tasks of an earlier release to the operators' index")
	for _, shard := range s.shards {
		for done := any(nil); done != int64(1); {
			var err error
			done, err = s.run(ctx, overseeing, backfillScript, shard, backfillBatch, backfillMemory.Milliseconds()).wait(ctx)
			if err != nil {
				return err
			}
		}
	}
	_, err := s.run(ctx, overseeing, catalogedScript, s.meta, true).wait(ctx)
	return err
}

// cutName reads a text that follows its length and a colon.
func cutName(text string) (name, rest string, ok bool) {
	lengthText, names, _ := strings.Cut(text, ":")
	length, err := strconv.Atoi(lengthText)
	if err != nil || length < 0 || length > len(names) {
		return "", "", false
	}
	return names[:length], names[length:], true
}
