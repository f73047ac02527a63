package tools_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

func TestTheReadmesFirstRequestPrintsWhatItShows(t *testing.T) {
	t.Parallel()
	read := func(name string) string {
		return string(testkit.Must(os.ReadFile(filepath.Join(testkit.Root(), name)))(t))
	}
	makeRun := regexp.MustCompile(`\nrun: build\n\tbin/aura-web-server (.*)`).FindStringSubmatch(read("Makefile"))
	// A command's later lines are indented, and its output is not.
	example := regexp.MustCompile("```console\n\\$ (.*\n(?: .*\n)*)([^`]*)```").FindStringSubmatch(read("README.md"))
	if makeRun == nil || example == nil {
		t.Fatalf("the Makefile's command is %q, and the README's example %q", makeRun, example)
	}
	files := map[string]string{}
	for _, name := range []string{"configs/quickstart/oncall.toml", "configs/quickstart/logs/checkout.log"} {
		files[name] = read(name)
	}
	server := testkit.Start(t, testkit.Options{Files: files, Args: strings.Fields(makeRun[1])})

	shell := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", strings.Replace(example[1], "localhost:8080", server.URL, 1))
	shell.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := shell.CombinedOutput()
	if err != nil || strings.TrimSpace(string(output)) != strings.TrimSpace(example[2]) {
		t.Errorf("the command ended with %v, and printed:\n%s\nThe README shows:\n%s", err, output, example[2])
	}
}
