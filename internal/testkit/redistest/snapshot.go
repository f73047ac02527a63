package redistest

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// Snapshot is a server's lasting keys, in a form that survives being kept as JSON.
type Snapshot struct {
	Hashes map[string]map[string]string
	// Binary has the fields of hashes whose values are not text.
	Binary     map[string]map[string][]byte `json:",omitempty"`
	SortedSets map[string]map[string]float64
}

// Snapshot leaves out keys that expire, which would be gone by the time of a later release.
func (s *Server) Snapshot(t testing.TB) Snapshot {
	taken := Snapshot{Hashes: map[string]map[string]string{}, Binary: map[string]map[string][]byte{}, SortedSets: map[string]map[string]float64{}}
	for _, key := range s.Keys(t, "*") {
		switch {
		case s.Do(t, "ttl", key) != int64(-1):
		case s.Do(t, "type", key) == "hash":
			for field, value := range s.Client.HGetAll(t.Context(), key).Val() {
				if utf8.ValidString(value) {
					put(taken.Hashes, key, field, value)
				} else {
					put(taken.Binary, key, field, []byte(value))
				}
			}
		default:
			for _, entry := range s.Client.ZRangeWithScores(t.Context(), key, 0, -1).Val() {
				put(taken.SortedSets, key, entry.Member.(string), entry.Score)
			}
		}
	}
	return taken
}

func put[V any](keys map[string]map[string]V, key, field string, value V) {
	if keys[key] == nil {
		keys[key] = map[string]V{}
	}
	keys[key][field] = value
}

// Restore writes a snapshot's keys. What is scheduled for the waiting tasks is put off for good, since their
// deadlines may have passed while the snapshot was kept.
func (s *Server) Restore(t testing.TB, taken Snapshot, waiting ...string) {
	for key, fields := range taken.Hashes {
		for field, value := range fields {
			s.Do(t, "hset", key, field, value)
		}
	}
	for key, fields := range taken.Binary {
		for field, value := range fields {
			s.Do(t, "hset", key, field, value)
		}
	}
	for key, scores := range taken.SortedSets {
		for member, score := range scores {
			if slices.ContainsFunc(waiting, func(id string) bool { return strings.HasPrefix(member, id) }) {
				const farFuture = 4e12
				score = farFuture
			}
			s.Do(t, "zadd", key, score, member)
		}
	}
}
