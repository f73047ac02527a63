package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

func TestAnUnreadableDotEnvIsNotBlamedOnItsLines(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.WriteFile(t, ".env/pyvenv.cfg", "")
	if err := run([]string{"check", "--provider", "demo"}); err == nil || !strings.Contains(err.Error(), ".env: is a directory") {
		t.Errorf("got %v", err)
	}
}

func TestProbeOfATLSServerSaysWhatItNeeds(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	host, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	t.Setenv("HOST", host)
	t.Setenv("PORT", port)
	if err := probe(nil); err == nil || !strings.Contains(err.Error(), "AURA_TLS_CERT") {
		t.Errorf("without the variables: %v", err)
	}
	t.Setenv("AURA_TLS_CERT", "cert.pem")
	t.Setenv("AURA_TLS_KEY", "key.pem")
	if err := probe(nil); err != nil {
		t.Errorf("with them: %v", err)
	}
}
