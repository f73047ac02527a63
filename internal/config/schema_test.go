package config

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/aura-gateway/aura/internal/testkit"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(testkit.Root(), "api", "agent.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// asWritten is a file as an editor sees it, with its templates in place.
func asWritten(t *testing.T, content string) map[string]any {
	t.Helper()
	values := map[string]any{}
	if err := toml.Unmarshal([]byte(content), &values); err != nil {
		t.Fatal(err)
	}
	return values
}

// everyShape holds each table in each of its forms.
func everyShape() []string {
	files := []string{
		demoStem + "[hitl]\ntimeout_secs = 5\nroute = {}",
		demoStem + "[hitl.route]\nmode = 'webhook'\nurl = 'https://example.com/'\nheaders = { a = 'b' }\nheaders_from_request = { a = 'b' }\ntool_headers_from_response = { a = 'b' }",
		httpStem + "headers = { a = 'b' }\nheaders_from_request = { a = 'b' }",
		stdioStem + "cmd = ['x']\nenv = { A = 'b' }",
		peersStem + "p = 'https://example.com/'\nq = { agent = 'a' }",
		peersStem + "p = { url = 'https://example.com/', headers = { a = 'b' }, headers_from_request = { a = 'b' } }",
		"[agent]\nname = 'a'\nremote = { card_url = 'https://example.com/', headers = { a = 'b' }, headers_from_request = { a = 'b' } }",
		httpStem + oauthKey,
		peersStem + "p = { url = 'https://example.com/', " + oauthKey + " }",
		"[agent]\nname = 'a'\nremote = { url = 'https://example.com/', " + oauthKey + " }",
		demoStem + "[orchestration]",
		demoStem + "[triggers.t]\nprompt = 'p'\nconversation = 'a.0'\nignore = ['b']\nnotify = { url = 'https://example.com/', headers = { a = 'b' } }",
		featuresOffFile,
	}
	files = append(files, knowledgeShapes...)
	for provider, needs := range map[string]string{
		"demo": "", "ollama": "", "bedrock": "region = 'r'",
		"openai": "api_key = 'k'", "openrouter": "api_key = 'k'", "anthropic": "api_key = 'k'", "gemini": "api_key = 'k'",
	} {
		llm := fmt.Sprintf("provider = '%s'\nmodel = 'm'\nprice = { input = 1, output = 2 }\n%s", provider, needs)
		files = append(files, bareStem+"[agent.llm]\n"+llm, demoStem+"[orchestration.worker.w]\n"+plainWorker+"[orchestration.worker.w.llm]\n"+llm, demoStem+"[[agent.fallback]]\n"+llm)
	}
	return files
}

func TestSchemaAndLoaderAgreeOnWholeFiles(t *testing.T) {
	t.Parallel()
	schema := compileSchema(t)
	for _, content := range slices.Concat(everyShape(), slices.Collect(maps.Values(warnedAgentFiles)), []string{fullAgentFile, manyPeers(64)}) {
		mustLoadAgent(t, content)
		if err := schema.Validate(asWritten(t, content)); err != nil {
			t.Errorf("%s\n%v", content, err)
		}
	}
	for _, bad := range badAgentFiles {
		if schema.Validate(asWritten(t, bad.content)) == nil {
			t.Errorf("the schema accepts:\n%s", bad.content)
		}
	}
}

// schemaKeys lists the keys under a schema as /a/b/c, with * for a name of the user's choice.
func schemaKeys(schema *jsonschema.Schema, parent string) (keys []string) {
	if schema == nil {
		return nil
	}
	children := map[string]*jsonschema.Schema{}
	maps.Copy(children, schema.Properties)
	if entry, isMap := schema.AdditionalProperties.(*jsonschema.Schema); isMap {
		children["*"] = entry
	}
	for name, child := range children {
		keys = append(append(keys, parent+"/"+name), schemaKeys(child, parent+"/"+name)...)
	}
	item, _ := schema.Items.(*jsonschema.Schema)
	for _, part := range append([]*jsonschema.Schema{schema.Ref, schema.Then, schema.Else, item}, schema.AllOf...) {
		keys = append(keys, schemaKeys(part, parent)...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func slashed(t *table, key string) string {
	return "/" + strings.NewReplacer(".", "/", "[0]", "").Replace(keyPath(t.path, key))
}

func fits(pattern, key string) bool {
	matched, _ := path.Match(pattern, key)
	return matched
}

func loadValues(values map[string]any) (*document, error) {
	doc := newDocument("file.toml", values)
	_, err := readAgent(doc)
	return doc, err
}

func TestSchemaAndLoaderKnowTheSameKeys(t *testing.T) {
	t.Parallel()
	inSchema := schemaKeys(compileSchema(t), "")
	inLoader := map[string]bool{}
	for _, content := range everyShape() {
		doc, _ := loadValues(asWritten(t, content))
		for _, table := range doc.tables {
			for key := range table.known {
				inLoader[slashed(table, key)] = true
			}
		}
	}
	loaderKeys := slices.Sorted(maps.Keys(inLoader))
	for _, key := range loaderKeys {
		if !slices.ContainsFunc(inSchema, func(pattern string) bool { return fits(pattern, key) }) {
			t.Errorf("only the loader knows %s", key)
		}
	}
	for _, pattern := range inSchema {
		if !slices.ContainsFunc(loaderKeys, func(key string) bool { return fits(pattern, key) }) {
			t.Errorf("only the schema knows %s", pattern)
		}
	}
}

// TestSchemaAndLoaderAgreeOnEveryKeyAndType gives each key that a table takes in any of its forms
// each kind of value in turn. Nil removes the key.
func TestSchemaAndLoaderAgreeOnEveryKeyAndType(t *testing.T) {
	t.Parallel()
	probes := []any{nil, "", "true", "low", "https://example.com/", false, int64(0), 1.0, 1.5, 3e9, []any{}, []any{"a"}, map[string]any{}}
	schema := compileSchema(t)
	inSchema, tried := schemaKeys(schema, ""), map[string]bool{}
	for _, content := range everyShape() {
		values := asWritten(t, content)
		doc, _ := loadValues(values)
		for _, table := range doc.tables {
			form := fmt.Sprint(table.path, table.known)
			if !table.present() || tried[form] {
				continue
			}
			tried[form] = true
			keys := append(table.keys(), "typo")
			for _, pattern := range inSchema {
				if key := path.Base(pattern); key != "*" && fits(pattern, slashed(table, key)) {
					keys = append(keys, key)
				}
			}
			for _, key := range keys {
				original := table.values[key]
				for _, probe := range append(probes, original) {
					table.values[key] = probe
					if probe == nil {
						delete(table.values, key)
					}
					_, loaderErr := loadValues(values)
					if schemaErr := schema.Validate(values); (loaderErr == nil) != (schemaErr == nil) {
						t.Errorf("%s = %#v in %v\nloader: %v\nschema: %v", slashed(table, key), probe, values, loaderErr, schemaErr)
					}
				}
			}
		}
	}
}
