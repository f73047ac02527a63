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
	build := command(t, "sh", "-ec", instruction(t, `RUN (.* go build .*)`))
	// The whole environment is kept, for Go's caches.
	build.Dir, build.Env = context, append(os.Environ(), "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH, "VERSION="+version)
	run(t, build, "")
	binary := filepath.Join(context, instruction(t, `COPY --from=build /src/(\S+) /app/aura-web-server`))
	if got := run(t, command(t, binary, "--version"), ""); got != "aura-web-server "+version+"\n" {
		t.Errorf("the version is %q", got)
	}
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
