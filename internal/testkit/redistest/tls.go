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

// StartTLS is Start with only TLS.
func StartTLS(t testing.TB) *Server {
	t.Helper()
	return start(t, newCertificate(t), nil, fixed())
}

// StartTLSSentinel is StartSentinel with only TLS.
func StartTLSSentinel(t testing.TB) *Sentinel {
	t.Helper()
	return startSentinel(t, newCertificate(t))
}

// StartTLSCluster is StartCluster with only TLS.
func StartTLSCluster(t testing.TB) *Cluster {
	t.Helper()
	return startCluster(t, newCertificate(t), nil)
}

// certificate is its own authority, and serves every node of a topology.
type certificate struct {
	file, keyFile string
	client        *tls.Config
}

func newCertificate(t testing.TB) *certificate {
	t.Helper()
	public, key := selfSigned(t)
	dir := t.TempDir()
	c := &certificate{file: filepath.Join(dir, "ca.pem"), keyFile: filepath.Join(dir, "key.pem"), client: &tls.Config{RootCAs: x509.NewCertPool()}}
	testkit.WriteFile(t, c.file, string(public))
	testkit.WriteFile(t, c.keyFile, string(key))
	c.client.RootCAs.AppendCertsFromPEM(public)
	return c
}

func (c *certificate) config(port string) []string {
	return []string{
		"port 0", "tls-port " + port, "tls-auth-clients no", "tls-replication yes", "tls-cluster yes",
		"tls-cert-file " + strconv.Quote(c.file), "tls-key-file " + strconv.Quote(c.keyFile), "tls-ca-cert-file " + strconv.Quote(c.file),
	}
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
