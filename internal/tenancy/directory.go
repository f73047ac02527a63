// Package tenancy decides who a request is from and which agents that caller may use. Quotas are
// only described here, and counted elsewhere.
package tenancy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
)

// Options say which credentials are accepted. With no Token and no Tenants, none is needed.
type Options struct {
	// Token belongs to the default tenant and may use every agent.
	Token   string
	Tenants *config.Tenants
	// UserHeader names a header that is trusted to say who the user is.
	UserHeader string
	// Client reaches the OIDC issuer. Nil means a client of the directory's own.
	Client *http.Client
	// Previous is the directory that this one replaces, if any. Its issuer's keys are kept, so that a
	// reload during the issuer's outage locks nobody out.
	Previous *Directory
}

// Directory knows the tenants and their credentials. It is safe for concurrent use. To change
// it, build another.
type Directory struct {
	// byKey is indexed by digest, so the time a lookup takes says nothing about any key.
	byKey      map[digest]*Tenant
	byName     map[string]*Tenant
	listed     []*Tenant
	issuer     *issuer
	userHeader string
	hasToken   bool
}

// Identity is who a request is from.
type Identity struct {
	Caller task.Caller
	// Tenant is never nil, and is not modified.
	Tenant *Tenant
}

// Schemes are the ways to authenticate that are in force.
type Schemes struct {
	// Bearer and APIKey say that a key is taken in Authorization and in APIKeyHeader.
	Bearer, APIKey bool
	// OIDCDiscoveryURL is empty without OIDC.
	OIDCDiscoveryURL string
}

// defaultTenant is the caller of an open server, and the holder of the single token. No grant limits it.
var defaultTenant = &Tenant{Name: task.DefaultTenant}

// New builds a directory. It does not use the network: the issuer is first asked when a token arrives.
func New(options Options) (*Directory, error) {
	d := &Directory{byKey: map[digest]*Tenant{}, byName: map[string]*Tenant{}, userHeader: http.CanonicalHeaderKey(options.UserHeader)}
	if name := d.userHeader; name != "" && (!httpguts.ValidHeaderFieldName(name) || name == authorizationHeader || name == APIKeyHeader) {
		return nil, fmt.Errorf("the user header must be a header name, and not one that carries a credential: %q", options.UserHeader)
	}
	if options.Tenants != nil {
		d.addTenants(options.Tenants)
		if settings := options.Tenants.OIDC; settings != nil {
			d.issuer = newIssuer(*settings, d.byName, options.keysOf(settings.Issuer))
		}
	}
	if options.Token != "" {
		if err := d.addToken(options.Token); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (o *Options) keysOf(issuer string) *keyRing {
	if before := o.Previous; before != nil && before.issuer != nil && before.issuer.Issuer == issuer {
		return before.issuer.keys
	}
	return newKeyRing(issuer, o.Client)
}

func (d *Directory) addTenants(file *config.Tenants) {
	d.listed = make([]*Tenant, 0, len(file.List))
	for _, entry := range file.List {
		tenant := newTenant(entry)
		d.listed, d.byName[tenant.Name] = append(d.listed, tenant), tenant
		for _, hash := range entry.KeyHashes {
			d.byKey[hash] = tenant
		}
	}
}

func (d *Directory) addToken(token string) error {
	// HTTP drops the white space round a header's value, and secret files often end in a newline.
	token = strings.TrimSpace(token)
	if len(token) < config.MinKeyLength || !httpguts.ValidHeaderFieldValue(token) {
		return fmt.Errorf("the bearer token must have at least %d characters and no control character", config.MinKeyLength)
	}
	if owner := d.byKey[digestOf(token)]; owner != nil {
		return fmt.Errorf("the bearer token is also a key of tenant %q; a key names one tenant", owner.Name)
	}
	if d.byName[task.DefaultTenant] != nil {
		return errors.New(`the bearer token is tenant "default", so the tenants file cannot define that tenant too; ` +
			"rename the tenant, or move the token into its api_keys")
	}
	d.byKey[digestOf(token)], d.hasToken = defaultTenant, true
	return nil
}

// Open reports whether requests need no credential.
func (d *Directory) Open() bool { return !d.hasToken && !d.HasTenants() }

// HasTenants reports whether there is a tenants file.
func (d *Directory) HasTenants() bool { return d.listed != nil }

// Shared reports whether several tenants share the server.
func (d *Directory) Shared() bool { return len(d.listed) > 1 || len(d.listed) == 1 && d.hasToken }

// Tenant finds the tenant of a caller that was identified earlier. It returns nil if that tenant is gone.
func (d *Directory) Tenant(name string) *Tenant {
	if name == task.DefaultTenant && (d.hasToken || d.Open()) {
		return defaultTenant
	}
	return d.byName[name]
}

// Schemes says what cards should declare.
func (d *Directory) Schemes() Schemes {
	schemes := Schemes{Bearer: len(d.byKey) > 0, APIKey: len(d.byKey) > 0}
	if d.issuer != nil {
		schemes.OIDCDiscoveryURL = strings.TrimSuffix(d.issuer.Issuer, "/") + "/.well-known/openid-configuration"
	}
	return schemes
}

// Identify authenticates a request by its headers, whose names must be canonical. An error is
// ErrUnauthenticated, ErrForbidden or ErrUnavailable, and its text is safe to show.
func (d *Directory) Identify(ctx context.Context, header http.Header) (Identity, error) {
	if d.Open() {
		return d.withHeaderUser(defaultTenant, header)
	}
	secret, isBearer := credential(header)
	if secret == "" {
		return Identity{}, errNoCredential
	}
	sum := digestOf(secret)
	if tenant := d.byKey[sum]; tenant != nil {
		return d.withHeaderUser(tenant, header)
	}
	if d.issuer != nil && isBearer {
		return d.issuer.identify(ctx, secret, sum)
	}
	return Identity{}, errBadCredential
}

func (d *Directory) withHeaderUser(tenant *Tenant, header http.Header) (Identity, error) {
	user, err := headerUser(header[d.userHeader])
	if err != nil {
		return Identity{}, err
	}
	return tenant.identity(user), nil
}
