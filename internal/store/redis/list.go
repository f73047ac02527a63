package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// A position in an index is a status time of fixed width and then a task id, so it sorts as text.
const (
	timeDigits = 13
	latestTime = 9_999_999_999_999
)

// Each state has its own index, and a list of all states merges them.
var states = []a2a.TaskState{
	a2a.TaskStateSubmitted, a2a.TaskStateWorking, a2a.TaskStateInputRequired, a2a.TaskStateAuthRequired,
	a2a.TaskStateCompleted, a2a.TaskStateFailed, a2a.TaskStateCanceled, a2a.TaskStateRejected,
}

func timeText(millis int64) string {
	return fmt.Sprintf("%0*d", timeDigits, min(max(millis, 0), latestTime))
}

// List implements store.Reader, in two round trips: the indexes, then the tasks. Those over their
// share of the page's bytes are then fetched singly while there is room, so that other scripts
// get their turn between them. A task that changes meanwhile is shown as it now is, if it still
// matches. Total counts an expired task until the next sweep.
func (s *Store) List(ctx context.Context, query *store.Query) (*store.Page, error) {
	positions, total, err := s.positions(ctx, query)
	if err != nil {
		return nil, err
	}
	replies := make([]pending, min(len(positions), query.Limit))
	keyAt := func(i int) task.Key { return task.Key{Caller: query.Caller, ID: a2a.TaskID(positions[i][timeDigits:])} }
	caller, share := any(callerDigest(query.Caller)), any(store.PageBytes/query.Limit)
	for i := range replies {
		replies[i] = s.run(ctx, peekScript, s.shardOf(keyAt(i)), caller, string(keyAt(i).ID), share)
	}
	page, taken := &store.Page{Total: total}, 0
	for size := 0; taken < len(replies) && size <= store.PageBytes; taken++ {
		record, err := replies[taken].record(ctx, query.Caller)
		if errors.Is(err, errTooLarge) {
			record, err = s.Read(ctx, keyAt(taken))
		}
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		if query.State == "" || record.State == query.State {
			page.Records = append(page.Records, record)
		}
		size += record.Size()
	}
	if taken < len(positions) {
		millis, _ := strconv.ParseInt(positions[taken-1][:timeDigits], 10, 64) // the scripts write only digits there
		page.Next = store.Position{At: store.FromMillis(millis), ID: keyAt(taken - 1).ID}
	}
	slices.SortFunc(page.Records, func(a, b *store.Record) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(b.ID, a.ID)) })
	return page, nil
}

// positions returns those of the page, newest first, and at least one more if there is one.
func (s *Store) positions(ctx context.Context, query *store.Query) (positions []string, total int, err error) {
	before := timeText(latestTime)
	if query.After.ID != "" {
		before = timeText(store.Millis(query.After.At)) + string(query.After.ID)
	}
	var member task.Key
	if query.ContextID != "" {
		member.ID = task.NewID(task.ConversationOf(query.Caller, query.ContextID))
	}
	arguments := []any{callerDigest(query.Caller), string(member.ID), timeText(query.SinceMillis()), before, query.Limit + 1}
	for _, state := range states {
		if query.State == "" || query.State == state {
			arguments = append(arguments, string(state))
		}
	}
	var replies []pending
	if query.ContextID == "" {
		replies = s.runEverywhere(ctx, listScript, arguments...)
	} else {
		replies = append(replies, s.run(ctx, listScript, s.shardOf(member), arguments...))
	}
	for _, p := range replies {
		reply, err := p.row(ctx)
		if err != nil {
			return nil, 0, err
		}
		total += int(reply.number(0))
		for i := 1; i < len(reply); i++ {
			if reply.text(i) < before {
				positions = append(positions, reply.text(i))
			}
		}
	}
	slices.Sort(positions)
	slices.Reverse(positions)
	return positions, total, nil
}
