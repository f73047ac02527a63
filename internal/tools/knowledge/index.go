package knowledge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/aura-gateway/aura/internal/content"
)

// parallelBatches is how many requests one index has at its embedder.
const parallelBatches = 4

var errIndexing = errors.New("indexing is under way")

// vector is empty until its text is embedded, and then has length 1.
type vector = atomic.Pointer[[]float32]

// index keeps one folder's vectors by their text, so that a text that is read again is not embedded again.
type index struct {
	// embedding is held by the one caller that is filling vectors in.
	embedding *semaphore.Weighted
	library   *Library
	reserved  int64

	// mu guards the fields below.
	mu         sync.Mutex
	byText     map[[sha256.Size]byte]*vector
	textBytes  int64
	dimensions int
}

func newIndex(library *Library) *index {
	return &index{embedding: semaphore.NewWeighted(1), library: library}
}

// assign gives each passage its vector, and forgets the texts that are gone.
func (x *index) assign(passages []passage, textBytes int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	kept := make(map[[sha256.Size]byte]*vector, len(passages))
	for i := range passages {
		key := sha256.Sum256([]byte(passages[i].embedded()))
		if kept[key] == nil {
			kept[key] = x.byText[key]
		}
		if kept[key] == nil {
			kept[key] = new(vector)
		}
		passages[i].vector = kept[key]
	}
	x.byText, x.textBytes = kept, textBytes
}

// missing lists a passage for each vector that is empty, or that has other dimensions than these
// because the server's model was changed. Dimensions of 0 match any.
func missing(passages []passage, dimensions int) (lacking []*passage) {
	listed := map[*vector]bool{}
	for i := range passages {
		p := &passages[i]
		if values := p.vector.Load(); (values == nil || dimensions != 0 && len(*values) != dimensions) && !listed[p.vector] {
			lacking, listed[p.vector] = append(lacking, p), true
		}
	}
	return lacking
}

// complete embeds what is missing and returns how many texts that was. What it got is kept even if it fails.
func (x *index) complete(ctx context.Context, embedder *embedder, passages []passage, dimensions int) (int, error) {
	if err := x.library.reserve(x, dimensions); err != nil {
		return 0, err
	}
	if len(missing(passages, dimensions)) == 0 {
		return 0, nil
	}
	embedded, err := x.embedMissing(ctx, embedder, passages, dimensions)
	if err != nil && ctx.Err() != nil {
		err = &content.Failure{Cause: errIndexing, Reason: fmt.Sprintf(
			"The store is still being indexed, with %d of %d passages to go. Try again later.", len(missing(passages, dimensions)), len(passages))}
	}
	return embedded, err
}

func (x *index) embedMissing(ctx context.Context, embedder *embedder, passages []passage, dimensions int) (int, error) {
	if err := x.embedding.Acquire(ctx, 1); err != nil {
		return 0, err
	}
	defer x.embedding.Release(1)
	var embedded atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelBatches)
	for batch := range slices.Chunk(missing(passages, dimensions), embedder.batchSize) {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			texts := make([]string, len(batch))
			for i, p := range batch {
				texts[i] = p.embedded()
			}
			vectors, err := embedder.embed(ctx, texts, forDocuments)
			if len(vectors) > 0 {
				if err := x.library.reserve(x, len(vectors[0])); err != nil {
					return err
				}
			}
			for i, values := range vectors {
				batch[i].vector.Store(new(normalize(values)))
			}
			embedded.Add(int64(len(vectors)))
			return err
		})
	}
	err := group.Wait()
	return int(embedded.Load()), err
}
