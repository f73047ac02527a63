package peer

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
)

func TestReachTellsAPeerFromAnythingElse(t *testing.T) {
	t.Parallel()
	rpcError := func(code int) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":"1","error":{"code":%d,"message":"no"}}`, code)
	}
	for _, c := range []struct {
		protocol   string
		status     int
		body, want string
	}{
		{config.ProtocolJSONRPC, 200, rpcError(-32001), "<nil>"},
		{config.ProtocolJSONRPC, 200, rpcError(-32601), "<nil>"},
		{config.ProtocolLegacy, 200, rpcError(-32603), "<nil>"},
		{config.ProtocolREST, 404, `{"error":{"code":404,"message":"task not found"}}`, "<nil>"},
		{config.ProtocolJSONRPC, 200, rpcError(-31401), "refused the gateway's credentials"},
		{config.ProtocolJSONRPC, 401, "", "refused the gateway's credentials"},
		{config.ProtocolJSONRPC, 404, "no such page", "HTTP 404"},
		{config.ProtocolJSONRPC, 200, "<html></html>", "not valid A2A"},
		{config.ProtocolREST, 404, "no such page", "HTTP 404"},
		{config.ProtocolREST, 502, "", "HTTP 502"},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		err := newClient(t, config.Peer{URL: url, Protocol: c.protocol}, Options{}).Reach(t.Context())
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
