package config

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/content"
)

const (
	openAIEmbedder = "embedding_model = { provider = 'openai', model = 'e', api_key = 'k' }\n"
	folderStore    = "[[vector_stores]]\nname = 'runbooks'\ntype = 'in_memory'\n" + openAIEmbedder
	qdrantStore    = "[[vector_stores]]\nname = 'q'\ntype = 'qdrant'\ncollection_name = 'c'\n" +
		"embedding_model = { provider = 'bedrock', model = 'e', region = 'r', price = { input = 0.02 } }\n"
	bedrockStore = "[[vector_stores]]\nname = 'kb'\ntype = 'bedrock_kb'\nknowledge_base_id = 'ID'\nregion = 'r'\n"
)

var knowledgeShapes = []string{
	demoStem + "[[agent.skills.local]]\nsource = 's'",
	demoStem + folderStore,
	demoStem + qdrantStore + "url = 'https://example.com:6334'",
	demoStem + bedrockStore,
}

func TestKnowledgeKeysReachTheAgent(t *testing.T) {
	t.Parallel()
	got, warnings := mustLoadAgent(t, demoStem+"skills = { local = [{ source = 'a' }, { source = 'b' }] }\n"+
		"[tools]\nfilesystem = true\nfilesystem_root = '/srv'\n"+
		folderStore+"path = 'books'\ncontext_prefix = 'Runbooks'\ntimeout_secs = 5\n"+
		qdrantStore+"url = 'https://example.com:6334'\napi_key = 'key'\nca_file = 'ca.pem'\nvector_name = 'dense'\n"+
		bedrockStore+"managed = true\nprofile = 'p'\nbase_url = 'https://example.com'\n")
	want := Knowledge{SkillFolders: []string{"a", "b"}, FilesystemRoot: "/srv", VectorStores: []VectorStore{
		{
			Name: "runbooks", Type: StoreInMemory, Path: "books", ContextPrefix: "Runbooks", Timeout: 5 * time.Second,
			Embedder: Embedder{Provider: "openai", Model: "e", APIKey: "k"},
		},
		{
			Name: "q", Type: StoreQdrant, Timeout: time.Minute, URL: "https://example.com:6334", Collection: "c", APIKey: "key", CAFile: "ca.pem",
			VectorName: "dense", Embedder: Embedder{Provider: "bedrock", Model: "e", Region: "r", Price: &content.Price{Input: 0.02}},
		},
		{Name: "kb", Type: StoreBedrockKB, Timeout: time.Minute, KnowledgeBaseID: "ID", Region: "r", Profile: "p", BaseURL: "https://example.com", Managed: true},
	}}
	if diff := cmp.Diff(want, got.Knowledge); diff != "" || len(warnings) > 0 {
		t.Errorf("warnings %q\n%s", warnings, diff)
	}
}

func TestKnowledgeKeysThatWarn(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		folderStore:                                     "vector_stores[0].path: is not set",
		"[tools]\nfilesystem = true":                    "set filesystem_root",
		"[tools]\nfilesystem_root = '/srv'":             "set filesystem = true",
		qdrantStore + "url = 'http://example.com:6333'": "speaks gRPC",
	} {
		got, warnings := mustLoadAgent(t, demoStem+content)
		if len(warnings) != 1 || !strings.Contains(warnings[0], want) || got.Knowledge.FilesystemRoot != "" {
			t.Errorf("%s\ngave %q and the root %q, want a warning with %q and no root", content, warnings, got.Knowledge.FilesystemRoot, want)
		}
	}
}

func TestBadVectorStores(t *testing.T) {
	t.Parallel()
	for content, problem := range map[string]string{
		bedrockStore + bedrockStore:                                   "vector_stores[1].name: is also the name",
		qdrantStore + "url = 'https://example.com/collections'":       "vector_stores[0].url: must be only",
		qdrantStore + "url = 'http://example.com'\nca_file = 'c.pem'": "vector_stores[0].ca_file: needs a url",
	} {
		path := fileWith(t, demoStem+content)
		_, _, err := LoadAgents([]string{path}, sampleEnv)
		wantProblem(t, err, path, problem)
	}
}
