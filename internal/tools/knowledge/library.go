// Package knowledge lets a model search vector stores: a folder that is indexed in memory, a Qdrant
// collection or a Bedrock knowledge base.
package knowledge

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"weak"

	"google.golang.org/grpc"

	"github.com/aura-gateway/aura/internal/config"
)

// Library opens stores, and keeps what they share between agents and across reloads.
type Library struct {
	client *http.Client
	logger *slog.Logger
	// maxIndexBytes bounds all indexes together.
	maxIndexBytes int64

	// mu guards the maps, and what each index has reserved. An index lasts while an agent or a running turn has it.
	mu          sync.Mutex
	indexes     map[indexKey]weak.Pointer[index]
	connections map[qdrantAddress]*grpc.ClientConn
}

// indexKey leaves out the embedder's credentials, so that a new key embeds nothing.
type indexKey struct {
	dir, provider, model, baseURL string
}

// NewLibrary returns a library that has opened nothing.
func NewLibrary(client *http.Client, logger *slog.Logger) *Library {
	return &Library{
		client: client, logger: logger, maxIndexBytes: config.MaxIndexBytes(),
		indexes: map[indexKey]weak.Pointer[index]{}, connections: map[qdrantAddress]*grpc.ClientConn{},
	}
}

// Open checks a store's settings and reads its folder, if it has one. It opens no connection.
func (l *Library) Open(ctx context.Context, cfg config.VectorStore, agentID string) (*Store, error) {
	store := &Store{cfg: cfg, logger: l.logger.With("agent", agentID, "vector_store", cfg.Name)}
	var err error
	switch cfg.Type {
	case config.StoreInMemory:
		store.backend, err = l.openFolder(ctx, cfg, store.logger)
	case config.StoreQdrant:
		store.backend, err = l.openQdrant(ctx, cfg)
	default:
		store.backend, err = openKnowledgeBase(ctx, cfg, l.client)
	}
	if err != nil {
		return nil, fmt.Errorf("vector store %q: %w", cfg.Name, err)
	}
	return store, nil
}

func (l *Library) index(cfg config.VectorStore) *index {
	key := indexKey{cfg.Path, cfg.Embedder.Provider, cfg.Embedder.Model, cfg.Embedder.BaseURL}
	l.mu.Lock()
	defer l.mu.Unlock()
	found := l.indexes[key].Value()
	if found == nil {
		found = newIndex(l)
		l.indexes[key] = weak.Make(found)
	}
	return found
}

// Close ends every connection.
func (l *Library) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, connection := range l.connections {
		_ = connection.Close() // it is of no further use either way
	}
	clear(l.connections)
}
