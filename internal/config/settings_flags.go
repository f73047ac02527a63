package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const defaultTokenVariable = "AURA_A2A_TOKEN"

// auraVariables are the names that Aura's users already set. Every other flag's variable is AURA_
// plus its name.
var auraVariables = map[string][]string{
	"config":                         {"CONFIG_PATH"},
	"host":                           {"HOST"},
	"port":                           {"PORT"},
	"default-agent":                  {"AURA_DEFAULT_AGENT", "DEFAULT_AGENT"},
	"shutdown-timeout-secs":          {"SHUTDOWN_TIMEOUT_SECS"},
	"first-chunk-timeout-secs":       {"FIRST_CHUNK_TIMEOUT_SECS"},
	"stream-inactivity-timeout-secs": {"STREAM_INACTIVITY_TIMEOUT_SECS"},
	"kagent-url":                     {"KAGENT_URL"},
}

func variablesOf(flag string) []string {
	if names, ok := auraVariables[flag]; ok {
		return names
	}
	return []string{"AURA_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))}
}

func defineFlags(s *Settings, tokenVariable *string) *pflag.FlagSet {
	f := pflag.NewFlagSet("aura-web-server", pflag.ContinueOnError)
	f.SortFlags, f.Usage = false, func() {}
	secs := func(target *time.Duration, name string, fallback time.Duration, usage string) {
		*target = fallback * time.Second
		f.Var((*seconds)(target), name, usage)
	}
	limit := func(target *int, name string, fallback int, usage string) {
		*target = fallback
		f.Var((*positive)(target), name, usage)
	}

	f.StringArrayVarP(&s.ConfigPaths, "config", "c", nil, "`path` of an agent file or a folder of them; repeatable (default config.toml)")
	f.StringVar(&s.Provider, "provider", "", "run one agent with no file; demo needs nothing else")
	f.StringVar(&s.Model, "model", "", "the model for --provider")
	f.StringVar(&s.DefaultAgent, "default-agent", "", "agent for requests that name none")
	f.StringVar(&s.Host, "host", "127.0.0.1", "address to listen on")
	f.IntVarP(&s.Port, "port", "p", 8080, "port to listen on; 0 picks a free one")
	f.StringVar(&s.ServerURL, "server-url", "", "base URL in agent cards; a proxy must strip its path (default: from host and port)")
	f.StringVar(&s.TLSCert, "tls-cert", "", "PEM certificate file; turns TLS on")
	f.StringVar(&s.TLSKey, "tls-key", "", "PEM key file for --tls-cert")
	f.BoolVar(&s.EnableA2A, "enable-a2a", s.EnableA2A, "serve the A2A routes")
	f.BoolVar(&s.EnableGRPC, "enable-grpc", false, "also serve A2A over gRPC, on the same port")
	f.BoolVar(&s.EnableMCP, "enable-mcp", false, "serve the agents as MCP tools at /mcp")
	f.StringVar(&s.GRPCAddress, "grpc-address", "", "host:port for gRPC in agent cards (default: from --server-url)")
	f.BoolVar(&s.DisableConsole, "disable-console", false, "do not serve the web console")
	f.BoolVar(&s.StrictSpec, "strict-spec", false, "every send waits by default, and every binding checks A2A-Version")
	f.StringVar(&s.CardSigningKey, "card-signing-key", "", "PEM private key file for signing agent cards")
	f.StringSliceVar(&s.PushAllow, "push-allow", nil, "webhook hosts or CIDRs; turns push notifications on")
	f.StringSliceVar(&s.CORSAllow, "cors-allow", nil, "origins whose web pages may call this server")

	f.StringVar(tokenVariable, "token-env", defaultTokenVariable, "variable that holds the bearer token")
	f.StringVar(&s.TenantsPath, "tenants", "", "tenants file: keys, OIDC, grants and quotas")
	f.StringVar(&s.UserHeader, "user-header", "", "trust this header as the user's name")
	f.BoolVar(&s.AllowUnauthenticated, "allow-unauthenticated", false, "serve other machines with no credential configured")
	f.StringVar(&s.AuditLog, "audit-log", "", "`path` that records tool calls, decisions and operators' requests; - is standard error")

	secs(&s.TurnTimeout, "turn-timeout-secs", 600, "time after which a turn is told to stop")
	secs(&s.SettleTimeout, "settle-timeout-secs", 35, "further time in which its answer still wins")
	secs(&s.FirstChunkTimeout, "first-chunk-timeout-secs", 90, "longest wait for a model's first chunk; 0 is off")
	secs(&s.InactivityTimeout, "stream-inactivity-timeout-secs", 300, "longest silence of a model after that; 0 is off")
	secs(&s.ShutdownTimeout, "shutdown-timeout-secs", 25, "the whole drain, last writes included")
	secs(&s.DrainDelay, "drain-delay-secs", 0, "keep admitting this long after SIGTERM, while not ready")
	secs(&s.KeepAlive, "keep-alive-secs", 15, "time between comments on a quiet stream")

	f.StringVar(&s.Store.Dir, "data-dir", "", "`folder` that keeps tasks across restarts, for one process")
	f.StringVar(&s.Store.Backend, "session-store", "memory", "memory, redis or valkey")
	f.StringVar(&s.Store.URL, "session-store-url", "", "redis:// or rediss:// URL")
	f.StringVar(&s.Store.Prefix, "session-store-prefix", "aura", "prefix of keys and channels")
	f.StringVar(&s.Store.CAFile, "session-store-ca-file", "", "PEM file of the CA that signed Redis's certificate")
	secs(&s.Store.Timeout, "session-store-connect-timeout-secs", 5, "limit for connecting and for each command")
	secs(&s.Store.TaskTTL, "session-store-task-ttl-secs", 86400, "how long Redis or --data-dir keeps an idle conversation; 0 is forever")

	limit(&s.Limits.BodyBytes, "max-body-bytes", 4<<20, "largest request body")
	limit(&s.Limits.JSONDepth, "max-json-depth", 128, "deepest JSON in a request")
	limit(&s.Limits.JSONValues, "max-json-values", 100_000, "most JSON values in a request")
	limit(&s.Limits.Parts, "max-parts", 256, "most parts in a message")
	limit(&s.Limits.ReplyBytes, "max-reply-bytes", 8<<20, "largest reply from a peer or tool")
	limit(&s.Limits.OutputBytes, "max-output-bytes", 16<<20, "largest output of a task")
	limit(&s.Limits.ScratchpadBytes, "max-scratchpad-bytes", 32<<20, "most compressed tool results that a conversation keeps")
	limit(&s.Limits.QueuedTurns, "max-queued-turns", 100, "most turns waiting in one conversation")
	limit(&s.Limits.RunningTurns, "max-running-turns", defaultRunningTurns(), "most turns on this replica")
	s.Limits.Readers = maxReaders()
	limit(&s.Limits.PendingBytes, "max-pending-bytes", defaultPendingBytes(), "memory for large requests; running turns may grow to twice as much")
	limit(&s.Limits.Hops, "max-hops", 8, "most delegations in a chain")
	limit(&s.Limits.TreeTasks, "max-tree-tasks", 1000, "most tasks that one request becomes through plans and delegations")
	limit(&s.Limits.MemoryStoreBytes, "memory-store-bytes", defaultStoreBytes(), "size of the memory store, or of the file store's index")
	limit(&s.Limits.MCPSessions, "mcp-max-sessions", 256, "most MCP sessions kept open")
	secs(&s.Limits.MCPIdle, "mcp-idle-secs", 300, "time after which an unused MCP session is closed")

	f.StringVar(&s.MetricsAddr, "metrics-addr", "", "move /metrics to a listener of its own, such as :9090")
	f.BoolVar(&s.Pprof, "pprof", false, "serve /debug/pprof on --metrics-addr")
	f.StringVar(&s.LogFormat, "log-format", "text", "text or json")
	f.BoolVarP(&s.Verbose, "verbose", "v", false, "log every request")
	f.BoolVarP(&s.Debug, "debug", "d", false, "log at debug level")
	f.StringVar(&s.KagentURL, "kagent-url", "", "kagent's controller; kagent sets this")
	f.StringVar(&s.KagentTokenFile, "kagent-token-file", "/var/run/secrets/tokens/kagent-token", "token for kagent's controller")
	f.IntVar(&s.Session.ReadyPort, "kagent-ready-port", 8081, "under kagent 1.0, the port of /readyz")
	f.StringVar(&s.Session.IdentityDir, "kagent-identity-dir", "/run/kagent/identity", "under kagent 1.0, the files that name this sandbox")

	f.VisitAll(func(flag *pflag.Flag) { flag.Usage += " [" + strings.Join(variablesOf(flag.Name), ", ") + "]" })
	return f
}

// FlagUsage describes every flag and its variable.
func FlagUsage() string { return defineFlags(&Settings{}, new(string)).FlagUsagesWrapped(120) }

// LoadSettings reads flags and, for those not given, the environment, where blank means unset.
// With agentsInCode no agent file is needed and A2A is on by default. It returns pflag.ErrHelp for -h.
func LoadSettings(args []string, agentsInCode bool) (*Settings, error) {
	s, tokenVariable := &Settings{EnableA2A: agentsInCode}, ""
	flags := defineFlags(s, &tokenVariable)
	if err := flags.Parse(args); err != nil {
		return nil, fmt.Errorf("%w; see --help", err)
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	}
	portGiven := flags.Changed("port")
	if err := errors.Join(applyEnvironment(flags), s.applyKagent(flags, portGiven)); err != nil {
		return nil, err
	}
	s.SealKey = os.Getenv("AURA_SEAL_KEY")
	s.Token = strings.TrimSpace(os.Getenv(tokenVariable))
	switch {
	case s.Token == "" && flags.Changed("token-env"):
		// The name is not shown, in case the token itself was given by mistake.
		return nil, errors.New("the variable that --token-env names is not set; it takes a name, not the token")
	case s.Token != "" && len(s.Token) < minTokenLength:
		return nil, fmt.Errorf("the bearer token in %s must be at least %d characters long", tokenVariable, minTokenLength)
	}
	if s.Provider == "" && len(s.ConfigPaths) == 0 && !agentsInCode {
		if _, err := os.Stat("config.toml"); err != nil {
			return nil, errors.New("no agent is configured: pass --config FILE, put a config.toml here, or try --provider demo --enable-a2a")
		}
		s.ConfigPaths = []string{"config.toml"}
	}
	return s, s.check()
}

func applyEnvironment(flags *pflag.FlagSet) error {
	// The two flags are alternatives, so either one on the command line beats the other's variable.
	outranked := map[string]bool{"config": flags.Changed("provider"), "provider": flags.Changed("config"), "model": flags.Changed("config")}
	environment := viper.New()
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variables := variablesOf(flag.Name)
		errs = append(errs, environment.BindEnv(append([]string{flag.Name}, variables...)...))
		value := strings.TrimSpace(environment.GetString(flag.Name))
		if value == "" || flag.Changed || outranked[flag.Name] {
			return
		}
		if err := flags.Set(flag.Name, value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", strings.Join(variables, " or "), err))
		}
	})
	return errors.Join(errs...)
}

// seconds is a flag value that is given in seconds, which may have a fraction.
type seconds time.Duration

func (s *seconds) Type() string { return "secs" }

func (s *seconds) String() string {
	return strconv.FormatFloat(time.Duration(*s).Seconds(), 'f', -1, 64)
}

func (s *seconds) Set(text string) error {
	const century = 100 * 365 * 86400
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || value < 0 || value > century {
		return errors.New("expected a number of seconds")
	}
	*s = seconds(value * float64(time.Second))
	return nil
}

// positive is a flag value that is a whole number above zero.
type positive int

func (p *positive) Type() string   { return "int" }
func (p *positive) String() string { return strconv.Itoa(int(*p)) }

func (p *positive) Set(text string) error {
	value, err := strconv.Atoi(text)
	if err != nil || value < 1 {
		return errors.New("expected a whole number above 0")
	}
	*p = positive(value)
	return nil
}
