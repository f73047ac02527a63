package config

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/aura-gateway/aura/internal/testkit"
)

// canary stands for a secret. No error or warning may show it.
const canary = "canary-5ecret-0123456789"

func envOf(variables map[string]string) Env {
	return func(name string) (string, bool) {
		value, set := variables[name]
		return value, set
	}
}

var sampleEnv = envOf(map[string]string{"SECRET": canary, "EMPTY": "", "YES": "true", "TWO_LINES": canary + "\nmore"})

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.toml")
	testkit.WriteFile(t, path, content)
	return path
}

func LoadAgents(paths []string, env Env) ([]*Agent, []string, error) {
	return AgentFiles{Paths: paths, Env: env}.Load()
}

func mustLoadAgent(t *testing.T, content string) (*Agent, []string) {
	t.Helper()
	agents, warnings, err := LoadAgents([]string{fileWith(t, content)}, sampleEnv)
	if err != nil {
		t.Fatal(err)
	}
	return agents[0], warnings
}

func wantProblem(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("error lacks %q:\n%v", phrase, err)
		}
	}
	if strings.Contains(err.Error(), canary) {
		t.Errorf("error shows a secret:\n%v", err)
	}
}

func demoNamed(name string) string {
	return "[agent]\nname = '" + name + "'\n[agent.llm]\nprovider = 'demo'\n"
}

func loadedIDs(t *testing.T, paths ...string) string {
	t.Helper()
	agents, _, err := LoadAgents(paths, sampleEnv)
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, agent := range agents {
		ids = append(ids, agent.ID)
	}
	return strings.Join(ids, " ")
}

func mustLink(t *testing.T, target, link string) {
	t.Helper()
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
}

func TestFolderLoadsItsOwnTOMLFilesInOrder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"b.TOML": demoNamed("b"), "a.toml": demoNamed("a"), "nested.toml/c.toml": demoNamed("c"),
		"._a.toml": "\x00\x05", "a.toml.bak": "junk", "README.md": "junk",
	} {
		testkit.WriteFile(t, filepath.Join(dir, name), content)
	}
	if got := loadedIDs(t, fileWith(t, demoNamed("z")), dir); got != "z a b" {
		t.Errorf("loaded %q", got)
	}
}

func TestConfigMapMount(t *testing.T) {
	t.Parallel()
	dir, version := t.TempDir(), "..2027_01_02_03_04_05.123"
	mustLink(t, version, filepath.Join(dir, "..data"))
	for _, name := range []string{"a", "b"} {
		testkit.WriteFile(t, filepath.Join(dir, version, name+".toml"), demoNamed(name))
		mustLink(t, filepath.Join("..data", name+".toml"), filepath.Join(dir, name+".toml"))
	}
	if got := loadedIDs(t, dir); got != "a b" {
		t.Errorf("loaded %q", got)
	}

	mustLink(t, "..data/gone.toml", filepath.Join(dir, "gone.toml"))
	_, _, err := LoadAgents([]string{dir}, sampleEnv)
	wantProblem(t, err, "gone.toml")
}

func TestPathsThatHoldNoAgent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, _, err := LoadAgents([]string{dir}, sampleEnv)
	wantProblem(t, err, dir, "no .toml files")

	_, _, err = LoadAgents([]string{filepath.Join(dir, "config.toml")}, sampleEnv)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}

	_, _, err = LoadAgents([]string{fileWith(t, strings.Repeat("\n", maxFileBytes+1))}, sampleEnv)
	wantProblem(t, err, "larger than 16 MiB")
}

func TestEveryFilesProblemsAreReportedTogether(t *testing.T) {
	t.Parallel()
	first, second := fileWith(t, demoNamed("a")+"one = 1\ntwo = 2"), fileWith(t, demoNamed("b")+"three = 3")
	_, _, err := LoadAgents([]string{first, second}, sampleEnv)
	wantProblem(t, err, first+": agent.llm.one", first+": agent.llm.two", second+": agent.llm.three")
}

func TestIDsAcrossFiles(t *testing.T) {
	t.Parallel()
	aliased := fileWith(t, "[agent]\nname = 'Long Name'\nalias = 'short'\nllm = { provider = 'demo' }")
	calling := func(id string) string {
		return fileWith(t, demoNamed("caller")+"[external_agents]\nhelper = { agent = '"+id+"' }")
	}
	if got := loadedIDs(t, calling("short"), aliased); got != "caller short" {
		t.Errorf("loaded %q", got)
	}
	_, _, err := LoadAgents([]string{calling("Long Name"), aliased}, sampleEnv)
	wantProblem(t, err, "external_agents.helper.agent", `"Long Name"`)

	twin := fileWith(t, demoNamed("short"))
	_, _, err = LoadAgents([]string{aliased, twin}, sampleEnv)
	wantProblem(t, err, aliased, twin, `"short" is already used`)
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	const plain = "[agent]\nname = 'Café'\nsystem_prompt = '''\nOne.\nTwo 🙂'''\n[agent.llm]\nprovider = 'demo'\n"
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	want, _ := mustLoadAgent(t, plain)
	for name, content := range map[string]string{
		"byte order mark": "\ufeff" + plain,
		"CRLF":            windows,
		"UTF-16 LE":       inUTF16("\ufeff"+windows, binary.LittleEndian),
		"UTF-16 BE":       inUTF16("\ufeff"+plain, binary.BigEndian),
		"blank lines":     "\n \t\n" + plain + "\n\n",
	} {
		got, _ := mustLoadAgent(t, content)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Agent{}, "File", "Revision")); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	for _, content := range []string{strings.Replace(plain, "é", "\xe9", 1), inUTF16(plain, binary.LittleEndian)} {
		_, _, err := LoadAgents([]string{fileWith(t, content)}, sampleEnv)
		wantProblem(t, err, "file.toml:", "UTF-8")
	}
}

func TestAPeerCannotShareAToolServersName(t *testing.T) {
	t.Parallel()
	_, _, err := LoadAgents([]string{fileWith(t, demoNamed("a")+`
[mcp.servers.search]
transport = "stdio"
cmd = ["search"]
[external_agents]
search = "https://example.com/a2a"
`)}, envOf(nil))
	wantProblem(t, err, "external_agents.search", "also the name of an MCP server")
}
