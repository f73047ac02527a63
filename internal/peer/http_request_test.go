package peer

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
)

func TestASendWithAnIdempotencyKeyIsNotReplayed(t *testing.T) {
	t.Parallel()
	var sends atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Header.Get("Idempotency-Key") != "k" {
			t.Error("the header was not sent")
		}
		if sends.Add(1) == 2 { // on a reused connection, where net/http would try again
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, rpcResult(messageResult))
	})
	client := newClient(t, config.Peer{URL: url, Headers: config.Headers{Static: map[string]string{"Idempotency-Key": "k"}}}, Options{})
	mustComplete(t, client, "hi")
	if failure := mustFail(t, client, "was lost"); failure.Kind != content.Interrupted || sends.Load() != 2 {
		t.Errorf("%d sends, %+v", sends.Load(), failure)
	}
}

// startHTTP2 serves a peer that has turnAway deal with the first request, and answers the rest.
func startHTTP2(t *testing.T, turnAway func(*http2.Framer, uint32) error) (*Client, *atomic.Int32) {
	var sends atomic.Int32
	var status bytes.Buffer
	_ = hpack.NewEncoder(&status).WriteField(hpack.HeaderField{Name: ":status", Value: "200"})
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		_ = framer.WriteSettings()
		for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
			data, isData := frame.(*http2.DataFrame)
			switch {
			case !isData || !data.StreamEnded():
			case sends.Add(1) == 1:
				_ = turnAway(framer, data.StreamID)
			default:
				_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: data.StreamID, BlockFragment: status.Bytes(), EndHeaders: true})
				_ = framer.WriteData(data.StreamID, true, []byte(rpcResult(messageResult)))
			}
		}
	}}
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return newClient(t, config.Peer{URL: server.URL}, Options{Client: server.Client()}), &sends
}

func TestASendWhoseHTTP2StreamIsResetIsNotReplayed(t *testing.T) {
	t.Parallel()
	client, sends := startHTTP2(t, func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeProtocol) })
	mustFail(t, client, "was lost")
	if sends.Load() != 1 {
		t.Errorf("%d sends", sends.Load())
	}
}

func TestASendThatHTTP2PromisesWasUnreadIsOfferedAgain(t *testing.T) {
	t.Parallel()
	for _, turnAway := range []func(*http2.Framer, uint32) error{
		func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeRefusedStream) },
		func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) },
	} {
		client, sends := startHTTP2(t, turnAway)
		mustComplete(t, client, "hi")
		if sends.Load() != 2 {
			t.Errorf("%d sends", sends.Load())
		}
	}
}
