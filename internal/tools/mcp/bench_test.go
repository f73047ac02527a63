package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

// cannedCalls answers tool calls from memory, so that a benchmark measures the client alone.
type cannedCalls struct {
	next                  http.RoundTripper
	mediaType, head, tail string
}

func (c *cannedCalls) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		return c.next.RoundTrip(r)
	}
	body, _ := io.ReadAll(r.Body)
	if !bytes.Contains(body, []byte(`"tools/call"`)) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		return c.next.RoundTrip(r)
	}
	_, id, _ := bytes.Cut(body, []byte(`"id":`))
	id, _, _ = bytes.Cut(id, []byte(","))
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {c.mediaType}}, ContentLength: -1, Request: r,
		Body: io.NopCloser(io.MultiReader(strings.NewReader(c.head), bytes.NewReader(id), strings.NewReader(c.tail))),
	}, nil
}

// BenchmarkCall is a call over streamable HTTP that returns 12 KB of JSON logs as text.
func BenchmarkCall(b *testing.B) {
	logs := "[" + strings.Repeat(`{"time":"2027-01-04T10:00:00Z","level":"warn","pod":"api-7f9c","msg":"the upstream timed out","ms":1204},`, 115) + "{}]"
	quoted, _ := json.Marshal(logs)
	once := fmt.Sprintf(`,"result":{"content":[{"type":"text","text":%s}]}}`, quoted)
	twice := fmt.Sprintf(`,"result":{"content":[{"type":"text","text":%s}],"structuredContent":{"result":%[1]s}}}`, quoted)
	const head = `{"jsonrpc":"2.0","id":`
	for name, canned := range map[string]*cannedCalls{
		"json":     {mediaType: "application/json", head: head, tail: once},
		"events":   {mediaType: "text/event-stream", head: "event: message\ndata: " + head, tail: once + "\n\n"},
		"repeated": {mediaType: "application/json", head: head, tail: twice},
	} {
		b.Run(name, func(b *testing.B) {
			canned.next = outbound.NewClient().Transport
			pool := NewPool(Options{Client: &http.Client{Transport: canned}})
			defer pool.Close()
			invocation := tools.Invocation{Request: from("ann"), Arguments: []byte(`{"text":"api","times":100}`)}
			found, err := pool.Source(mcptest.Start(b, mcptest.Options{}).Config("s")).Tools(b.Context(), invocation.Request)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				result := found[0].Call(b.Context(), invocation)
				if result.Text != logs {
					b.Fatalf("got %.200v", result)
				}
				invocation.Session = result.Session
			}
		})
	}
}
