package apicall

import (
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
)

func TestGivesEachFailureTheKindThatFallbackNeeds(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		status int
		text   string
		want   content.Kind
		// says is in the reason.
		says string
	}{
		{503, "", content.Unavailable, "overloaded"},
		{498, "capacity_exceeded", content.Unavailable, "overloaded"},
		{429, "", content.Unavailable, "rate limiting"},
		{200, "<html>", content.Unavailable, "cannot read"},
		{401, "", content.Denied, "credentials"},
		{407, "", content.Denied, "credentials"},
		{429, "insufficient_quota", content.Denied, "credit"},
		{400, "You have reached your specified API usage limits.", content.Denied, "credit"},
		{400, "Your organization must be verified to stream this model.", content.Denied, "account"},
		{400, "User location is not supported for the API use.", content.Denied, "region"},
		{400, `{"code":"model_not_found"}`, content.Denied, "configured model"},
		{400, "x/y is not a valid model ID", content.Denied, "configured model"},
		{410, "", content.Denied, "configured model"},
		{400, "Function tools are not supported here. Please use /v1/responses instead.", content.Denied, `api = "responses"`},
		{400, `"auto" tool choice requires --enable-auto-tool-choice`, content.Denied, "call tools"},
		{400, "Invalid 'tools': array too long. Expected an array with maximum length 128", content.Rejected, "mcp_filter"},
		{400, "'tools' : maximum number of items is 128", content.Rejected, "mcp_filter"},
		{400, "At most 512 function declarations can be specified.", content.Rejected, "mcp_filter"},
		{400, "Invalid 'input': array too long.", content.Rejected, "rejected"},
		{403, "Your input was flagged.", content.Filtered, "filter"},
		{400, `{"code":"cyber_policy"}`, content.Filtered, "filter"},
		// The server is up, and another attempt may do better.
		{500, "error parsing tool call: raw='{'", "", "valid tool call"},
	} {
		if got := StatusFault(row.status, row.text).Kind; got.class != row.want || !strings.Contains(got.reason, row.says) {
			t.Errorf("%d %s: got %q and %q, want %q and %q", row.status, row.text, got.class, got.reason, row.want, row.says)
		}
	}
}

func TestTakesSecretsOutOfAnErrorWithoutGarblingIt(t *testing.T) {
	t.Parallel()
	const text = "an example of a bad request to /?key=in-the-address with none"
	for key, want := range map[string]string{
		"e":    "an example of a bad request to /?key=[redacted] with none",
		"none": "an example of a bad request to /?key=[redacted] with [redacted]",
	} {
		m := NewModel(nil, &config.LLM{APIKey: key, BaseURL: "http://127.0.0.1/?key=in-the-address"}, Options{}).(*model)
		if got := Rejected.Because(text).failure(m.secrets).Cause.Error(); got != want {
			t.Errorf("with the key %q, got %q, want %q", key, got, want)
		}
	}
}
