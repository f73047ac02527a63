package bedrock

import (
	"errors"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/claude"
)

var (
	cachePoint = types.CachePointBlock{Type: types.CachePointTypeDefault}
	cachedNova = regexp.MustCompile(`amazon\.nova-(\d-)?(micro|lite|pro|premier)`)
	saysCache  = regexp.MustCompile(`(?i)cach(e|ing)`)
)

// cacheScope is how much of a request gets cache points. A model fails a request with one that it does not take.
type cacheScope int

const (
	nothing cacheScope = iota
	// systemPrompt is for Nova, which refuses a point among the tools or after a tool's result.
	systemPrompt
	everything
)

// cache knows which cache points a model takes.
type cache struct {
	scope cacheScope
	// guessed says that the model may prove to take none, and refused that it has.
	guessed bool
	refused atomic.Bool
}

func newCache(cfg *config.LLM, model claude.Model) *cache {
	switch {
	case cfg.NoPromptCaching:
		return &cache{}
	case model.CachesOnBedrock():
		return &cache{scope: everything}
	case cachedNova.MatchString(cfg.Model):
		return &cache{scope: systemPrompt, guessed: true}
	case hidesModel(cfg.Model):
		return &cache{scope: everything, guessed: true}
	default:
		return &cache{}
	}
}

// hidesModel reports whether an id is an ARN that could stand for any model.
func hidesModel(id string) bool {
	return strings.Contains(id, ":application-inference-profile/") || strings.Contains(id, ":provisioned-model/")
}

func (c *cache) scopeOf(request *provider.Request) cacheScope {
	if request.CacheKey == "" || c.refused.Load() {
		return nothing
	}
	return c.scope
}

// mayHaveCaused reports whether cache points could be why a request failed. Bedrock denies access to a
// model that has no cache, in an error whose text is not kept.
func (c *cache) mayHaveCaused(err error) bool {
	fault, ok := errors.AsType[*apicall.Fault](err)
	return ok && c.guessed && (fault.Kind == apicall.Unauthorized || fault.Kind == apicall.Rejected && saysCache.MatchString(fault.Error()))
}
