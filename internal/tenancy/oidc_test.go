package tenancy_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/testkit/oidctest"
)

const requestsPerFetch = 2 // discovery, then the key set

// withIssuer runs a test on a fake clock against a real issuer. No connection outlives its
// request, since one left open would stop that clock.
func withIssuer(t *testing.T, test func(*testing.T, *oidctest.Issuer, *tenancy.Directory)) {
	t.Parallel()
	issuer := oidctest.Start(t)
	tenants := tenantsOf(t, twoTenants+issuer.Table())
	synctest.Test(t, func(t *testing.T) {
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		test(t, issuer, directoryOf(t, tenancy.Options{Tenants: tenants, UserHeader: "X-User-Id", Client: client}))
	})
}

func wantFetches(t *testing.T, issuer *oidctest.Issuer, want int) {
	t.Helper()
	if got := issuer.Requests(); got != want*requestsPerFetch {
		t.Errorf("the issuer got %d requests, want %d", got, want*requestsPerFetch)
	}
}

func TestTokens(t *testing.T) {
	stranger := oidctest.Start(t)
	withIssuer(t, func(t *testing.T, issuer *oidctest.Issuer, directory *tenancy.Directory) {
		with := func(claim string, value any) string {
			return issuer.Token("acme", "ann", oidctest.Claims{claim: value})
		}
		for name, test := range map[string]struct{ token, want string }{
			"good":                {issuer.Token("acme", "ann", nil), "acme/oidc:ann"},
			"audience in a list":  {with("aud", []string{"other", oidctest.Audience}), "acme/oidc:ann"},
			"tenant in a list":    {with("org", []string{"other", "globex"}), "globex/oidc:ann"},
			"wrong issuer":        {with("iss", stranger.URL), "401"},
			"wrong audience":      {with("aud", "other"), "401"},
			"no audience":         {with("aud", nil), "401"},
			"expired":             {with("exp", time.Now().Unix()-1), "401"},
			"no expiry":           {with("exp", nil), "401"},
			"not yet valid":       {with("nbf", time.Now().Add(time.Hour).Unix()), "401"},
			"no subject":          {with("sub", nil), "401"},
			"oversized":           {with("padding", strings.Repeat("x", 64<<10)), "401"},
			"another's signature": {stranger.Token("acme", "ann", oidctest.Claims{"iss": issuer.URL}), "401"},
			"alg none":            {issuer.UnsignedToken("acme", "ann"), "401"},
			"HS256":               {issuer.HMACToken("acme", "ann"), "401"},
			"unlisted tenant":     {with("org", "initech"), "403"},
			"the default tenant":  {with("org", "default"), "403"},
			"no tenant":           {with("org", nil), "403"},
			"two tenants":         {with("org", []string{"acme", "globex"}), "403"},
		} {
			if got := verdict(t, directory, bearer(test.token)); got != test.want {
				t.Errorf("%s: got %s, want %s", name, got, test.want)
			}
		}
		if stranger.Requests() != 0 {
			t.Error("a token steered a request to another issuer")
		}
	})
}

func TestTokenBesideOtherHeaders(t *testing.T) {
	withIssuer(t, func(t *testing.T, issuer *oidctest.Issuer, directory *tenancy.Directory) {
		token := issuer.Token("acme", "ann", nil)
		wantVerdict(t, directory, bearer(token, "X-User-Id", "bob"), "acme/oidc:ann")
		wantVerdict(t, directory, headerOf("X-API-Key", token), "401")
		wantVerdict(t, directory, bearer(token, "X-API-Key", globexKey), "globex/")

		if diff := cmp.Diff(headerOf(), directory.Scrub(bearer(token, "X-Forwarded-Access-Token", token))); diff != "" {
			t.Error(diff)
		}
		if diff := cmp.Diff(bearer(token), directory.Scrub(bearer(token, "X-API-Key", globexKey))); diff != "" {
			t.Error(diff)
		}
	})
}

func TestRememberedTokenStillExpires(t *testing.T) {
	withIssuer(t, func(t *testing.T, issuer *oidctest.Issuer, directory *tenancy.Directory) {
		header := bearer(issuer.Token("acme", "ann", oidctest.Claims{"exp": time.Now().Unix() + 60}))
		wantVerdict(t, directory, header, "acme/oidc:ann")
		time.Sleep(59 * time.Second)
		wantVerdict(t, directory, header, "acme/oidc:ann")
		time.Sleep(2 * time.Second)
		if _, err := directory.Identify(t.Context(), header, tenancy.Use); err == nil || err.Error() != "the token has expired" {
			t.Errorf("got %v", err)
		}
	})
}

func TestRememberedTokenIsNotVerifiedAgain(t *testing.T) {
	issuer := oidctest.Start(t)
	directory := directoryOf(t, tenancy.Options{Tenants: tenantsOf(t, twoTenants+issuer.Table())})
	header, ctx := bearer(issuer.Token("acme", "ann", nil)), t.Context()
	wantVerdict(t, directory, header, "acme/oidc:ann")
	if allocations := testing.AllocsPerRun(100, func() { _, _ = directory.Identify(ctx, header, tenancy.Use) }); allocations > 1 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestKeyRotation(t *testing.T) {
	withIssuer(t, func(t *testing.T, issuer *oidctest.Issuer, directory *tenancy.Directory) {
		old := bearer(issuer.Token("acme", "ann", nil))
		wantVerdict(t, directory, old, "acme/oidc:ann")

		issuer.Rotate()
		time.Sleep(5 * time.Second)
		fresh := bearer(issuer.Token("acme", "bob", nil))
		wantVerdict(t, directory, fresh, "acme/oidc:bob")
		wantVerdict(t, directory, old, "acme/oidc:ann")

		issuer.WithdrawOldKeys()
		time.Sleep(10 * time.Minute)
		wantVerdict(t, directory, old, "401")
		wantVerdict(t, directory, fresh, "acme/oidc:bob")
		wantFetches(t, issuer, 3)
	})
}

func TestJunkCannotHammerTheIssuer(t *testing.T) {
	stranger := oidctest.Start(t)
	withIssuer(t, func(t *testing.T, issuer *oidctest.Issuer, directory *tenancy.Directory) {
		wantVerdict(t, directory, bearer("not.a.token"), "401")
		wantVerdict(t, directory, bearer(acmeKey), "acme/")
		wantFetches(t, issuer, 0)

		forged := bearer(stranger.Token("acme", "ann", nil))
		for round := 1; round <= 2; round++ {
			var callers sync.WaitGroup
			for range 20 {
				callers.Go(func() {
					wantVerdict(t, directory, forged, "401")
					wantVerdict(t, directory, forged, "401")
				})
			}
			callers.Wait()
			wantFetches(t, issuer, round)
			time.Sleep(5 * time.Second)
		}
	})
}

func TestIssuerOutage(t *testing.T) {
	withIssuer(t, func(t *testing.T, issuer *oidctest.Issuer, directory *tenancy.Directory) {
		issuer.SetDown(true)
		ann := bearer(issuer.Token("acme", "ann", nil))
		wantVerdict(t, directory, ann, "503")
		wantVerdict(t, directory, ann, "503")
		wantVerdict(t, directory, bearer(acmeKey), "acme/")
		if issuer.Requests() != 1 {
			t.Errorf("%d requests within the cool-down", issuer.Requests())
		}

		issuer.SetDown(false)
		time.Sleep(5 * time.Second)
		wantVerdict(t, directory, ann, "acme/oidc:ann")

		issuer.SetDown(true)
		time.Sleep(20 * time.Minute)
		wantVerdict(t, directory, bearer(issuer.Token("acme", "bob", nil)), "acme/oidc:bob")
		reloaded := directoryOf(t, tenancy.Options{Tenants: tenantsOf(t, twoTenants+issuer.Table()), Previous: directory})
		wantVerdict(t, reloaded, bearer(issuer.Token("acme", "dan", nil)), "acme/oidc:dan")
		issuer.Rotate()
		wantVerdict(t, directory, bearer(issuer.Token("acme", "cat", nil)), "503")
	})
}

func TestIssuersThatMisbehave(t *testing.T) {
	t.Parallel()
	signer := oidctest.Start(t)
	for name, document := range map[string]string{
		"names another issuer": `{"issuer": "%[2]s", "jwks_uri": "%[1]s/keys"}`,
		"keys without TLS":     `{"issuer": "%[1]s", "jwks_uri": "%[2]s/keys"}`,
		"oversized":            `{"issuer": "%[1]s", "jwks_uri": "%[1]s/keys"}` + strings.Repeat(" ", 1<<20),
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/keys" {
					t.Error("the document was believed")
				}
				_, _ = fmt.Fprintf(w, document, "https://"+r.Host, signer.URL)
			}))
			defer server.Close()
			tenants := tenantsOf(t, twoTenants+strings.Replace(signer.Table(), signer.URL, server.URL, 1))
			directory := directoryOf(t, tenancy.Options{Tenants: tenants, Client: server.Client()})
			wantVerdict(t, directory, bearer(signer.Token("acme", "ann", oidctest.Claims{"iss": server.URL})), "503")
		})
	}
}

func TestCallerDoesNotWaitPastItsContextForAHungIssuer(t *testing.T) {
	t.Parallel()
	signer := oidctest.Start(t)
	ctx, hangUp := context.WithCancel(t.Context())
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		hangUp()
		<-release
	}))
	defer server.Close()
	defer close(release)
	directory := directoryOf(t, tenancy.Options{Tenants: tenantsOf(t, twoTenants+strings.Replace(signer.Table(), signer.URL, server.URL, 1))})
	if _, err := directory.Identify(ctx, bearer(signer.Token("acme", "ann", nil)), tenancy.Use); err == nil || !strings.Contains(err.Error(), "unreachable") {
		t.Errorf("got %v", err)
	}
}
