package redact_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/aura-gateway/aura/internal/redact"
)

func TestReplacesSecretsAndSparesOtherWords(t *testing.T) {
	for _, row := range []struct {
		secrets    []string
		text, want string
	}{
		{nil, "nothing to hide", "nothing to hide"},
		{[]string{"", "a", "key"}, "a bad api key", "a bad api key"},
		{[]string{"pass"}, "pass, bypass, passed, x=pass", "[redacted], bypass, passed, x=[redacted]"},
		{[]string{"abab"}, "ababab abab", "ababab [redacted]"},
		{[]string{"12345678"}, "x12345678y", "x[redacted]y"},
		{[]string{"12345678", "12345678-more"}, "12345678-more 12345678", "[redacted] [redacted]"},
	} {
		if got := redact.New(row.secrets...).Replace(row.text); got != row.want {
			t.Errorf("%q without %q is %q, want %q", row.text, row.secrets, got, row.want)
		}
	}
}

func TestFindsTheCredentialsOfARequest(t *testing.T) {
	location := &url.URL{RawQuery: "key=from-the-query"}
	header := http.Header{"Authorization": {"Bearer from-a-header"}, "X-Tenant": {"acme"}}
	got := redact.New(redact.Credentials(location, header)...).Replace("acme sent from-the-query and from-a-header")
	if want := "acme sent [redacted] and [redacted]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
