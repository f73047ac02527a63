package push

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

const resolveTimeout = 3 * time.Second

// errForbidden is the same whatever the reason, so that callers learn nothing of the network.
var errForbidden = errors.New("the webhook's host is not one that this server may call")

var (
	hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	// Ranges that are neither public nor, to package netip, private: this network, carrier NAT,
	// protocol assignments, benchmarking, reserved, and IPv6 that embeds or tunnels IPv4.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("64:ff9b::/32"), netip.MustParsePrefix("2001::/32"), netip.MustParsePrefix("2002::/16"),
	}
)

// Guard decides which addresses a webhook may reach.
type Guard struct {
	networks []netip.Prefix
	// names are whole host names, and suffixes the wildcards without their star.
	names, suffixes []string
}

// NewGuard reads the entries of --push-allow: addresses, CIDRs, host names and *.domains.
func NewGuard(allowed []string) (*Guard, error) {
	g := &Guard{}
	for _, entry := range allowed {
		entry = canonical(strings.TrimSpace(entry))
		if network, err := netip.ParsePrefix(entry); err == nil {
			g.networks = append(g.networks, network)
		} else if address, err := netip.ParseAddr(entry); err == nil {
			g.networks = append(g.networks, netip.PrefixFrom(address, address.BitLen()))
		} else if !hostName.MatchString(entry) {
			return nil, fmt.Errorf("--push-allow: %q is not an address, a CIDR, a host name or a *.domain; leave out the scheme and the port", entry)
		} else if suffix, wild := strings.CutPrefix(entry, "*"); wild {
			g.suffixes = append(g.suffixes, suffix)
		} else {
			g.names = append(g.names, entry)
		}
	}
	return g, nil
}

func canonical(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

// Allows reports whether a host may be dialled at an address that it resolved to.
func (g *Guard) Allows(host string, address netip.Addr) bool {
	host, address = canonical(host), address.Unmap().WithZone("")
	within := func(network netip.Prefix) bool { return network.Contains(address) }
	switch {
	case address.IsUnspecified() || address.IsMulticast():
		return false
	case !address.IsGlobalUnicast():
		// Loopback, and link-local with its metadata services, must be meant: 0.0.0.0/0 does not cover them.
		return host == "localhost" && address.IsLoopback() && slices.Contains(g.names, host) ||
			slices.ContainsFunc(g.networks, func(network netip.Prefix) bool {
				first := network.Masked().Addr()
				return within(network) && (first.IsLoopback() || first.IsLinkLocalUnicast())
			})
	case slices.ContainsFunc(g.networks, within), slices.Contains(g.names, host):
		return true
	default: // whoever owns a name under a wildcard can point it anywhere
		return g.underWildcard(host) && !address.IsPrivate() && !slices.ContainsFunc(special, within)
	}
}

func (g *Guard) underWildcard(host string) bool {
	return slices.ContainsFunc(g.suffixes, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}

// check refuses early, for a clear error, a URL that could never be called. What counts is dial.
func (g *Guard) check(ctx context.Context, target string) error {
	parsed, err := url.Parse(target)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil {
		return errors.New("the webhook's url must be an http or https URL with no credentials in it")
	}
	host := canonical(parsed.Hostname())
	if slices.Contains(g.names, host) || g.underWildcard(host) {
		return nil
	}
	if len(g.networks) == 0 {
		return errForbidden
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // a name that does not resolve has none
	if !slices.ContainsFunc(addresses, func(address netip.Addr) bool { return g.Allows(host, address) }) {
		return errForbidden
	}
	return nil
}

// dial checks each address just before connecting to it, so that a name cannot be re-pointed in between.
func (g *Guard) dial(ctx context.Context, network, hostAndPort string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: deliveryTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		if address, err := netip.ParseAddrPort(resolved); err != nil || !g.Allows(host, address.Addr()) {
			return errForbidden
		}
		return nil
	}}
	return dialer.DialContext(ctx, network, hostAndPort)
}
