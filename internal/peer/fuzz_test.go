package peer

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"github.com/a2aproject/a2a-go/v2/a2apb/v1/pbconv"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/wire"
)

const fuzzedHost = "peer.invalid"

// replaying is a transport with no network under it. It gives its first reply once, and then its second.
type replaying struct {
	t       *testing.T
	replies []string
}

func (r *replaying) RoundTrip(request *http.Request) (*http.Response, error) {
	if !sameOrigin(request.URL, &url.URL{Scheme: "http", Host: fuzzedHost}) {
		r.t.Errorf("a call went to %s", request.URL)
	}
	reply := httptest.NewRecorder()
	if request.Header.Get("Accept") == eventStream {
		reply.Header().Set("Content-Type", eventStream)
	}
	reply.Body.WriteString(r.replies[0])
	r.replies = r.replies[len(r.replies)-1:]
	return reply.Result(), request.Context().Err()
}

// Whatever a peer says, the dispatch ends in an outcome or a reason, and leaves a log that can be stored.
func FuzzReplies(f *testing.F) {
	const legacyTask = `{"kind":"task","id":"t","contextId":"c","status":{"state":"working","timestamp":"2026-01-02T03:04:05"}}`
	const legacyDone = `{"kind":"task","id":"t","status":{"state":"completed","message":{"role":"agent","parts":[{"kind":"text","text":"a"}]}},` +
		`"artifacts":[{"artifactId":"a","parts":[{"kind":"data","data":{"n":1}},{"kind":"file","file":{"bytes":"YQ=="}}]}]}`
	events := func(documents ...string) (stream string) {
		for _, document := range documents {
			stream += "data: " + document + "\n\n"
		}
		return stream
	}
	peers := []struct {
		config       config.Peer
		first, later string
	}{
		{config.Peer{}, rpcResult(messageResult), ""},
		{config.Peer{}, rpcResult(taskEvent("WORKING", "thinking", "a")), rpcResult(snapshot("COMPLETED", "a b", "a", " b"))},
		{config.Peer{}, `{"id":"1","error":{"code":-32602,"message":"no"}}`, ""},
		{config.Peer{Streaming: new(true)}, events(rpcResult(taskEvent("WORKING", "", "a")), rpcResult(deltaEvent("b")), rpcResult(completedEvent)), ""},
		{config.Peer{Protocol: config.ProtocolREST}, taskEvent("INPUT_REQUIRED", "Which?"), ""},
		{config.Peer{Protocol: config.ProtocolREST, Streaming: new(true)}, events(deltaEvent("a"), `{"error":{"code":503}}`), snapshot("FAILED", "no", "ab")},
		{config.Peer{Protocol: config.ProtocolLegacy, Streaming: new(true)}, events(rpcResult(legacyTask)), rpcResult(legacyDone)},
		// A card may not choose gRPC, which would not go through the transport.
		{config.Peer{Protocol: config.ProtocolJSONRPC, CardURL: "http://" + fuzzedHost}, cardOffering(offer("/rpc", "JSONRPC", "1.0")), rpcResult(messageResult)},
		{config.Peer{Protocol: config.ProtocolLegacy, CardURL: "http://" + fuzzedHost}, `{"url":"http://peer.invalid:80/","skills":[{"id":"s","tags":["t"]}]}`, rpcResult(legacyDone)},
	}
	for i, peer := range peers {
		f.Add(uint8(i), peer.first, peer.later)
	}
	testkit.SkipMinimizing(f)
	f.Fuzz(func(t *testing.T, choice uint8, first, later string) {
		synctest.Test(t, func(t *testing.T) {
			cfg := peers[int(choice)%len(peers)].config
			if cfg.CardURL == "" {
				cfg.URL = "http://" + fuzzedHost
			}
			client := newClient(t, cfg, Options{Client: &http.Client{Transport: &replaying{t, []string{first, later}}}})
			ctx, stop := context.WithTimeout(t.Context(), 200*time.Millisecond) // a few polls, on the test's own clock
			defer stop()
			sink, outcome, err := ask(ctx, client, Link{})
			failure, explained := errors.AsType[*content.Failure](err)
			settled := err == nil && (outcome.State.Terminal() || task.Parked(outcome.State))
			if !settled && !errors.Is(err, context.DeadlineExceeded) && (!explained || failure.Reason == "") {
				t.Fatalf("got %+v, %v", outcome, err)
			}
			wantStorable(t, sink.log)
		})
	})
}

// Any frame from a gRPC peer is refused, or leaves a log that can be stored.
func FuzzGRPCReplies(f *testing.F) {
	const withData = `{"task":{"id":"t","status":{"state":3},"artifacts":[{"artifactId":"a","parts":[{"data":[1]},{"raw":"YQ=="}]}],"metadata":{"n":1}}}`
	for _, event := range []string{messageResult, taskEvent("WORKING", "thinking", "a"), deltaEvent("b"), completedEvent, withData} {
		var frame a2apb.StreamResponse
		if err := protojson.Unmarshal([]byte(event), &frame); err != nil {
			f.Fatal(err)
		}
		f.Add(testkit.Must(proto.Marshal(&frame))(f))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame a2apb.StreamResponse
		if proto.Unmarshal(data, &frame) != nil {
			return
		}
		event, err := wire.FromProto(&frame, pbconv.FromProtoStreamResponse, (*wire.Reader).Event)
		if err != nil {
			return
		}
		sink := newRecorder()
		err = newClient(t, config.Peer{URL: "http://" + fuzzedHost}, Options{}).NewDispatch(&task.Request{}, Link{}, sink).absorb(event)
		if _, explained := errors.AsType[*fault](err); err != nil && !explained {
			t.Fatal(err)
		}
		wantStorable(t, sink.log)
	})
}

func wantStorable(t *testing.T, log *task.Log) {
	stored := task.Decode(task.Stored{ID: "ours", State: a2a.TaskStateWorking, Chunks: [][]byte{log.Encode(task.Mark{}, nil)}})
	if err := stored.Damage(); err != nil {
		t.Fatal(err)
	}
	if !same((*wire.Writer).Task, stored.Task(), log.Task()) {
		t.Fatalf("%s was read back as %s", log.Encode(task.Mark{}, nil), stored.Encode(task.Mark{}, nil))
	}
}
