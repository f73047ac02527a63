package redistest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/testkit"
)

// StartTLS runs a server that speaks only TLS, with a new certificate that is its own authority.
func StartTLS(t testing.TB) *Server {
	t.Helper()
	certificate, key := selfSigned(t)
	dir := t.TempDir()
	certificateFile, keyFile := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "key.pem")
	testkit.WriteFile(t, certificateFile, string(certificate))
	testkit.WriteFile(t, keyFile, string(key))

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	s := start(t, &tls.Config{RootCAs: roots}, nil, func(port int) []string {
		return []string{
			"port 0", "tls-port " + strconv.Itoa(port), "tls-auth-clients no",
			"tls-cert-file " + strconv.Quote(certificateFile), "tls-key-file " + strconv.Quote(keyFile),
		}
	})
	s.URL, s.CAFile = "rediss://"+s.Addr, certificateFile
	return s
}

func selfSigned(t testing.TB) (certificatePEM, keyPEM []byte) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "redistest"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
}
