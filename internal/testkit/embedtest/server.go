// Package embedtest is an OpenAI-compatible embeddings server on loopback. Texts are near if they share words,
// and each word is a token.
package embedtest

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/aura-gateway/aura/internal/config"
)

// What the server takes, and the size of its vectors.
const (
	APIKey     = "sk-embedtest-0123456789"
	Model      = "test-embedder"
	Dimensions = 256
)

// Server is a running server.
type Server struct {
	// URL is the base_url of the API.
	URL string

	mu       sync.Mutex
	embedded []string
	refuse   func(texts []string) (status int, message string)
}

// Vector counts a text's words, each in the dimension of its hash.
func Vector(text string) []float32 {
	vector := make([]float32, Dimensions)
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		vector[crc32.ChecksumIEEE([]byte(word))%Dimensions]++
	}
	return vector
}

// Start serves until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/embeddings", s.serve)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model string
		Input []string
	}
	s.mu.Lock()
	refuse := s.refuse
	s.mu.Unlock()
	status, message := 0, ""
	switch err := json.NewDecoder(r.Body).Decode(&request); {
	case r.Header.Get("Authorization") != "Bearer "+APIKey:
		status, message = http.StatusUnauthorized, "Incorrect API key provided: "+r.Header.Get("Authorization")
	case err != nil || len(request.Input) == 0 || slices.Contains(request.Input, ""):
		status, message = http.StatusBadRequest, "'$.input' is invalid."
	case request.Model != Model:
		status, message = http.StatusNotFound, "The model does not exist."
	case refuse != nil:
		status, message = refuse(request.Input)
	}
	if status != 0 {
		http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, message), status)
		return
	}
	// Backwards, since only the index says which text a vector is of.
	var data []any
	usage := map[string]int{"prompt_tokens": len(strings.Fields(strings.Join(request.Input, " ")))}
	for i, text := range slices.Backward(request.Input) {
		data = append(data, map[string]any{"object": "embedding", "index": i, "embedding": Vector(text)})
	}
	s.mu.Lock()
	s.embedded = append(s.embedded, request.Input...)
	s.mu.Unlock()
	_ = json.NewEncoder(w).Encode(map[string]any{"object": "list", "model": Model, "data": data, "usage": usage}) // the client may have gone
}

// Refuse has each later request judged first. A status of 0 lets it through, and so does a nil function.
func (s *Server) Refuse(judge func(texts []string) (status int, message string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuse = judge
}

// Take returns the texts that were embedded since it was last called, sorted.
func (s *Server) Take() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	texts := s.embedded
	s.embedded = nil
	slices.Sort(texts)
	return texts
}

// Embedder is the embedding_model table for this server, for tests in one process.
func (s *Server) Embedder() config.Embedder {
	return config.Embedder{Provider: config.ProviderOpenAI, Model: Model, APIKey: APIKey, BaseURL: s.URL}
}

// StoreTOML is an in_memory store of a folder, for an agent file.
func (s *Server) StoreTOML(name, path string) string {
	return fmt.Sprintf("\n[[vector_stores]]\nname = %q\ntype = 'in_memory'\npath = %q\n"+
		"embedding_model = { provider = 'openai', model = %q, api_key = %q, base_url = %q }\n", name, path, Model, APIKey, s.URL)
}
