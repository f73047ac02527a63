package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

// versionOf is an agent file from "id version [id that it refers to]".
func versionOf(summary string) string {
	words := strings.Fields(summary)
	if len(words) < 2 {
		return summary
	}
	content := "[agent]\nname = '" + words[0] + "'\ndescription = '" + words[1] + "'\nllm = { provider = 'demo' }\n"
	if len(words) > 2 {
		content += "[external_agents]\nhelper = { agent = '" + words[2] + "' }"
	}
	return content
}

func summaryOf(agents []*Agent) string {
	var summaries []string
	for _, a := range agents {
		summaries = append(summaries, a.ID+a.Description)
	}
	slices.Sort(summaries)
	return strings.Join(summaries, " ")
}

func TestAFaultHoldsBackOnlyItsOwnFile(t *testing.T) {
	t.Parallel()
	const broken, deleted = "[[[", ""
	type files = map[string]string
	// Beside these edits, z always goes from version 1 to 2.
	for name, test := range map[string]struct {
		edits         files
		want, problem string
	}{
		"broken":                     {files{"b": broken}, "a1 b1 c1 d1", "b.toml:1"},
		"new and broken":             {files{"e": broken}, "a1 b1 c1 d1", "e.toml:1"},
		"refused by the check":       {files{"b": "b unbuildable"}, "a1 b1 c1 d1", "cannot be built"},
		"deleted":                    {files{"c": deleted}, "a1 b1 d1", ""},
		"renamed":                    {files{"b": deleted, "e": "b 2"}, "a1 b2 c1 d1", ""},
		"ids swapped":                {files{"a": "b 2", "b": "a 3"}, "a3 b2 c1 d1", ""},
		"id taken by a new file":     {files{"0": "b 9", "b": "b 2"}, "a1 b2 c1 d1", `0.toml: the agent id "b" is already used by`},
		"id taken by an edit":        {files{"a": "b 9"}, "a1 b1 c1 d1", `a.toml: the agent id "b"`},
		"id of a broken file":        {files{"b": broken, "e": "b 9"}, "a1 b1 c1 d1", `e.toml: the agent id "b"`},
		"id of a refused edit":       {files{"a": "b 9", "e": "a 9"}, "a1 b1 c1 d1", `e.toml: the agent id "a"`},
		"two new claims":             {files{"e": "x 1", "f": "x 2"}, "a1 b1 c1 d1", `f.toml: the agent id "x"`},
		"id of an agent in code":     {files{"a": "coded 1"}, "a1 b1 c1 d1", `two agents have the id "coded"`},
		"refers to a broken file":    {files{"b": broken, "c": "c 2 b"}, "a1 b1 c2 d1", "b.toml:1"},
		"refers to nothing":          {files{"c": "c 2 x"}, "a1 b1 c1 d1", `c.toml: external_agents.helper.agent: no loaded agent has the id "x"`},
		"refers to a refused file":   {files{"c": "c 2 e", "e": "e 1 x"}, "a1 b1 c1 d1", `the id "e"`},
		"refer to each other":        {files{"e": "e 1 f", "f": "f 1 e"}, "a1 b1 c1 d1 e1 f1", ""},
		"deleted though referred to": {files{"b": deleted}, "a1 c1 d1", "c.toml: external_agents"},
		"default deleted":            {files{"d": deleted}, "a1 b1 c1 d1", "DEFAULT_AGENT"},
		"default takes another id":   {files{"d": "x 2"}, "a1 b1 c1 d1", "DEFAULT_AGENT"},
		"default moves":              {files{"d": deleted, "e": "d 2"}, "a1 b1 c1 d2", ""},
		"default moves and fails":    {files{"d": deleted, "e": "d 2 x"}, "a1 b1 c1 d1", "DEFAULT_AGENT"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			loader := AgentFiles{Paths: []string{dir}, Env: sampleEnv, Reserved: []string{"coded"}, DefaultAgent: "d", Check: func(a *Agent) error {
				if a.Description == "unbuildable" {
					return errors.New("cannot be built")
				}
				return nil
			}}
			load := func(edits files) (err error) {
				for file, summary := range edits {
					if path := filepath.Join(dir, file+".toml"); summary != deleted {
						testkit.WriteFile(t, path, versionOf(summary))
					} else if err := os.Remove(path); err != nil {
						t.Fatal(err)
					}
				}
				loader.InService, _, err = loader.Load()
				return err
			}
			if err := load(files{"a": "a 1", "b": "b 1", "c": "c 1 b", "d": "d 1", "z": "z 1"}); err != nil {
				t.Fatal(err)
			}
			test.edits["z"] = "z 2"
			for _, edits := range []files{test.edits, nil} { // loading again changes nothing
				if err := load(edits); test.problem != "" {
					wantProblem(t, err, test.problem)
				} else if err != nil {
					t.Error(err)
				}
				if got, want := summaryOf(loader.InService), test.want+" z2"; got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
			loader.InService = nil
			if err := load(nil); err == nil && test.problem != "" && test.problem != "DEFAULT_AGENT" {
				t.Error("start-up took the fault")
			}
		})
	}
}

func TestAPathThatIsGoneOrEmptyKeepsItsAgents(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	for file, summary := range map[string]string{"a.toml": "a 1", "gone/b.toml": "b 1", "emptied/c.toml": "c 1", "d.toml": "d 1"} {
		testkit.WriteFile(t, in(file), versionOf(summary))
	}
	loader := AgentFiles{Paths: []string{in("a.toml"), in("gone") + "/", in("emptied"), in("d.toml")}, Env: sampleEnv}
	var err error
	loader.InService, _, err = loader.Load()
	if err := errors.Join(err, os.Remove(in("a.toml")), os.RemoveAll(in("gone")), os.Remove(in("emptied/c.toml"))); err != nil {
		t.Fatal(err)
	}
	testkit.WriteFile(t, in("d.toml"), versionOf("d 2"))
	agents, _, err := loader.Load()
	wantProblem(t, err, in("a.toml"), in("gone"), in("emptied"))
	if got := summaryOf(agents); got != "a1 b1 c1 d2" {
		t.Errorf("got %s", got)
	}
}
