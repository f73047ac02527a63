package openai

import (
	"encoding/json"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// readContentPart reads one entry of content that came as a list, as Mistral's reasoning models send it.
func readContentPart(d *jx.Decoder, attempt *apicall.Attempt) error {
	raw, err := d.Raw()
	if err != nil {
		return err
	}
	var part struct{ Type, Text string }
	if err := json.Unmarshal(raw, &part); err != nil {
		return err
	}
	if part.Type != "text" {
		// Not kept, but charged, so that reasoning cannot go on without end.
		return attempt.Keep(len(raw))
	}
	return attempt.Text([]byte(part.Text))
}
