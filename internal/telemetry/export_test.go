package telemetry

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aura-gateway/aura/internal/testkit"
)

// The clock is a fake one, which stands still during the export, so a busy machine cannot use up flushTime.
func TestStopFlushesTheLastSpansInTheChosenEncoding(t *testing.T) {
	exports := make(chan []byte, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the content is checked
		exports <- body
		w.Header().Set("Connection", "close")
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
	synctest.Test(t, func(t *testing.T) {
		measured, inner := newIdle()
		if measured.traces.protocol != protocolJSON {
			t.Fatalf("the protocol is %s", measured.traces.protocol)
		}
		stop := testkit.Must(measured.StartTracing(t.Context()))(t)
		recordSend(measured, inner)()
		stop()
	})
	if body := testkit.Receive(t, exports); !json.Valid(body) || !strings.Contains(string(body), "invoke_agent helper") {
		t.Errorf("the collector got %q", body)
	}
}
