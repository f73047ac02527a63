package main

import (
	"net/http"
	"testing"
)

func TestOutcomesAreToldApart(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   outcome
	}{
		{http.StatusTooManyRequests, "the server is at capacity", noTurn},
		{http.StatusTooManyRequests, "the server is at capacity: the session store has no more room", noStoreSpace},
		{http.StatusTooManyRequests, "some other limit", "with HTTP 429"},
		{http.StatusServiceUnavailable, "the session store is unavailable", "with HTTP 503"},
		{http.StatusOK, `{"result":{"task":{"status":{"state":"TASK_STATE_WORKING"}}}}`, served},
		{http.StatusOK, `{"result":{"task":{"status":{"state":"TASK_STATE_FAILED"}}}}`, turnFailed},
		{http.StatusOK, `{"error":{"code":-32001}}`, `with {"error":{"code":-32001}}`},
	} {
		if got := outcomeOf(c.status, []byte(c.body)); got != c.want {
			t.Errorf("%d %s: got %q, want %q", c.status, c.body, got, c.want)
		}
	}
}
