package gateway_test

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// publish changes a folder as the kubelet changes a ConfigMap volume: by swapping one symlink.
func publish(t *testing.T, dir, content string) {
	t.Helper()
	version, err := os.MkdirTemp(dir, "..version")
	check(t, err)
	testkit.WriteFile(t, filepath.Join(version, "agent.toml"), content)
	check(t, os.Symlink(filepath.Base(version), filepath.Join(dir, "..data_tmp")))
	check(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
}

func TestAgentsReload(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	before := modeltest.Start(t, func(call *modeltest.Call) {
		call.Wait(release)
		call.Text("before")
	})
	after := modeltest.Start(t, func(call *modeltest.Call) { call.Text("after") })
	dir := t.TempDir()
	publish(t, dir, before.AgentTOML("helper"))
	check(t, os.Symlink("..data/agent.toml", filepath.Join(dir, "agent.toml")))
	f := start(t, testkit.Options{Args: []string{"-c", dir}})
	running := f.Start(t, a2atest.TextIn("c", "hi"))
	queued := f.Start(t, a2atest.TextIn("c", "hi"))

	publish(t, dir, after.AgentTOML("helper"))
	f.server.AwaitLog(t, regexp.MustCompile("reloaded.*agents"))
	a2atest.WantAnswer(t, f.Send(t, a2atest.Text("hi")), "after")
	close(release)
	a2atest.WantAnswer(t, f.Await(t, running.ID), "before")
	a2atest.WantAnswer(t, f.Await(t, queued.ID), "before")

	publish(t, dir, "[agent]\ncolour = 1")
	f.server.AwaitLog(t, regexp.MustCompile("reload failed.*agent.toml"))
	a2atest.WantAnswer(t, f.Send(t, a2atest.Text("hi")), "after")
}

func TestARevokedKeyStopsWorkingOnHangup(t *testing.T) {
	t.Parallel()
	const oldKey, newKey = "the-old-key-0123456789", "the-new-key-0123456789"
	tenants := func(key string) string { return "[tenants.acme]\napi_keys = [\"" + key + "\"]\n" }
	f := start(t, testkit.Options{
		Files: map[string]string{"config.toml": demoAgent("a"), "tenants.toml": tenants(oldKey)},
		Args:  []string{"--tenants", "tenants.toml"},
	})
	sent := f.With("X-API-Key", oldKey).Send(t, a2atest.Text("hi"))

	// Size and time stay the same, so only the signal can cause this reload.
	path := filepath.Join(f.server.Dir, "tenants.toml")
	info, err := os.Stat(path)
	check(t, err)
	testkit.WriteFile(t, path, tenants(newKey))
	check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	testkit.WriteFile(t, filepath.Join(f.server.Dir, "config.toml"), "a bad agent file does not stand in the way")
	f.server.Signal(syscall.SIGHUP)
	f.server.AwaitLog(t, regexp.MustCompile("reloaded.*tenants"))
	a2atest.Refused(f.With("X-API-Key", oldKey).TryCancel(t, sent.ID))(t, -31401)
	a2atest.WantAnswer(t, f.With("X-API-Key", newKey).Get(t, sent.ID), "hi")

	testkit.WriteFile(t, path, tenants(oldKey)+"\n")
	f.server.AwaitLog(t, regexp.MustCompile("(?s)reloaded.*tenants.*reloaded.*tenants"))
	a2atest.Refused(f.With("X-API-Key", newKey).TryCancel(t, sent.ID))(t, -31401)
}
