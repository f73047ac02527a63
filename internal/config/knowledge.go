package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aura-gateway/aura/internal/content"
)

// The types of a vector store.
const (
	StoreInMemory  = "in_memory"
	StoreQdrant    = "qdrant"
	StoreBedrockKB = "bedrock_kb"
)

const (
	defaultSearchTimeout = time.Minute
	qdrantRESTPort       = "6333"
)

// Knowledge is what an agent may look up with the built-in tools.
type Knowledge struct {
	// SkillFolders each hold a folder for each skill. The first to have a name wins it.
	SkillFolders []string
	VectorStores []VectorStore
	// FilesystemRoot is empty unless the file tools are on.
	FilesystemRoot string
}

// Unpriced names the embedding models that have no price.
func (k *Knowledge) Unpriced() (models []string) {
	for _, store := range k.VectorStores {
		if store.Embedder.Model != "" && store.Embedder.Price == nil {
			models = append(models, store.Embedder.Model)
		}
	}
	return models
}

// VectorStore is one [[vector_stores]] table.
type VectorStore struct {
	Name, Type    string
	ContextPrefix string
	// Timeout bounds each search.
	Timeout time.Duration
	// Embedder is zero for a Bedrock knowledge base, which has its own.
	Embedder Embedder

	// Path is an in_memory store's folder, or empty for a store with nothing in it.
	Path string

	// These are for Qdrant. VectorName is empty for the collection's default vector.
	URL, Collection, VectorName, APIKey, CAFile string

	// These are for a Bedrock knowledge base.
	KnowledgeBaseID, Region, Profile, BaseURL string
	Managed                                   bool
}

// Embedder is an embedding_model table.
type Embedder struct {
	Provider, Model, APIKey string
	// BaseURL is empty for the provider's own address.
	BaseURL string
	// Region and Profile are for Bedrock.
	Region, Profile string
	// Price is nil if none is set.
	Price *content.Price
}

func readKnowledge(root, agent *table) Knowledge {
	knowledge := Knowledge{SkillFolders: readSkillFolders(agent.table("skills")), FilesystemRoot: readTools(root.table("tools"))}
	for i, values := range root.tableList("vector_stores") {
		t := root.doc.newTable(fmt.Sprintf("vector_stores[%d]", i), values)
		store := readVectorStore(t)
		if slices.ContainsFunc(knowledge.VectorStores, func(other VectorStore) bool { return other.Name == store.Name }) {
			t.fail("name", "is also the name of an earlier store")
		}
		knowledge.VectorStores = append(knowledge.VectorStores, store)
	}
	return knowledge
}

// readSkillFolders reads a skills table. It returns nil only if the table has no list, so that an empty
// list can differ from none.
func readSkillFolders(t *table) []string {
	sources := t.tableList("local")
	if sources == nil {
		return nil
	}
	folders := make([]string, len(sources))
	for i, values := range sources {
		folders[i] = t.doc.newTable(fmt.Sprintf("%s.local[%d]", t.path, i), values).word("source")
	}
	return folders
}

func readTools(t *table) (filesystemRoot string) {
	if len(t.texts("custom_tools")) > 0 {
		t.warn("custom_tools", "has no effect: tools come from [mcp.servers] and [external_agents]")
	}
	on, root := t.flag("filesystem", false), strings.TrimSpace(t.text("filesystem_root"))
	switch {
	case on && root == "":
		t.warn("filesystem", "has no effect: set filesystem_root to the one folder that the file tools may read")
	case root != "" && !t.has("filesystem"):
		t.warn("filesystem_root", "has no effect: set filesystem = true")
	case on:
		return root
	}
	return ""
}

func readVectorStore(t *table) VectorStore {
	store := VectorStore{
		Name: t.word("name"), Type: t.kind("type", StoreInMemory, StoreQdrant, StoreBedrockKB),
		ContextPrefix: t.text("context_prefix"), Timeout: t.timeout(defaultSearchTimeout),
	}
	switch store.Type {
	case StoreInMemory:
		store.Embedder, store.Path = readEmbedder(t), strings.TrimSpace(t.text("path"))
		if store.Path == "" {
			t.warn("path", "is not set, so the store is empty; name a folder of text and Markdown files")
		}
	case StoreQdrant:
		store.Embedder, store.Collection, store.VectorName = readEmbedder(t), t.word("collection_name"), t.text("vector_name")
		store.APIKey, store.CAFile = t.headerValue("api_key", t.text("api_key")), t.text("ca_file")
		store.URL = readQdrantURL(t, store.CAFile)
	case StoreBedrockKB:
		store.KnowledgeBaseID, store.Region, store.Profile = t.word("knowledge_base_id"), t.word("region"), t.text("profile")
		store.BaseURL, store.Managed = readBaseURL(t), t.flag("managed", false)
	}
	return store
}

var originOnly = regexp.MustCompile(`^[^/]+//[^/?@]+/?$`)

func readQdrantURL(t *table, caFile string) string {
	text, parsed := t.endpoint("url")
	switch {
	case parsed == nil:
	case !originOnly.MatchString(text):
		t.fail("url", "must be only a scheme, a host and a port, such as https://qdrant.example.com:6334")
	case caFile != "" && parsed.Scheme != "https":
		t.fail("ca_file", "needs a url that starts with https://")
	case parsed.Port() == qdrantRESTPort:
		t.warn("url", "has the port of Qdrant's REST API; the gateway speaks gRPC, which is usually on 6334")
	}
	return text
}

func readEmbedder(store *table) Embedder {
	t := store.table("embedding_model")
	if !store.require("embedding_model") || !t.present() {
		return Embedder{}
	}
	embedder := Embedder{Provider: t.kind("provider", ProviderOpenAI, ProviderBedrock), Model: t.word("model"), BaseURL: readBaseURL(t)}
	if price := t.table("price"); price.present() {
		price.require("input")
		embedder.Price = &content.Price{Input: price.dollars("input", 0)}
	}
	switch embedder.Provider {
	case ProviderOpenAI:
		embedder.APIKey = t.headerValue("api_key", t.word("api_key"))
	case ProviderBedrock:
		embedder.Region, embedder.Profile = t.word("region"), t.text("profile")
	}
	return embedder
}
