package tenancy

import (
	"errors"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

const (
	// FailureInterval is how often an address may fail once it has used up failureBurst.
	FailureInterval = time.Second
	failureBurst    = 60

	rememberedAddresses = 10_000
	// ipv6SiteBits is the prefix within which one host can take any address that it likes.
	ipv6SiteBits = 64
)

// FailedLogins counts wrong credentials by the address that they came from. It is safe for concurrent use.
//
// It is asked only after a credential has been judged, because behind a proxy a valid caller has the
// same address as a guesser. So it locks nobody out, and for the same reason it cannot hide a right guess.
type FailedLogins struct {
	byNetwork *lru.Cache[netip.Prefix, *rate.Limiter]
}

// NewFailedLogins returns a count of none.
func NewFailedLogins() *FailedLogins {
	byNetwork, _ := lru.New[netip.Prefix, *rate.Limiter](rememberedAddresses) // fails only for a size below 1
	return &FailedLogins{byNetwork}
}

// TooMany counts an error of Identify against a host:port, and reports whether that is over the limit. Only
// a wrong credential counts: a client with none, or with an expired token, must hear that in order to log in.
func (f *FailedLogins) TooMany(err error, remoteAddr string, now time.Time) bool {
	if !errors.Is(err, errBadCredential) {
		return false
	}
	network := networkOf(remoteAddr)
	limiter, known := f.byNetwork.Get(network)
	if !known {
		limiter = rate.NewLimiter(rate.Every(FailureInterval), failureBurst)
		f.byNetwork.Add(network, limiter)
	}
	return !limiter.AllowN(now, 1)
}

// networkOf returns the zero prefix for anything that is not an IP address and a port.
func networkOf(remoteAddr string) netip.Prefix {
	parsed, _ := netip.ParseAddrPort(remoteAddr)
	address := parsed.Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), ipv6SiteBits))
	return network
}
