package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Settings are the server's flags and environment variables, checked.
type Settings struct {
	// ConfigPaths is empty if agents come only from Provider or from code.
	ConfigPaths     []string
	Provider, Model string
	DefaultAgent    string

	Host string
	Port int
	// ServerURL may have a path, and has no trailing slash. It is empty if the origin follows from the listener.
	ServerURL string
	// GRPCAddress is empty if gRPC is reached at the host of ServerURL.
	GRPCAddress     string
	TLSCert, TLSKey string

	EnableA2A, EnableGRPC, EnableMCP, DisableConsole, StrictSpec bool
	CardSigningKey                                               string
	PushAllow, CORSAllow                                         []string

	// Token is the value of the variable that --token-env names, or empty.
	Token                string
	TenantsPath          string
	UserHeader           string
	AllowUnauthenticated bool
	// SealKey is the value of AURA_SEAL_KEY. It has no flag, which would show in the list of processes.
	SealKey  string
	AuditLog string

	TurnTimeout, SettleTimeout           time.Duration
	FirstChunkTimeout, InactivityTimeout time.Duration
	ShutdownTimeout, DrainDelay          time.Duration
	KeepAlive                            time.Duration

	Store  StoreSettings
	Limits Limits

	MetricsAddr           string
	Pprof, Verbose, Debug bool
	LogFormat             string
	// KagentURL is set when the server runs under kagent 0.x.
	KagentURL, KagentTokenFile string
	Session                    SessionSettings
}

// StoreSettings choose where tasks are kept.
type StoreSettings struct {
	// Backend is "memory", "file" or "redis", which also stands for Valkey.
	Backend             string
	URL, Prefix, CAFile string
	// Dir is the folder of the file store.
	Dir              string
	Timeout, TaskTTL time.Duration
}

// Limits bound what one request, task or replica may use.
type Limits struct {
	BodyBytes, Parts                int
	JSONDepth, JSONValues           int
	ReplyBytes, OutputBytes         int
	ScratchpadBytes                 int
	QueuedTurns, RunningTurns, Hops int
	PendingBytes, MemoryStoreBytes  int
	TreeTasks                       int
	MCPSessions                     int
	MCPIdle                         time.Duration
	// Readers has no flag: it follows the process's limits on files and memory.
	Readers int
}

// WaysToOpen names what lets other machines in.
const WaysToOpen = "set a bearer token (AURA_A2A_TOKEN), a tenants file (--tenants), or --allow-unauthenticated"

const minTokenLength = 16

// LocalOnly reports whether the server is for this machine alone, because nothing guards it.
func (s *Settings) LocalOnly() bool {
	return s.Token == "" && s.TenantsPath == "" && !s.AllowUnauthenticated
}

// Origin is the base URL that cards advertise, once the listener's port is known.
func (s *Settings) Origin(port int) string {
	if s.ServerURL != "" {
		return s.ServerURL
	}
	return s.ListenURL(port)
}

// ListenURL is where this machine reaches the listener.
func (s *Settings) ListenURL(port int) string {
	host, scheme := s.Host, "http://"
	if address, err := netip.ParseAddr(host); err == nil && address.IsUnspecified() {
		host = "127.0.0.1"
	}
	if s.TLSCert != "" {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(port))
}

// Loopback reports whether a host name or address, without a port, means this machine.
func Loopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

func (s *Settings) check() error {
	s.Host = strings.Trim(s.Host, "[]")
	s.LogFormat = strings.ToLower(s.LogFormat)
	switch {
	case s.Host == "":
		return errors.New("--host is empty; use 0.0.0.0 for every interface")
	case s.Port < 0 || s.Port > 65535:
		return fmt.Errorf("--port %d is not between 0 and 65535", s.Port)
	case s.LocalOnly() && !Loopback(s.Host):
		return fmt.Errorf("refusing to listen on %s with no authentication: %s", s.Host, WaysToOpen)
	case s.Provider != "" && len(s.ConfigPaths) > 0:
		return errors.New("--provider runs one agent with no file, so it cannot be combined with --config (CONFIG_PATH)")
	case s.Provider == "" && s.Model != "":
		return errors.New("--model needs --provider")
	case (s.TLSCert == "") != (s.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case s.EnableGRPC && !s.EnableA2A:
		return errors.New("--enable-grpc needs --enable-a2a")
	case s.Pprof && s.MetricsAddr == "":
		return errors.New("--pprof needs --metrics-addr, since profiles are served without a credential")
	case s.MetricsAddr != "" && !strings.Contains(s.MetricsAddr, ":"):
		return errors.New("--metrics-addr must be a host and a port, such as :9090")
	case s.LogFormat != "text" && s.LogFormat != "json":
		return fmt.Errorf("--log-format %q is neither text nor json", s.LogFormat)
	case s.TurnTimeout == 0 || s.KeepAlive == 0 || s.Store.Timeout == 0 || s.Limits.MCPIdle == 0:
		return errors.New("--turn-timeout-secs, --keep-alive-secs, --mcp-idle-secs and --session-store-connect-timeout-secs must be above 0")
	case s.DrainDelay > 0 && s.DrainDelay >= s.ShutdownTimeout:
		return errors.New("--drain-delay-secs must be below --shutdown-timeout-secs, which includes it")
	}
	return errors.Join(s.checkServerURL(), s.checkGRPCAddress(), s.checkCORS(), s.Store.check())
}

func (s *StoreSettings) check() error {
	switch chosen := strings.ToLower(s.Backend); chosen {
	case "memory", "file":
		s.Backend = chosen
		if s.Dir != "" {
			s.Backend = "file"
		} else if chosen == "file" {
			return errors.New("AURA_SESSION_STORE=file requires --data-dir (AURA_DATA_DIR)")
		}
	case "redis", "valkey":
		s.Backend = "redis"
		if s.Dir != "" {
			return fmt.Errorf("--data-dir (AURA_DATA_DIR) selects the file store, so it cannot be combined with AURA_SESSION_STORE=%s", chosen)
		}
		if s.URL == "" {
			return fmt.Errorf("AURA_SESSION_STORE=%s requires AURA_SESSION_STORE_URL", chosen)
		}
	default:
		return fmt.Errorf("AURA_SESSION_STORE=%q is not memory, redis or valkey", s.Backend)
	}
	return nil
}
