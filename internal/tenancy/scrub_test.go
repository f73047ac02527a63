package tenancy_test

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/tenancy"
)

func TestScrub(t *testing.T) {
	t.Parallel()
	directory := directoryOf(t, tenancy.Options{Token: singleToken, Tenants: tenantsOf(t, twoTenants)})
	const theirs = "the-callers-own-token-0123456789"
	for name, test := range map[string]struct{ header, want http.Header }{
		"the bearer key":         {bearer(acmeKey, "X-Other", theirs), headerOf("X-Other", theirs)},
		"Authorization passes":   {bearer(theirs, "X-API-Key", acmeKey), bearer(theirs)},
		"the key in both":        {bearer(acmeKey, "X-API-Key", acmeKey), headerOf()},
		"the key inside a value": {bearer(acmeKey, "X-Copy", "a"+acmeKey+"b"), headerOf()},
		"one value of several":   {bearer(acmeKey, "X-List", "a", "X-List", singleToken, "X-List", "b"), headerOf("X-List", "a", "X-List", "b")},
		"other keys": {bearer(singleToken,
			"X-API-Key", acmeKey,
			"X-Whole", globexKey,
			"X-Scheme", "Token "+globexKey,
			"X-Joined", "a,"+globexKey,
			"X-Quoted", `key="`+globexKey+`"`,
			"Cookie", "a=b; key="+globexKey+"; c=d",
			"Referer", "https://example.com/?a=b&key="+singleToken,
		), headerOf()},
	} {
		before := test.header.Clone()
		if diff := cmp.Diff(test.want, directory.Scrub(test.header)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		if diff := cmp.Diff(before, test.header); diff != "" {
			t.Errorf("%s: the argument changed:\n%s", name, diff)
		}
	}
}

func TestScrubCopiesNothingWhenThereIsNothingToRemove(t *testing.T) {
	for _, test := range []struct {
		options tenancy.Options
		header  http.Header
	}{
		{tenancy.Options{}, bearer(acmeKey, "X-API-Key", globexKey)},
		{tenancy.Options{Token: singleToken}, headerOf("Cookie", "a=0123456789012345678; b=c")},
	} {
		directory := directoryOf(t, test.options)
		var scrubbed http.Header
		allocations := testing.AllocsPerRun(10, func() { scrubbed = directory.Scrub(test.header) })
		if allocations != 0 || !cmp.Equal(scrubbed, test.header) {
			t.Errorf("%v allocations, giving %v", allocations, scrubbed)
		}
	}
}

func BenchmarkScrub(b *testing.B) {
	directory, header := crowdOf(b, 10_000)
	for b.Loop() {
		directory.Scrub(header)
	}
}
