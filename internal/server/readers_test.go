package server

import (
	"net/http"
	"testing"

	"github.com/aura-gateway/aura/internal/gateway"
)

func TestARefusedReaderLosesItsConnection(t *testing.T) {
	roomy := everything(t)
	settings, options := *roomy.Settings, roomy.Options
	settings.Limits.Readers, options.Settings = 0, &settings
	s := New(gateway.New(options), roomy.options)
	defer s.Close(t.Context())
	id := newTask(t, s, endless, `"returnImmediately":true`)
	reply := record(s, newRequest(http.MethodGet, "/a2a/v1/tasks/"+id+":subscribe", "", key))
	if header := reply.Header(); reply.Code != http.StatusTooManyRequests || header.Get("Connection") != "close" || header.Get("Retry-After") == "" {
		t.Errorf("got %d with %v", reply.Code, header)
	}
}
