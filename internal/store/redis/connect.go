package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	// Each lane of a server has one pipeline at a time. The rest of the pool is for start-up and topology.
	poolSize = int(kinds) + 3
	// Every script may be repeated, and these attempts get past all the connections that were cut while idle.
	retries  = int(kinds)
	maxPause = 20 * time.Millisecond
	// RESP3 would cost a look for pushed messages before each reply.
	protocol = 2
)

// errBadURL quotes nothing, as an unescaped password can end up in any part of a parsed URL.
var errBadURL = errors.New("the Redis URL is not valid: write redis://user:password@host:port, and percent-encode any @ / ? # or % in a password")

// Check finds what is wrong with the URL and the CA file, without connecting.
func Check(options Options) error {
	client, _, err := newClient(&options)
	if err != nil {
		return err
	}
	return client.Close()
}

// newClient picks the client from the URL: Sentinel if it names a master, Cluster if it has several
// addresses or Cluster's TLS option, and otherwise standalone.
func newClient(options *Options) (client goredis.UniversalClient, standalone bool, err error) {
	address, err := url.Parse(options.URL)
	if err != nil || address.Opaque != "" || strings.Contains(address.EscapedPath()+address.RawQuery+address.EscapedFragment(), "@") {
		return nil, false, errBadURL
	}
	switch query := address.Query(); {
	case query.Has("master_name"):
		client, err = connectSentinel(options)
	case query.Has("addr"), query.Has("tls_verify_node_host"):
		client, err = connectCluster(options)
	default:
		client, err = connectStandalone(options)
		standalone = true
	}
	return client, standalone, err
}

// connect also turns to Cluster if a single server says that it is part of one.
func connect(ctx context.Context, options *Options) (goredis.UniversalClient, error) {
	client, standalone, err := newClient(options)
	if err != nil || !standalone {
		return client, err
	}
	// HELLO needs no permission, unlike INFO and CLUSTER.
	hello, err := client.Do(ctx, "hello").Slice()
	mode := slices.Index(hello, any("mode")) + 1
	switch {
	case err != nil:
		err = fmt.Errorf("cannot reach Redis: %w", err)
	case mode > 0 && hello[mode] == "sentinel":
		err = errors.New("the Redis URL leads to a Sentinel: add ?master_name= with the name of the master")
	case mode > 0 && hello[mode] == "cluster":
		_ = client.Close()
		return connectCluster(options)
	default:
		return client, nil
	}
	_ = client.Close()
	return nil, err
}

func connectStandalone(options *Options) (goredis.UniversalClient, error) {
	o, err := goredis.ParseURL(options.URL)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL: %w", err)
	}
	o.Protocol, o.DisableIdentity, o.ContextTimeoutEnabled = protocol, true, true
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout = options.Timeout, options.Timeout, options.Timeout
	o.PoolSize, o.PipelinePoolSize = poolSize, -1
	o.MaxRetries, o.MaxRetryBackoff, o.DialerRetries = retries, maxPause, 1
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	if err := trust(o.TLSConfig, options.CAFile); err != nil {
		return nil, err
	}
	return goredis.NewClient(o), nil
}

func connectSentinel(options *Options) (goredis.UniversalClient, error) {
	o, err := goredis.ParseFailoverURL(options.URL)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL: %w", err)
	}
	if o.RouteByLatency || o.RouteRandomly || o.ReplicaOnly {
		return nil, errors.New("the Redis URL asks to use Redis replicas, but tasks are read and written on the master")
	}
	o.Protocol, o.DisableIdentity, o.ContextTimeoutEnabled = protocol, true, true
	o.PoolSize, o.PipelinePoolSize = poolSize, -1
	o.MaxRetries, o.MaxRetryBackoff, o.DialerRetries = retries, maxPause, 1
	if err := trust(o.TLSConfig, options.CAFile); err != nil {
		return nil, err
	}
	// go-redis asks the Sentinels as part of dialing the master, and gives up on a silent one only if
	// its attempts fail while that dial still has time.
	attempt := options.Timeout / 4
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout = options.Timeout, attempt, attempt
	o.Dialer = goredis.NewDialer(&goredis.Options{DialTimeout: attempt, TLSConfig: o.TLSConfig})
	return goredis.NewFailoverClient(o).WithTimeout(options.Timeout), nil
}

func connectCluster(options *Options) (goredis.UniversalClient, error) {
	o, err := goredis.ParseClusterURL(options.URL)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL: %w", err)
	}
	// go-redis would drop the number, and deployments that it was meant to keep apart would share tasks.
	if address, _ := url.Parse(options.URL); strings.Trim(address.Path, "/0") != "" {
		return nil, errors.New("the Redis URL names a database, but on Cluster only database 0 is used: set a prefix instead")
	}
	o.Protocol, o.DisableIdentity, o.ContextTimeoutEnabled = protocol, true, true
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout = options.Timeout, options.Timeout, options.Timeout
	o.PoolSize, o.PipelinePoolSize = poolSize, -1
	o.MaxRedirects, o.MaxRetryBackoff, o.DialerRetries = cmp.Or(o.MaxRedirects, retries), maxPause, 1
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	o.DisableRoutingPolicies = true // a script goes where its keys are
	if err := trust(o.TLSConfig, options.CAFile); err != nil {
		return nil, err
	}
	return goredis.NewClusterClient(o), nil
}

// trust replaces the system's certificate authorities with those in a file, if one is named.
func trust(config *tls.Config, caFile string) error {
	if caFile == "" {
		return nil
	}
	if config == nil {
		return errors.New("a Redis CA file needs a rediss:// URL")
	}
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return fmt.Errorf("the Redis CA file: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("the Redis CA file %s holds no PEM certificate", caFile)
	}
	return nil
}

// go-redis has one logger for the whole process, which by default prints unstructured lines.
var redirectLibraryLog sync.Once

type libraryLog struct{ logger *slog.Logger }

func (l libraryLog) Printf(ctx context.Context, format string, values ...any) {
	l.logger.DebugContext(ctx, "go-redis", "detail", fmt.Sprintf(format, values...))
}
