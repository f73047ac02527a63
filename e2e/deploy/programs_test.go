//go:build deploy

// Package deploy_test checks the chart, the manifests, the compose file and the release build with the
// real programs that read them. deploy/test-tools.sh installs those.
package deploy_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

const (
	chart = "deploy/helm/aura"
	token = "a-token-of-sufficient-length"
)

// command runs at the top of the checkout. It inherits no kubeconfig, Docker context or proxy, so it can
// reach only what the test gives it.
func command(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(name, args...)
	if cmd.Err != nil {
		t.Fatalf("%v: run make test-deploy, or see deploy/test-tools.sh", cmd.Err)
	}
	cmd.Dir, cmd.Env = testkit.Root(), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	return cmd
}

// try returns a command's standard output, or its standard error as the error.
func try(cmd *exec.Cmd, input string) (string, error) {
	var complaints strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		err = errors.Join(err, errors.New(complaints.String()))
	}
	return string(output), err
}

func run(t *testing.T, cmd *exec.Cmd, input string) string {
	t.Helper()
	output, err := try(cmd, input)
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
	return output
}

// daemon runs a command until the test ends, and shows the end of its output if the test fails.
func daemon(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	var output strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // nginx has workers
		_ = cmd.Wait()
		if text := output.String(); t.Failed() {
			t.Logf("%s said:\n%s", cmd.Path, text[max(0, len(text)-2000):])
		}
	})
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testkit.Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testkit.WriteFile(t, path, content)
	return path
}

func status(t *testing.T, client a2atest.Client, path string) int {
	t.Helper()
	response, err := client.Do(t, http.MethodGet, path, "")
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// node is a place in a YAML or JSON document.
type node struct{ value any }

// at follows keys and indexes, and gives an empty node where they lead nowhere.
func (n node) at(path ...any) node {
	for _, step := range path {
		members, _ := n.value.(map[string]any)
		if key, isKey := step.(string); isKey {
			n = node{members[key]}
		} else if items := n.items(); step.(int) < len(items) {
			n = items[step.(int)]
		} else {
			return node{}
		}
	}
	return n
}

func (n node) items() (items []node) {
	values, _ := n.value.([]any)
	for _, value := range values {
		items = append(items, node{value})
	}
	return items
}

func (n node) members() map[string]node {
	members := map[string]node{}
	values, _ := n.value.(map[string]any)
	for key, value := range values {
		members[key] = node{value}
	}
	return members
}

// String is a string itself, empty for nothing, and otherwise YAML.
func (n node) String() string {
	if text, isText := n.value.(string); isText || n.value == nil {
		return text
	}
	encoded, _ := yaml.Marshal(n.value) // it was decoded from YAML
	return strings.TrimSpace(string(encoded))
}

func (n node) want(t *testing.T, want string, path ...any) {
	t.Helper()
	if got := n.at(path...).String(); got != want {
		t.Errorf("%v is %q, want %q", path, got, want)
	}
}

func parse(t *testing.T, text string) (documents []node) {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents
		} else if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, node{document})
	}
}
