//go:build deploy

package install

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

const (
	module  = "github.com/aura-gateway/aura"
	release = "v0.999.0"
	// maxBinaryBytes is a budget. One SDK of a model maker's adds over 20 MB.
	maxBinaryBytes = 55_000_000
)

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

// publish tags the committed HEAD in a repository of its own, and returns the environment in which
// go fetches our module from there.
func publish(t *testing.T) []string {
	dir := t.TempDir()
	repository, gitConfig := filepath.Join(dir, "aura.git"), filepath.Join(dir, "gitconfig")
	run(t, dir, nil, "git", "init", "--quiet", "--bare", repository)
	run(t, repository, nil, "git", "fetch", "--quiet", "--update-shallow", testkit.Root(), "HEAD:refs/tags/"+release)
	testkit.WriteFile(t, gitConfig, fmt.Sprintf("[url %q]\n\tinsteadOf = https://%s\n", "file://"+repository, module))

	// A module cache of its own keeps the made-up release out of the shared one. That one serves as the
	// proxy, and its modules were checked against go.sum as they entered it.
	run(t, testkit.Root(), nil, "go", "mod", "download")
	shared := run(t, dir, nil, "go", "env", "GOMODCACHE")
	return []string{
		"GIT_CONFIG_GLOBAL=" + gitConfig, "GOPRIVATE=" + module,
		"GOMODCACHE=" + filepath.Join(dir, "modules"), "GOPROXY=file://" + filepath.Join(shared, "cache", "download"), "GOSUMDB=off",
		// As in a release build, so that all three builds share their compiled dependencies.
		"CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw",
	}
}

func wantDemo(t *testing.T, binary string) {
	t.Helper()
	if got := run(t, t.TempDir(), nil, binary, "--version"); got != "aura-web-server "+release {
		t.Errorf("--version printed %q", got)
	}
	client := start(t, binary, "--provider", "demo", "--enable-a2a")
	a2atest.WantAnswer(t, client.Send(t, a2atest.Text("say it back")), "say it back")
	wantConsole(t, client)
}

func start(t *testing.T, binary string, args ...string) a2atest.Client {
	t.Helper()
	return a2atest.Client{URL: testkit.Start(t, testkit.Options{Binary: binary, Args: args}).URL, Binding: a2atest.RPC}
}

// wantConsole fetches the page, and every script and style sheet that the checkout has for it.
func wantConsole(t *testing.T, client a2atest.Client) {
	t.Helper()
	if response, page := client.Fetch(t, http.MethodGet, "/console", ""); response.StatusCode != http.StatusOK || !strings.Contains(page, "<script") {
		t.Fatalf("/console gave %d: %.200s", response.StatusCode, page)
	}
	dir := filepath.Join(testkit.Root(), "internal", "console", "static")
	for name := range strings.Lines(run(t, dir, nil, "git", "ls-files", "*.js", "*.css")) {
		name = strings.TrimSpace(name)
		if response, file := client.Fetch(t, http.MethodGet, "/console/"+name, ""); response.StatusCode != http.StatusOK || len(file) == 0 {
			t.Errorf("/console/%s gave %d and %d bytes", name, response.StatusCode, len(file))
		}
	}
}

func TestReleaseArchive(t *testing.T) {
	dir := t.TempDir()
	env := []string{"VERSION=" + release, "DIST_DIR=" + dir, "DIST_TARGETS=" + runtime.GOOS + "/" + runtime.GOARCH}
	run(t, dir, env, filepath.Join(testkit.Root(), "scripts", "dist.sh"))
	run(t, dir, nil, "shasum", "-a", "256", "--check", "SHA256SUMS")
	name := strings.Join([]string{"aura-web-server", release, runtime.GOOS, runtime.GOARCH}, "_")
	run(t, dir, nil, "tar", "-xzf", name+".tar.gz")
	binary := filepath.Join(dir, name, "aura-web-server")
	info, err := os.Stat(binary)
	if err != nil {
		t.Fatal(err)
	}
	if info.Size() > maxBinaryBytes {
		t.Errorf("the binary has %d bytes, which is over %d", info.Size(), maxBinaryBytes)
	}
	wantDemo(t, binary)
	run(t, filepath.Dir(binary), nil, binary, "check", "--config", "configs/demo.toml")
}

func TestFromAGitURL(t *testing.T) {
	env := publish(t)
	t.Run("go install", func(t *testing.T) {
		dir := t.TempDir()
		run(t, dir, append(env, "GOBIN="+dir), "go", "install", module+"/cmd/aura-web-server@latest")
		wantDemo(t, filepath.Join(dir, "aura-web-server"))
	})
	t.Run("the manual's program, in a module of its own", func(t *testing.T) {
		manual, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "library.md"))
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		testkit.WriteFile(t, filepath.Join(dir, "main.go"), regexp.MustCompile("package main\n[^`]*").FindString(string(manual)))
		run(t, dir, env, "go", "mod", "init", "example.com/greeter")
		run(t, dir, env, "go", "get", module+"/pkg/aura")
		run(t, dir, env, "go", "build")
		client := start(t, filepath.Join(dir, "greeter"), "--enable-grpc")
		for _, binding := range a2atest.All {
			a2atest.WantAnswer(t, client.On(binding).Send(t, a2atest.Text("Ada")), "Hello, Ada")
		}
		wantConsole(t, client)
	})
}
