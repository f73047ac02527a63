package gateway

import (
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

func FuzzPageTokens(f *testing.F) {
	f.Add(pageToken(store.Position{At: time.UnixMilli(1_800_000_000_000), ID: task.NewID(1)}))
	f.Add("LTEgeA")
	f.Fuzz(func(t *testing.T, token string) {
		position, ours := parsePageToken(token)
		if !ours {
			return
		}
		if again, ok := parsePageToken(pageToken(position)); !ok || again != position || position.At.Unix() < 0 {
			t.Fatalf("%q gave %v, and then %v", token, position, again)
		}
	})
}
