//go:build deploy

package deploy_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

const version = "9.8.7"

// building keeps the environment, for Go's caches.
func building(t *testing.T, script string, env ...string) *exec.Cmd {
	t.Helper()
	cmd := command(t, "sh", "-ec", script)
	cmd.Env = slices.Concat(os.Environ(), env, []string{"VERSION=" + version})
	return cmd
}

func wantVersion(t *testing.T, binary string) {
	t.Helper()
	if got := run(t, command(t, binary, "--version"), ""); got != "aura-web-server "+version+"\n" {
		t.Errorf("the version is %q", got)
	}
}

func instruction(t *testing.T, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + pattern + `$`).FindStringSubmatch(strings.ReplaceAll(readFile(t, "Dockerfile"), "\\\n", ""))
	if match == nil {
		t.Fatalf("the Dockerfile has no %s", pattern)
	}
	return match[1]
}

func TestTheDockerfilesCommandBuildsAStaticBinaryThatPassesItsHealthCheck(t *testing.T) {
	context := t.TempDir()
	for line := range strings.Lines(readFile(t, ".dockerignore")) {
		if kept, isKept := strings.CutPrefix(strings.TrimSpace(line), "!"); isKept {
			run(t, command(t, "cp", "-R", kept, context), "")
		}
	}
	build := building(t, instruction(t, `RUN (.* go build .*)`), "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH)
	build.Dir = context
	run(t, build, "")
	binary := filepath.Join(context, instruction(t, `COPY --from=build /src/(\S+) /app/aura-web-server`))
	wantVersion(t, binary)
	executable, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer executable.Close()
	if slices.ContainsFunc(executable.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary needs a dynamic loader, and the image has none")
	}
	instruction(t, `USER ([1-9]\d*):\d+`)

	_, port, _ := strings.Cut(redistest.FreeAddr(), ":")
	inImage := func(args ...string) *exec.Cmd {
		cmd := command(t, binary, args...)
		cmd.Dir, cmd.Env = context, append(strings.Fields(instruction(t, `ENV (.*)`)), "HOST=127.0.0.1", "PORT="+port)
		return cmd
	}
	healthy := func() bool {
		_, err := try(inImage(instruction(t, `HEALTHCHECK .* CMD \["/app/aura-web-server", "(\w+)"\]`)), "")
		return err == nil
	}
	if healthy() {
		t.Error("the health check passes with no server")
	}
	daemon(t, inImage("--provider", "demo"))
	testkit.Eventually(t, "the health check passes", healthy)
}

func TestDistBuildsAnArchiveWithItsChecksum(t *testing.T) {
	out := t.TempDir()
	run(t, building(t, "scripts/dist.sh", "DIST_DIR="+out, "DIST_TARGETS="+runtime.GOOS+"/"+runtime.GOARCH), "")
	name := strings.Join([]string{"aura-web-server", version, runtime.GOOS, runtime.GOARCH}, "_")
	unpack := command(t, "sh", "-ec", "shasum -c SHA256SUMS; tar -xzf "+name+".tar.gz; test -f "+name+"/configs/demo.toml")
	unpack.Dir = out
	if got := run(t, unpack, ""); got != name+".tar.gz: OK\n" {
		t.Errorf("checking the sums gave %q", got)
	}
	wantVersion(t, filepath.Join(out, name, "aura-web-server"))
}
