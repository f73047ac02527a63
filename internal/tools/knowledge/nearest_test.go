package knowledge

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
)

func constantEmbedder(values []float32) func(context.Context, []string, purpose) ([][]float32, int64, error) {
	return func(_ context.Context, texts []string, _ purpose) ([][]float32, int64, error) {
		return slices.Repeat([][]float32{values}, len(texts)), 0, nil
	}
}

func randomVector(random *rand.Rand, dimensions int) []float32 {
	values := make([]float32, dimensions)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return normalize(values)
}

func randomPassages(random *rand.Rand, count, dimensions int) []passage {
	passages := make([]passage, count)
	for i := range passages {
		passages[i] = passage{section: section{line: i, text: "text"}, document: &document{path: "a.md"}, vector: new(vector)}
		passages[i].vector.Store(new(randomVector(random, dimensions)))
	}
	return passages
}

func TestNearestAgreesWithSortingEveryPassage(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	passages, target := randomPassages(random, 3*minShare, 21), randomVector(random, 21)
	cosines, order := make([]float64, len(passages)), make([]int, len(passages))
	for i, p := range passages {
		order[i] = i
		for d, value := range *p.vector.Load() {
			cosines[i] += float64(value) * float64(target[d])
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(cosines[b], cosines[a]) })
	var got []int
	for _, found := range nearest(passages, target, query{Limit: maxLimit}) {
		got = append(got, found.passage.line)
		if want := cosines[found.passage.line]; math.Abs(float64(found.score)-want) > 1e-5 {
			t.Errorf("a score is %f, want %f", found.score, want)
		}
	}
	same(t, "the nearest", got, order[:maxLimit])
}

// BenchmarkSearch is a whole call of the tool over 10,000 passages, with an embedder that takes no time.
func BenchmarkSearch(b *testing.B) {
	for _, dimensions := range []int{768, 1024, 1536, 3072} {
		b.Run(fmt.Sprint(dimensions), func(b *testing.B) {
			random := rand.New(rand.NewPCG(5, 6))
			store := newTestLibrary(b).open(b, config.VectorStore{})
			folder := store.backend.(*folderStore)
			folder.passages, folder.embedder.request = randomPassages(random, 10_000, dimensions), constantEmbedder(randomVector(random, dimensions))
			for b.Loop() {
				wantFound(b, store, `{"query":"disk full"}`, "total_found", "5")
			}
		})
	}
}
