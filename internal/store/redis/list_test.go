package redis_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func TestAPageOfLargeTasksFetchesOnlyWhatFits(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL})
	third := strings.Repeat("x", store.PageBytes/3+1)
	unlisted := map[task.Key]bool{}
	for i := range 5 {
		small, large := a.Start(storetest.Message(alice, "chat", "small "+strconv.Itoa(i))), a.Start(storetest.Message(alice, strconv.Itoa(i), "m"))
		if i%2 == 0 {
			large.Finish(third)
		} else {
			large.Append(third)
			large.Append("more")
		}
		unlisted[small.Key], unlisted[large.Key] = true, true
	}
	sent := func() int {
		bytes, err := strconv.Atoi(server.Info(t, "total_net_output_bytes"))
		storetest.Is(t, err, nil)
		return bytes
	}

	query, before := store.Query{Caller: alice, Limit: 100}, sent()
	first := a.Page(query)
	storetest.Equal(t, (sent()-before)/len(third), 3)
	query.After = first.Next
	second := a.Page(query)
	storetest.Equal(t, second.Next, store.Position{})
	for _, record := range slices.Concat(first.Records, second.Records) {
		if !unlisted[record.Key] {
			t.Errorf("%v is listed twice, or was never stored", record.Key)
		}
		delete(unlisted, record.Key)
	}
	storetest.Equal(t, len(unlisted), 0)
}
