package outbound_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"

	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestABodyInManyPiecesArrivesWhole(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	defer server.Close()
	var pieces net.Buffers
	for i := range 3000 { // one system call takes 1,024 at most
		pieces = append(pieces, bytes.Repeat([]byte(strconv.Itoa(i)), i%400))
	}
	whole, client := bytes.Join(pieces, nil), outbound.NewClient()
	post := func(length int) (*http.Response, error) {
		request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, new(slices.Clone(pieces))))(t)
		request.ContentLength = int64(length)
		return client.Do(request)
	}
	for range 2 { // the second reuses the connection
		response := testkit.Must(post(len(whole)))(t)
		echoed := testkit.Must(io.ReadAll(response.Body))(t)
		_ = response.Body.Close()
		if !bytes.Equal(echoed, whole) {
			t.Fatalf("sent %d bytes, and %d other ones arrived", len(whole), len(echoed))
		}
	}
	if response, err := post(len(whole) + 1); err == nil {
		_ = response.Body.Close()
		t.Error("a body that is shorter than its Content-Length was sent without an error")
	}
}
