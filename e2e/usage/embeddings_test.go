package usage_test

import (
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/embedtest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

func TestTheQueryOfASearchIsChargedToItsCaller(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(call *modeltest.Call) {
		call.Usage(900, 100)
		if len(call.Tools) > 0 {
			call.ToolCall("call", "vector_search_books", `{"query":"the disk is full"}`)
		} else {
			call.Text("Done.")
		}
	})
	aDollarAToken := strings.Replace(embedtest.Start(t).StoreTOML("books", "books"), " }", ", price = { input = 1e6 } }", 1)
	files := map[string]string{"agents/helper.toml": model.AgentTOML("helper") + price + aDollarAToken, "books/disk.md": "Delete the old snapshots from a disk."}
	ann := gateway{testkit.Start(t, options(files, table("tenants.acme", "usd_per_day = 3")))}.as("acme", "ann")

	ended := send(t, ann)
	testkit.Same(t, ended.Metadata["stopped_by"], any("quota"))
	testkit.Same(t, ended.Metadata[task.UsageKey].(map[string]any)["usd"], any(4.2))
	wantAt(t, ann, "/v1/usage?by=model", `rows.#(model=="`+embedtest.Model+`").[calls,input_tokens,usd]`, "[1,4,4]")
	wantRefused(t, ann, "usd_per_day")
}
