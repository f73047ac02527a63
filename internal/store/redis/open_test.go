package redis_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func TestOpenSaysWhatIsWrongWithoutThePassword(t *testing.T) {
	t.Parallel()
	const password = "31337"
	server, secure, gone := redistest.Start(t), redistest.StartTLS(t), redistest.Start(t)
	gone.Kill()
	server.Do(t, "hset", "newer:{meta}:format", "version", "3", "shards", "1")
	notPEM := filepath.Join(t.TempDir(), "ca.pem")
	testkit.WriteFile(t, notPEM, "text")
	user := server.AddUser(t, "aura", password, leastACL)

	for want, cases := range map[string][]redis.Options{
		"percent-encode": {
			{URL: "redis://:" + password + "/x@" + server.Addr},
			{URL: "redis://:" + password + "?x@" + server.Addr},
			{URL: "redis://:" + password + "#x@" + server.Addr},
			{URL: "redis://:" + password + "%zz@" + server.Addr},
			{URL: "aura:" + password + "@" + server.Addr},
		},
		"scheme":                       {{URL: strings.Replace(user, "redis", "http", 1)}},
		"unexpected option: colour":    {{URL: user + "?colour=red"}, {URL: user + "?colour=red&master_name=m"}, {URL: user + "?colour=red&addr=" + gone.Addr}},
		"on the master":                {{URL: user + "?master_name=m&replica_only=true"}},
		"only database 0":              {{URL: user + "/3?addr=" + gone.Addr}},
		"connection refused":           {{URL: "redis://:" + password + "@" + gone.Addr}},
		"WRONGPASS":                    {{URL: "redis://nobody:" + password + "@" + server.Addr}},
		"channels aura:wake:*":         {{URL: server.AddUser(t, "deaf", password, leastACL+" resetchannels")}},
		"add ?master_name=":            {{URL: redistest.StartSentinel(t).Watcher.URL}},
		"unknown authority":            {{URL: secure.URL}},
		"needs a rediss:// URL":        {{URL: user, CAFile: secure.CAFile}},
		"holds no PEM certificate":     {{URL: secure.URL, CAFile: notPEM}},
		"no such file":                 {{URL: secure.URL, CAFile: notPEM + ".missing"}},
		"may not hold { or }":          {{URL: user, Prefix: "a{}"}},
		`holds stored format "3" with`: {{URL: server.URL, Prefix: "newer"}},
	} {
		for _, options := range cases {
			options.Logger, options.Timeout = slog.New(slog.DiscardHandler), testkit.Patience
			_, err := redis.Open(t.Context(), options)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
				t.Errorf("%s: got %v, want %q and no password", options.URL, err, want)
			}
		}
	}
	storetest.Equal(t, server.Keys(t, "newer:*"), []string{"newer:{meta}:format"})
}

func TestTheManualGivesTheTestedACL(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "operations.md"))
	storetest.Is(t, err, nil)
	if !strings.Contains(string(manual), leastACL+"\n") {
		t.Errorf("docs/operations.md lacks the rule %s", leastACL)
	}
}

func TestOpenWarnsOfAnEvictionPolicy(t *testing.T) {
	t.Parallel()
	logOf := func(url string) string {
		_, log := openLogged(t, url)
		return log()
	}
	server, cluster := redistest.Start(t), redistest.StartCluster(t)
	storetest.Equal(t, logOf(server.URL)+logOf(cluster.URL), "")
	server.Do(t, "config", "set", "maxmemory-policy", "volatile-lru")
	cluster.Masters[2].Do(t, "config", "set", "maxmemory-policy", "allkeys-lfu")
	for url, want := range map[string]string{
		server.AddUser(t, "aura", "secret", leastACL):           "policy=volatile-lru",
		server.AddUser(t, "blind", "secret", leastACL+" -info"): "could not check",
		cluster.URL: "policy=allkeys-lfu",
	} {
		if log := logOf(url); !strings.Contains(log, want) {
			t.Errorf("the log lacks %q:\n%s", want, log)
		}
	}
}
