package tenancy_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/testkit"
)

const (
	singleToken = "the-single-token-0123456789"
	acmeKey     = "acme-key-0123456789"
	globexKey   = "globex+key/0123456789=="
	twoTenants  = `
[tenants.acme]
api_keys = ["` + acmeKey + `"]
agents = ["sre-*"]
default_agent = "sre-triage"
requests_per_minute = 1
max_concurrent_tasks = 2
tokens_per_day = 3
[tenants.globex]
api_keys = ["` + globexKey + `"]
`
)

func tenantsOf(t testing.TB, content string) *config.Tenants {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tenants.toml")
	testkit.WriteFile(t, path, content)
	tenants, err := config.LoadTenants(path, func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	return tenants
}

func directoryOf(t testing.TB, options tenancy.Options) *tenancy.Directory {
	t.Helper()
	directory, err := tenancy.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return directory
}

func headerOf(pairs ...string) http.Header {
	header := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		header.Add(pairs[i], pairs[i+1])
	}
	return header
}

func bearer(secret string, more ...string) http.Header {
	return headerOf(append([]string{"Authorization", "Bearer " + secret}, more...)...)
}

// verdict is "tenant/user", or the status of the refusal.
func verdict(t testing.TB, directory *tenancy.Directory, header http.Header) string {
	t.Helper()
	identity, err := directory.Identify(t.Context(), header, tenancy.Use)
	for status, kind := range map[string]error{"401": tenancy.ErrUnauthenticated, "403": tenancy.ErrForbidden, "503": tenancy.ErrUnavailable} {
		if errors.Is(err, kind) {
			return status
		}
	}
	if err != nil || identity.Tenant != directory.Tenant(identity.Caller.Tenant) {
		t.Errorf("identity %+v, error %v", identity, err)
	}
	return identity.Caller.Tenant + "/" + identity.Caller.User
}

func wantVerdict(t testing.TB, directory *tenancy.Directory, header http.Header, want string) {
	t.Helper()
	if got := verdict(t, directory, header); got != want {
		t.Errorf("got %s, want %s for %.200s", got, want, fmt.Sprint(header))
	}
}

func tenantWith(t *testing.T, directory *tenancy.Directory, key string) *tenancy.Tenant {
	t.Helper()
	identity, err := directory.Identify(t.Context(), bearer(key), tenancy.Use)
	if err != nil {
		t.Fatal(err)
	}
	return identity.Tenant
}

func TestKeys(t *testing.T) {
	t.Parallel()
	directory := directoryOf(t, tenancy.Options{Token: singleToken + "\n", Tenants: tenantsOf(t, twoTenants), UserHeader: "x-user-id"})
	for _, test := range []struct {
		header http.Header
		want   string
	}{
		{bearer(acmeKey), "acme/"},
		{bearer(singleToken), "default/"},
		{headerOf("X-API-Key", singleToken), "default/"},
		{headerOf("Authorization", "bEARER  "+globexKey), "globex/"},
		{bearer(acmeKey, "X-API-Key", globexKey), "globex/"},
		{bearer(acmeKey, "X-API-Key", "wrong"), "401"},
		{bearer(acmeKey, "X-API-Key", ""), "401"},
		{bearer(acmeKey, "Authorization", "Bearer "+globexKey), "401"},
		{headerOf("X-API-Key", acmeKey, "X-API-Key", globexKey), "401"},
		{headerOf("Authorization", acmeKey), "401"},
		{headerOf("Authorization", "Basic "+acmeKey), "401"},
		{bearer(acmeKey[:len(acmeKey)-1]), "401"},
		{bearer(acmeKey + "0"), "401"},
		{bearer(""), "401"},
		{nil, "401"},
		{headerOf("X-User-Id", "ann"), "401"},
		{bearer(acmeKey, "X-User-Id", "ann"), "acme/ann"},
		{bearer(acmeKey, "X-User-Id", "oidc:ann"), "acme/header:oidc:ann"},
		{bearer(acmeKey, "X-User-Id", "header:oidc:ann"), "acme/header:header:oidc:ann"},
		{bearer(acmeKey, "X-User-Id", "ann", "X-User-Id", "bob"), "403"},
		{bearer(acmeKey, "X-User-Id", strings.Repeat("a", 257)), "403"},
		{bearer(acmeKey, "X-User-Id", "\xff"), "403"},
	} {
		wantVerdict(t, directory, test.header, test.want)
	}
}

func TestUserHeaderCountsOnlyWhenTrusted(t *testing.T) {
	t.Parallel()
	header := bearer("anything", "X-User-Id", "ann")
	wantVerdict(t, directoryOf(t, tenancy.Options{}), header, task.DefaultTenant+"/")
	wantVerdict(t, directoryOf(t, tenancy.Options{UserHeader: "X-User-Id"}), header, task.DefaultTenant+"/ann")
}

func TestNewKeyWorksByItsHashAndTheHashIsNoKey(t *testing.T) {
	t.Parallel()
	key, hash := tenancy.NewKey()
	other, _ := tenancy.NewKey()
	directory := directoryOf(t, tenancy.Options{Tenants: tenantsOf(t, "[tenants.a]\napi_keys = ['"+hash+"']")})
	wantVerdict(t, directory, bearer(key), "a/")
	wantVerdict(t, directory, bearer(hash), "401")
	wantVerdict(t, directory, bearer(other), "401")
}

func TestWhatIsInForce(t *testing.T) {
	t.Parallel()
	const oidcOnly = "[tenants.a]\n[oidc]\nissuer = 'https://login.example.com/'\naudience = 'a'\ntenant_claim = 'org'"
	keys := tenancy.Schemes{Bearer: true, APIKey: true}
	for name, test := range map[string]struct {
		options          tenancy.Options
		open, hasTenants bool
		schemes          tenancy.Schemes
	}{
		"nothing":         {open: true},
		"token":           {options: tenancy.Options{Token: singleToken}, schemes: keys},
		"keys":            {options: tenancy.Options{Tenants: tenantsOf(t, twoTenants)}, hasTenants: true, schemes: keys},
		"every key taken": {options: tenancy.Options{Tenants: tenantsOf(t, "[tenants.a]")}, hasTenants: true},
		"OIDC": {
			options: tenancy.Options{Tenants: tenantsOf(t, oidcOnly)}, hasTenants: true,
			schemes: tenancy.Schemes{OIDCIssuer: "https://login.example.com/", OIDCDiscoveryURL: "https://login.example.com/.well-known/openid-configuration"},
		},
	} {
		d := directoryOf(t, test.options)
		if d.Open() != test.open || d.HasTenants() != test.hasTenants || d.Schemes() != test.schemes || (verdict(t, d, nil) != "401") != test.open {
			t.Errorf("%s: open %t, tenants %t, %+v", name, d.Open(), d.HasTenants(), d.Schemes())
		}
	}
}

func TestTenantsThatAreGone(t *testing.T) {
	t.Parallel()
	directory := directoryOf(t, tenancy.Options{Tenants: tenantsOf(t, twoTenants)})
	if directory.Tenant(task.DefaultTenant) != nil || directory.Tenant("initech") != nil || directoryOf(t, tenancy.Options{}).Tenant("acme") != nil {
		t.Error("found a tenant that has no way in")
	}
}

func TestOptionsThatCannotWork(t *testing.T) {
	t.Parallel()
	for problem, options := range map[string]tenancy.Options{
		"at least 16":            {Token: "short" + strings.Repeat(" ", 20)},
		`a key of tenant "acme"`: {Token: acmeKey, Tenants: tenantsOf(t, twoTenants)},
		"cannot define":          {Token: singleToken, Tenants: tenantsOf(t, "[tenants.default]")},
		`"authorization"`:        {UserHeader: "authorization"},
		`"X-API-Key"`:            {UserHeader: "X-API-Key"},
		`"X User"`:               {UserHeader: "X User"},
	} {
		_, err := tenancy.New(options)
		if err == nil || !strings.Contains(err.Error(), problem) || strings.Contains(err.Error(), "0123456789") {
			t.Errorf("want %s, got %v", problem, err)
		}
	}
}

var served = []*agent.Info{{ID: "billing"}, {ID: "sre-triage"}, {ID: "sre-peer", Remote: true}, {ID: "kuru", Remote: true}}

func TestGrantsAndQuotas(t *testing.T) {
	t.Parallel()
	const suspendedKey = "suspended-0123456789"
	directory := directoryOf(t, tenancy.Options{
		Token:   singleToken,
		Tenants: tenantsOf(t, twoTenants+"[tenants.suspended]\nagents = []\napi_keys = ['"+suspendedKey+"']"),
	})
	for key, want := range map[string]string{
		singleToken: "billing sre-triage sre-peer kuru", acmeKey: "sre-triage sre-peer", globexKey: "billing sre-triage", suspendedKey: "",
	} {
		var allowed []string
		for _, info := range served {
			if tenantWith(t, directory, key).Allows(info) {
				allowed = append(allowed, info.ID)
			}
		}
		if got := strings.Join(allowed, " "); got != want {
			t.Errorf("%s may use %q, want %q", key, got, want)
		}
	}
	want := &tenancy.Tenant{Name: "acme", DefaultAgent: "sre-triage", Users: map[string][]string{}, Quotas: config.Quotas{RequestsPerMinute: 1, MaxConcurrentTasks: 2, TokensPerDay: 3}}
	if diff := cmp.Diff(want, tenantWith(t, directory, acmeKey), cmpopts.IgnoreUnexported(tenancy.Tenant{})); diff != "" {
		t.Error(diff)
	}
}

func TestCheckGrants(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		twoTenants: "[] <nil>",
		"[tenants.a]\nagents = ['kuru', 'ser-*']":  `[tenant "a": agents: "ser-*" matches no agent] <nil>`,
		"[tenants.a]\ndefault_agent = 'kuru'":      `[] tenant "a": default_agent: "kuru" is not an agent that this tenant may use`,
		"[tenants.a]\ndefault_agent = 'not-there'": `[] tenant "a": default_agent: "not-there" is not an agent that this tenant may use`,
	} {
		warnings, err := directoryOf(t, tenancy.Options{Tenants: tenantsOf(t, content)}).CheckGrants(served)
		if got := fmt.Sprint(warnings, err); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

// crowdOf returns a directory of many tenants, and a request from one of them.
func crowdOf(t testing.TB, count int) (*tenancy.Directory, http.Header) {
	tenants := &config.Tenants{}
	var key string
	for i := range count {
		key, _ = tenancy.NewKey()
		key += strings.Repeat("x", 20)
		tenants.List = append(tenants.List, config.Tenant{
			Name: fmt.Sprint(i), Agents: config.Globs{"sre-*"}, KeyHashes: [][sha256.Size]byte{sha256.Sum256([]byte(key))},
		})
	}
	header := bearer(key, "X-User-Id", "ann", "Content-Type", "application/json", "User-Agent", "Go-http-client/1.1")
	return directoryOf(t, tenancy.Options{Tenants: tenants, UserHeader: "X-User-Id"}), header
}

func TestKeyAndGrantChecksCopyOnlyTheKey(t *testing.T) {
	directory, header := crowdOf(t, 10_000)
	ctx := t.Context()
	allocations := testing.AllocsPerRun(100, func() {
		if identity, err := directory.Identify(ctx, header, tenancy.Use); err != nil || !identity.Tenant.Allows(served[1]) {
			t.Fatal("refused:", err)
		}
	})
	if allocations > 1 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkIdentify(b *testing.B) {
	for _, count := range []int{1, 10_000} {
		directory, header := crowdOf(b, count)
		b.Run(fmt.Sprint(count, "_tenants"), func(b *testing.B) {
			for b.Loop() {
				if _, err := directory.Identify(b.Context(), header, tenancy.Use); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
