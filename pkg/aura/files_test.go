package aura_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/pkg/aura"
)

func TestReloadTakesANewCreationTime(t *testing.T) {
	t.Parallel()
	const agent = "[agent]\nname = 'a'\nllm = { provider = 'demo' }\n"
	path, began := writeFile(t, agent), time.Now().Unix()
	server := testkit.Must(aura.New(aura.Options{Args: []string{"--config", path}, Logger: slog.New(slog.DiscardHandler)}))(t)
	client, _ := listen(t, server)
	created := func() int64 {
		var models struct{ Data []struct{ Created int64 } }
		_, body := client.Fetch(t, http.MethodGet, "/v1/models", "")
		if err := json.Unmarshal([]byte(body), &models); err != nil || len(models.Data) != 1 {
			t.Fatalf("%v in %s", err, body)
		}
		return models.Data[0].Created
	}
	if got := created(); got < began {
		t.Errorf("with none in the file it is %d, and not the time of loading", got)
	}

	testkit.WriteFile(t, path, agent+"created_at = 1700000000000")
	if err := server.Reload(); err != nil {
		t.Fatal(err)
	}
	if got := created(); got != 1700000000 {
		t.Errorf("after the reload it is %d", got)
	}
}
