package makers

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

var (
	modelName = regexp.MustCompile(`\b(?:gpt-\d|o\d-|claude-(?:\d|[a-z]+-\d)|gemini-\d)(?:[\w.-]*\w)?`)
	// Bedrock adds a revision to Claude's name.
	bedrockRevision = regexp.MustCompile(`-v\d+$`)
)

// notes has an entry for each model in the SDKs: its deprecation note, or nothing.
type notes map[string]string

// readSDKs reads the versions in go.mod, so updating them brings the makers' news.
func readSDKs(t *testing.T) notes {
	listed := notes{}
	for module, file := range map[string]string{
		"github.com/openai/openai-go/v3":            "shared/shared.go",
		"github.com/anthropics/anthropic-sdk-go/v2": "message.go",
		"google.golang.org/genai":                   "interactions/models/interactions/model.go",
	} {
		output, err := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module).Output()
		var download struct{ Dir string }
		if err != nil || json.Unmarshal(output, &download) != nil {
			t.Fatalf("finding %s: %v\n%s", module, err, output)
		}
		source, err := parser.ParseFile(token.NewFileSet(), filepath.Join(download.Dir, file), nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(source) {
			if constant, ok := node.(*ast.ValueSpec); ok && len(constant.Values) == 1 {
				listed.add(constant)
			}
		}
	}
	return listed
}

func (n notes) add(constant *ast.ValueSpec) {
	literal, ok := constant.Values[0].(*ast.BasicLit)
	if !ok {
		return
	}
	if name, err := strconv.Unquote(literal.Value); err == nil && n[name] == "" {
		_, note, _ := strings.Cut(constant.Doc.Text(), "Deprecated: ")
		n[name] = strings.Join(strings.Fields(note), " ")
	}
}

// problem is empty for a model that its maker lists and has no plan to retire.
func (n notes) problem(name string) string {
	if strings.HasPrefix(name, "claude") {
		// OpenRouter writes a version with a dot.
		name = strings.ReplaceAll(bedrockRevision.ReplaceAllString(name, ""), ".", "-")
	}
	note, listed := n[name]
	if !listed {
		return "Its maker's SDK does not list it."
	}
	return note
}

// shownToUsers leaves out tests and the providers, which name old models in order to suit them. The rest of
// internal is read too, for its help texts and pages.
func shownToUsers(path string) bool {
	return !strings.HasSuffix(path, "_test.go") && !slices.ContainsFunc([]string{"internal/provider/", "internal/testkit/"},
		func(folder string) bool { return strings.HasPrefix(path, folder) })
}

func TestEveryExampleNamesAModelThatIsServed(t *testing.T) {
	listed, root, found := readSDKs(t), os.DirFS(testkit.Root()), 0
	check := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !shownToUsers(path) {
			return err
		}
		text, err := fs.ReadFile(root, path)
		for _, name := range modelName.FindAllString(string(text), -1) {
			found++
			if problem := listed.problem(name); problem != "" {
				t.Errorf("%s names %s. %s", path, name, problem)
			}
		}
		return err
	}
	for _, start := range []string{"README.md", "docker-compose.yml", "api", "cmd", "configs", "deploy", "docs", "internal", "pkg"} {
		if err := fs.WalkDir(root, start, check); err != nil {
			t.Fatal(err)
		}
	}
	if found < 10 {
		t.Errorf("found only %d names, so the search is broken", found)
	}
}

func TestRetiredModelsAreNoticed(t *testing.T) {
	listed := readSDKs(t)
	for _, line := range []string{
		"--model gpt-5 ", `model = "gpt-5-mini"`, "`o4-mini`", "Use claude-opus-4-5.", "anthropic/claude-sonnet-4.5",
		"us.anthropic.claude-3-5-haiku-20241022-v1:0", "gemini-1.5-flash",
	} {
		if name := modelName.FindString(line); name == "" || listed.problem(name) == "" {
			t.Errorf("in %q, the name %q passes", line, name)
		}
	}
}
