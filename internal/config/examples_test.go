package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

// secretsOnly sets every key and token, each to its own value, and leaves the rest to their defaults.
func secretsOnly(name string) (string, bool) {
	return name + "-0123456789", strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "_TOKEN")
}

func mustRead(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestShippedExamples(t *testing.T) {
	t.Parallel()
	dir, schema := filepath.Join(testkit.Root(), "configs"), compileSchema(t)
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	unshown := slices.Clone(providerNames)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Name() == "tenants.toml" {
			if _, err := LoadTenants(path, secretsOnly); err != nil {
				t.Error(err)
			}
			continue
		}
		agents, warnings, err := LoadAgents([]string{path}, secretsOnly)
		if err != nil || len(warnings) > 0 {
			t.Errorf("%s: %v %q", path, err, warnings)
		}
		for _, agent := range agents {
			if err := schema.Validate(asWritten(t, mustRead(t, agent.File))); err != nil {
				t.Errorf("%s: %v", agent.File, err)
			}
			unshown = slices.DeleteFunc(unshown, func(provider string) bool { return agent.LLM != nil && agent.LLM.Provider == provider })
		}
	}
	if len(unshown) > 0 {
		t.Errorf("no example for %q", unshown)
	}
}

func TestExampleInTheManualLoads(t *testing.T) {
	t.Parallel()
	page := mustRead(t, filepath.Join(testkit.Root(), "docs", "agents.md"))
	blocks := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no example")
	}
	for _, block := range blocks {
		if _, _, err := LoadAgents([]string{fileWith(t, block[1])}, secretsOnly); err != nil {
			t.Error(err)
		}
	}
}
