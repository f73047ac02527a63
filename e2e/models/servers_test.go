//go:build models

package models

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/tinymodel"
)

const (
	// window is the context window of both servers, in tokens.
	window    = 4096
	modelName = "tiny"
)

var listening = regexp.MustCompile(`(?i)listening on (?:http://)?(127\.0\.0\.1:\d+)\s`)

// startLlamaServer returns the origin of a new llama-server.
func startLlamaServer(t *testing.T) string {
	t.Helper()
	return "http://" + serve(t, command(t, "llama.cpp/bin/llama-server",
		"--model", tinymodel.Write(t).GGUF, "--ctx-size", strconv.Itoa(window), "--parallel", "1", "--threads", "1", "--cache-ram", "0",
		"--host", "127.0.0.1", "--port", "0", "--offline", "--no-webui"))
}

// startOllama returns the origin of a new Ollama that has the model.
func startOllama(t *testing.T) string {
	t.Helper()
	const ollama = "ollama/bin/ollama"
	server := command(t, ollama, "serve")
	server.Env = append(server.Env, "OLLAMA_HOST=127.0.0.1:0", "OLLAMA_NO_CLOUD=1", "OLLAMA_CONTEXT_LENGTH="+strconv.Itoa(window),
		"OLLAMA_FLASH_ATTENTION=0")
	address := serve(t, server)

	create := command(t, ollama, "create", modelName, "--file", tinymodel.Write(t).Modelfile)
	create.Env = append(create.Env, "OLLAMA_HOST="+address)
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, output)
	}
	return "http://" + address
}

// command prepares a program that the Makefile installs. It gets none of the user's settings or models.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(testkit.Root(), ".tools", program), args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// serve runs a server until the test ends, and returns the address that it prints.
func serve(t *testing.T, cmd *exec.Cmd) (address string) {
	t.Helper()
	log := testkit.Must(os.Create(filepath.Join(t.TempDir(), "server.log")))(t)
	defer log.Close()
	printed := func() string { return string(testkit.Must(os.ReadFile(log.Name()))(t)) }
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ollama runs the model in a child process
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; make test-models installs it", err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait() // it reports the kill
		if t.Failed() {
			text := printed()
			t.Logf("the end of the output of %s:\n%s", filepath.Base(cmd.Path), text[max(len(text)-2000, 0):])
		}
	})
	testkit.Eventually(t, cmd.Path+" listens", func() bool { return listening.MatchString(printed()) })
	return listening.FindStringSubmatch(printed())[1]
}
