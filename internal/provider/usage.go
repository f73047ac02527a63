package provider

import (
	"errors"

	"github.com/aura-gateway/aura/internal/content"
)

// Billed is all that the provider reported for a call, given what Stream returned.
func Billed(reply *Reply, err error) (usage content.Usage) {
	if failure, ok := errors.AsType[*content.Failure](err); ok {
		return failure.Usage
	}
	if reply != nil {
		usage = reply.Usage
		usage.Add(reply.Retried)
	}
	return usage
}
