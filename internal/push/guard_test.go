package push

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
)

func guardOf(t *testing.T, allowed string) *Guard {
	t.Helper()
	guard, err := NewGuard(strings.Split(allowed, ","))
	if err != nil {
		t.Fatal(err)
	}
	return guard
}

// Nothing here is dialled: the addresses are only arguments.
func TestAllows(t *testing.T) {
	for _, c := range []struct {
		allowed, host, address string
		want                   bool
	}{
		{"hooks.example.com", "Hooks.Example.com.", "203.0.113.7", true},
		{"hooks.example.com", "hooks.example.com", "10.0.0.7", true},
		{"hooks.example.com", "hooks.example.com", "127.0.0.1", false},
		{"hooks.example.com", "hooks.example.com", "169.254.169.254", false},
		{"hooks.example.com", "other.example.com", "203.0.113.7", false},
		{"*.example.com", "a.b.example.com", "203.0.113.7", true},
		{"*.example.com", "notexample.com", "203.0.113.7", false},
		{"*.example.com", "a.example.com", "10.0.0.7", false},
		{"*.example.com", "a.example.com", "::ffff:10.0.0.7", false},
		{"*.example.com", "a.example.com", "100.100.100.200", false},
		{"*.example.com", "a.example.com", "64:ff9b::a00:7", false},
		{"*.example.com", "a.example.com", "fd00::1", false},
		{"10.0.0.0/8, 2001:db8::/32", "anything", "10.1.2.3", true},
		{"10.0.0.0/8, 2001:db8::/32", "anything", "2001:db8::1", true},
		{"10.0.0.0/8", "anything", "192.168.0.1", false},
		{"0.0.0.0/0", "anything", "203.0.113.7", true},
		{"0.0.0.0/0", "anything", "127.0.0.1", false},
		{"0.0.0.0/0", "anything", "169.254.169.254", false},
		{"0.0.0.0/0", "anything", "0.0.0.0", false},
		{"::/0", "anything", "fe80::1%eth0", false},
		{"127.0.0.1", "127.0.0.1", "127.0.0.1", true},
		{"127.0.0.1", "127.0.0.2", "127.0.0.2", false},
		{"localhost", "localhost", "::1", true},
		{"localhost", "127.0.0.1", "127.0.0.1", false},
	} {
		if got := guardOf(t, c.allowed).Allows(c.host, netip.MustParseAddr(c.address)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestBadEntriesAreRefused(t *testing.T) {
	for _, entry := range []string{"", "*", "https://example.com", "example.com:443", "10.0.0.0/33", "a*.example.com"} {
		if _, err := NewGuard([]string{entry}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}

func TestDialChecksTheResolvedAddress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	byName := strings.Replace(listener.Addr().String(), "127.0.0.1", "localhost", 1)
	if _, err := guardOf(t, "127.0.0.2").dial(t.Context(), "tcp4", byName); !errors.Is(err, errForbidden) {
		t.Errorf("got %v, want a refusal", err)
	}
	connection, err := guardOf(t, "127.0.0.1").dial(t.Context(), "tcp4", byName)
	if err != nil {
		t.Fatal(err)
	}
	connection.Close()
}
