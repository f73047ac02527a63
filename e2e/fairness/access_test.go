package fairness_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/oidctest"
)

const (
	accessAcmeKey   = "key-of-acme-0123456789"
	accessGlobexKey = "key-of-globex-0123456789"
	accessAcme      = "[tenants.acme]\napi_keys = ['" + accessAcmeKey + "']\n"
	accessGlobex    = "[tenants.globex]\napi_keys = ['" + accessGlobexKey + "']\n"
)

func accessAgent(name, description string) string {
	return fmt.Sprintf("[agent]\nname = %q\ndescription = %q\nllm = { provider = 'demo' }\n", name, description)
}

type accessGateway struct {
	*testkit.Server
	http *http.Client
}

// accessOptions has the tenants acme and globex and the agents one and two, unless files replace them.
func accessOptions(files map[string]string, args ...string) testkit.Options {
	options := testkit.Options{
		Args:  append([]string{"--enable-a2a", "--enable-grpc", "--config", "agents", "--default-agent", "one", "--tenants", "tenants.toml"}, args...),
		Files: map[string]string{"agents/one.toml": accessAgent("one", "first"), "agents/two.toml": accessAgent("two", "first"), "tenants.toml": accessAcme + accessGlobex},
	}
	maps.Copy(options.Files, files)
	return options
}

func startAccessGateway(t *testing.T, options testkit.Options) *accessGateway {
	t.Helper()
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(options.Files["tls.crt"]))
	t.Cleanup(transport.CloseIdleConnections)
	return &accessGateway{testkit.Start(t, options), &http.Client{Transport: transport}}
}

func (g *accessGateway) as(key string) a2atest.Client {
	return a2atest.Client{URL: g.URL, Binding: a2atest.RPC}.With("Authorization", "Bearer "+key)
}

func (g *accessGateway) get(t *testing.T, url, key string) (status int, body string) {
	t.Helper()
	request := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))(t)
	if key != "" {
		request.Header.Set("X-API-Key", key)
	}
	response := testkit.Must(g.http.Do(request))(t)
	defer response.Body.Close()
	return response.StatusCode, string(testkit.Must(io.ReadAll(response.Body))(t))
}

func (g *accessGateway) await(t *testing.T, path, key string, status int, text string) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprintf("%s gives %d with %q", path, status, text), func() bool {
		got, body := g.get(t, g.URL+path, key)
		return got == status && strings.Contains(body, text)
	})
}

func (g *accessGateway) edit(t *testing.T, name, content string) {
	t.Helper()
	testkit.WriteFile(t, filepath.Join(g.Dir, name), content)
	g.Signal(syscall.SIGHUP)
}

// awaitFailed waits until /health names exactly these kinds of file, and then checks what else it says.
func (g *accessGateway) awaitFailed(t *testing.T, kinds ...string) {
	t.Helper()
	var status int
	var body string
	testkit.Eventually(t, fmt.Sprint("the failed reloads are ", kinds), func() bool {
		var health struct{ Reload struct{ Failed []string } }
		status, body = g.get(t, g.URL+"/health", "")
		return json.Unmarshal([]byte(body), &health) == nil && slices.Equal(health.Reload.Failed, kinds)
	})
	if status != http.StatusOK || strings.Contains(body, "degraded") != (kinds != nil) || regexp.MustCompile("acme|globex|toml|UNSET").MatchString(body) {
		t.Errorf("/health gave %d %s", status, body)
	}
	g.await(t, "/ready", "", http.StatusOK, "ready")
}

func (g *accessGateway) operatorMetrics(t *testing.T) string {
	t.Helper()
	_, body := g.get(t, g.AwaitLog(t, regexp.MustCompile(`http://[^\s"]+/metrics`))[0], "")
	return body
}

func accessCertificate(t *testing.T) map[string]string {
	t.Helper()
	key := testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	asPEM := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return map[string]string{
		"tls.crt": asPEM("CERTIFICATE", testkit.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)),
		"tls.key": asPEM("PRIVATE KEY", testkit.Must(x509.MarshalPKCS8PrivateKey(key))(t)),
	}
}

func TestFaultyFilesHoldBackNeitherARevocationNorEachOther(t *testing.T) {
	t.Parallel()
	certificate := accessCertificate(t)
	g := startAccessGateway(t, accessOptions(certificate, "--tls-cert", "tls.crt", "--tls-key", "tls.key", "--metrics-addr", "127.0.0.1:0"))
	wantGauges := func(value int) {
		t.Helper()
		for _, kind := range []string{"agents", "tenants", "certificate"} {
			if line := fmt.Sprintf("aura_reload_failed{files=%q} %d\n", kind, value); !strings.Contains(g.operatorMetrics(t), line) {
				t.Errorf("the metrics lack %s", line)
			}
		}
	}
	const cardOf = "/agents/%s/.well-known/agent-card.json"
	wantGauges(0)

	g.edit(t, "tls.crt", "not a certificate")
	g.edit(t, "agents/one.toml", accessAgent("one", "second")+"colour = 1")
	g.edit(t, "agents/two.toml", accessAgent("two", "second"))
	g.edit(t, "tenants.toml", accessGlobex+"[tenants.acme]\napi_keys = ['{{ env.UNSET }}']")
	g.awaitFailed(t, "agents", "tenants", "certificate")
	wantGauges(1)
	g.await(t, "/v1/models", accessAcmeKey, http.StatusUnauthorized, "")
	g.await(t, fmt.Sprintf(cardOf, "two"), accessGlobexKey, http.StatusOK, "second")
	g.await(t, fmt.Sprintf(cardOf, "one"), accessGlobexKey, http.StatusOK, "first")

	g.edit(t, "tenants.toml", accessAcme+"[[[")
	g.AwaitLog(t, regexp.MustCompile("tenants.toml.*not valid TOML"))
	g.await(t, "/v1/models", accessAcmeKey, http.StatusUnauthorized, "")
	g.await(t, "/v1/models", accessGlobexKey, http.StatusOK, "")

	g.edit(t, "tenants.toml", "")
	g.await(t, "/v1/models", accessGlobexKey, http.StatusUnauthorized, "")
	g.await(t, "/v1/models", "", http.StatusUnauthorized, "")

	g.edit(t, "tls.crt", certificate["tls.crt"])
	g.edit(t, "agents/one.toml", accessAgent("one", "third"))
	g.edit(t, "tenants.toml", accessAcme)
	g.awaitFailed(t)
	wantGauges(0)
	g.await(t, fmt.Sprintf(cardOf, "one"), accessAcmeKey, http.StatusOK, "third")
}

func TestStartUpAndCheckRefuseWhatAReloadWorksAround(t *testing.T) {
	t.Parallel()
	const token = "the-bearer-token-0123456789"
	for name, fault := range map[string]struct{ file, content, kind string }{
		"a key that is the token": {"tenants.toml", "[tenants.globex]\napi_keys = ['" + accessGlobexKey + "', '" + token + "']", "tenants"},
		"an absent default_agent": {"tenants.toml", accessGlobex + "default_agent = 'absent'", "tenants"},
		"a copied agent":          {"agents/copy.toml", accessAgent("two", "copy"), "agents"},
		"no default agent":        {"agents/one.toml", accessAgent("renamed", ""), "agents"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := accessOptions(nil)
			options.Env = []string{"AURA_A2A_TOKEN=" + token}
			g := startAccessGateway(t, options)
			g.edit(t, fault.file, fault.content)
			g.awaitFailed(t, fault.kind)
			a2atest.WantAnswer(t, g.as(token).Send(t, a2atest.Text("hello")), "hello")
			if fault.kind == "tenants" {
				g.await(t, "/v1/models", accessAcmeKey, http.StatusUnauthorized, "")
			}

			options.Files[fault.file] = fault.content
			for _, command := range [][]string{{"--port", "0"}, {"check"}} {
				refused := options
				refused.Args = slices.Concat(command, options.Args)
				if output, err := testkit.Command(t, refused).CombinedOutput(); err == nil {
					t.Errorf("%s took the fault: %s", command, output)
				}
			}
		})
	}
}

func TestADeletedAgentIsGoneThoughAnotherRefersToIt(t *testing.T) {
	t.Parallel()
	g := startAccessGateway(t, accessOptions(map[string]string{"agents/three.toml": accessAgent("three", "") + "[external_agents]\nhelper = { agent = 'two' }"}))
	if err := os.Remove(filepath.Join(g.Dir, "agents/two.toml")); err != nil {
		t.Fatal(err)
	}
	g.awaitFailed(t, "agents")
	_ = a2atest.Refused(g.as(accessAcmeKey).With("X-Aura-Model", "two").TrySend(t, a2atest.Waiting(a2atest.Text("hello"))))(t, -32602)
	a2atest.WantAnswer(t, g.as(accessAcmeKey).With("X-Aura-Model", "three").Send(t, a2atest.Text("hello")), "hello")
}

func TestFailedLoginsLockOutNobodyAtTheSameAddress(t *testing.T) {
	t.Parallel()
	issuer, forger := oidctest.Start(t), oidctest.Start(t)
	g := startAccessGateway(t, accessOptions(map[string]string{"tenants.toml": accessAcme + issuer.Table()}, "--metrics-addr", "127.0.0.1:0"))
	for _, binding := range a2atest.All {
		for _, wrong := range []string{accessGlobexKey, forger.Token("acme", "ann", oidctest.Claims{"iss": issuer.URL})} {
			limited := false
			for tries := 0; tries < 500 && !limited; tries++ {
				_, refusal := g.as(wrong).On(binding).TryCancel(t, "absent")
				limited = strings.Contains(refusal.Message, "too many logins")
			}
			if !limited {
				t.Errorf("%s: 500 failed logins met no limit", binding)
			}
			for _, right := range []string{accessAcmeKey, issuer.Token("acme", rand.Text(), nil)} {
				a2atest.WantAnswer(t, g.as(right).On(binding).Send(t, a2atest.Text("hello")), "hello")
			}
		}
	}
	if line := `aura_refusals_total{reason="RATE_LIMITED",tenant=""} 0`; !strings.Contains(g.operatorMetrics(t), line) {
		t.Errorf("the metrics lack %s, so a guesser can raise the alert about capacity", line)
	}
}

func TestATenantScrapesOnlyItsOwnTraffic(t *testing.T) {
	t.Parallel()
	g := startAccessGateway(t, accessOptions(nil))
	withoutScrapes := func() (lines []string) {
		_, body := g.get(t, g.URL+"/metrics", accessAcmeKey)
		for line := range strings.Lines(body) {
			if !strings.HasPrefix(line, "#") && !strings.Contains(line, `method="metrics"`) {
				lines = append(lines, line)
			}
		}
		return lines
	}
	send := func(key, tenant string) {
		g.as(key).Send(t, a2atest.Text("hello"))
		g.await(t, "/metrics", key, http.StatusOK, `method="SendMessage",outcome="OK",tenant="`+tenant+`"} 1`)
		g.await(t, "/metrics", key, http.StatusOK, `state="completed",tenant="`+tenant+`"} 1`)
	}
	send(accessGlobexKey, "globex")
	g.await(t, "/v1/models", "", http.StatusUnauthorized, "")
	if got, want := withoutScrapes(), []string{"aura_reload_failed{files=\"agents\"} 0\n", "aura_reload_failed{files=\"tenants\"} 0\n"}; !slices.Equal(got, want) {
		t.Errorf("an idle tenant sees %q", got)
	}
	send(accessAcmeKey, "acme")
	for _, line := range withoutScrapes() {
		if !strings.Contains(line, `tenant="acme"`) && !strings.HasPrefix(line, "aura_reload_failed") {
			t.Errorf("a busy tenant sees %s", line)
		}
	}
}
