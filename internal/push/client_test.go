package push

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
)

func loopbackClient(t *testing.T) *http.Client {
	client := newClient(testkit.Must(NewGuard([]string{"127.0.0.1"}))(t), 1)
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func call(ctx context.Context, client *http.Client, url string) (protocol string, err error) {
	request, err := http.NewRequestWithContext(withCall(ctx), http.MethodPost, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	return response.Proto, response.Body.Close()
}

func TestAReceiverIsVerifiedAndCalledOverHTTP1(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	client := loopbackClient(t)
	if _, err := call(t.Context(), client, server.URL); err == nil {
		t.Error("a certificate of an unknown authority was accepted")
	}
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	client.Transport.(*http.Transport).TLSClientConfig.RootCAs = roots
	storetest.Equal(t, testkit.Must(call(t.Context(), client, server.URL))(t), "HTTP/1.1")
}

func TestAHungHandshakeEndsWithItsDelivery(t *testing.T) {
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	client, failed := loopbackClient(t), make(chan error, 1)
	client.Transport.(*http.Transport).TLSHandshakeTimeout = time.Hour
	go func() { failed <- storetest.ErrorOf(call(ctx, client, "https://"+listener.Addr().String())) }()
	hung := testkit.Must(listener.Accept())(t)
	defer hung.Close()
	storetest.Is(t, hung.SetDeadline(time.Now().Add(testkit.Patience)), nil)
	testkit.Must(hung.Read(make([]byte, 1)))(t)
	cancel()
	storetest.Is(t, testkit.Receive(t, failed), context.Canceled)
	storetest.Is(t, storetest.ErrorOf(io.ReadAll(hung)), nil)
}
