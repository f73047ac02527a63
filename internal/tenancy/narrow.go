package tenancy

import (
	"slices"

	"github.com/aura-gateway/aura/internal/config"
)

// Narrowed returns a directory that allows only what d and a faulty tenants file both allow. So the
// file's removals take effect, and no fault in it can grant anything. With no tenant left it is not open.
func (d *Directory) Narrowed(file *config.Tenants) *Directory {
	next := &Directory{
		byKey: map[digest]*Tenant{}, byName: map[string]*Tenant{}, listed: []*Tenant{}, userHeader: d.userHeader, hasToken: d.hasToken,
	}
	for _, entry := range file.List {
		before := d.byName[entry.Name]
		if before == nil {
			continue
		}
		tenant := before.narrowed(entry)
		next.listed, next.byName[tenant.Name] = append(next.listed, tenant), tenant
		for _, hash := range entry.KeyHashes {
			if d.byKey[hash] == before {
				next.byKey[hash] = tenant
			}
		}
	}
	for hash, owner := range d.byKey {
		if owner == defaultTenant { // the bearer token, which is not in the file
			next.byKey[hash] = owner
		}
	}
	// Any change to the table withdraws trust from the tokens that it used to admit.
	if d.issuer != nil && file.OIDC != nil && *file.OIDC == d.issuer.OIDC {
		next.issuer = newIssuer(d.issuer.OIDC, next.byName, d.issuer.keys)
	}
	return next
}

func (t *Tenant) narrowed(entry config.Tenant) *Tenant {
	next := *t
	next.RequestsPerMinute = lowerQuota(t.RequestsPerMinute, entry.RequestsPerMinute)
	next.MaxConcurrentTasks = lowerQuota(t.MaxConcurrentTasks, entry.MaxConcurrentTasks)
	next.TokensPerDay = lowerQuota(t.TokensPerDay, entry.TokensPerDay)
	if added := grant(entry.Agents); !slices.ContainsFunc(t.grants, added.equal) {
		next.grants = append(slices.Clip(t.grants), added)
	}
	return &next
}

func lowerQuota[N int | int64](a, b N) N {
	if a == 0 || b == 0 { // no limit
		return max(a, b)
	}
	return min(a, b)
}
