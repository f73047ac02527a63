package apicall

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

const (
	// longestCallID is the limit of Chat Completions, which is the lowest.
	longestCallID = 40
	// DigestLength is also the one length of call id that Mistral takes.
	DigestLength = 9
)

// Digest is a short name for a text, made of letters and digits.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base32.StdEncoding.EncodeToString(sum[:])[:DigestLength]
}

// sourceOf is a digest because it is stored, and an address may hold a secret.
func sourceOf(cfg *config.LLM) string {
	return Digest(strings.Join([]string{cfg.Provider, cfg.API, strings.TrimSuffix(cfg.BaseURL, "/"), cfg.Region, cfg.Model}, "\n"))
}

func needsSource(message *content.Message) bool {
	return len(message.Opaque) > 0 || len(message.Calls) > 0
}

// adopt returns a request in which the messages of other models, and those of no known source, have
// no opaque data and only call ids that every API takes. It does not modify its argument.
func adopt(request *provider.Request, source string) *provider.Request {
	foreign := func(message content.Message) bool { return needsSource(&message) && message.Source != source }
	if !slices.ContainsFunc(request.Messages, foreign) {
		return request
	}
	adopted := *request
	adopted.Messages = slices.Clone(request.Messages)
	seen := map[string]bool{}
	for i := range adopted.Messages {
		message := &adopted.Messages[i]
		if !foreign(*message) {
			continue
		}
		clearOpaque(message)
		var results []content.Result
		if i+1 < len(adopted.Messages) {
			results = slices.Clone(adopted.Messages[i+1].Results)
			adopted.Messages[i+1].Results = results
		}
		for j := range message.Calls {
			call := &message.Calls[j]
			// Some servers number the calls of each reply from 0, and Claude refuses an id that it has seen.
			if seen[call.ID] || !portable(call.ID) {
				call.ID = Digest(fmt.Sprint(len(seen), " ", call.ID))
				if j < len(results) {
					results[j].CallID = call.ID
				}
			}
			seen[call.ID] = true
		}
	}
	return &adopted
}

func portable(id string) bool { return len(id) <= longestCallID && provider.ReplaceForbidden(id) == id }

func hasOpaque(message content.Message) bool {
	return len(message.Opaque) > 0 || slices.ContainsFunc(message.Calls, func(call content.Call) bool { return len(call.Opaque) > 0 })
}

// clearOpaque gives the message calls of its own, so the original's are left alone.
func clearOpaque(message *content.Message) {
	message.Opaque, message.Calls = nil, slices.Clone(message.Calls)
	for i := range message.Calls {
		message.Calls[i].Opaque = nil
	}
}
