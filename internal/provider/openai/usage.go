package openai

import (
	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/content"
)

// readUsage reads the token counts of either format. A server that sends them more than once sends
// running totals, and some end with zeros.
func readUsage(d *jx.Decoder, usage *content.Usage) error {
	var total int64
	var field func(d *jx.Decoder, key []byte) error
	field = func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "prompt_tokens", "input_tokens":
			return readCount(d, &usage.Input)
		case "completion_tokens", "output_tokens":
			return readCount(d, &usage.Output)
		case "total_tokens":
			return readCount(d, &total)
		case "cached_tokens", "prompt_cache_hit_tokens": // the second is DeepSeek's
			return readCount(d, &usage.CachedInput)
		case "cache_write_tokens", "cache_creation_input_tokens": // the second is LiteLLM's
			return readCount(d, &usage.CacheWrite)
		case "prompt_tokens_details", "input_tokens_details":
			if d.Next() == jx.Object {
				return d.ObjBytes(field)
			}
		}
		return d.Skip()
	}
	err := d.ObjBytes(field)
	// xAI counts reasoning in the total alone.
	usage.Output = max(usage.Output, total-usage.Input)
	usage.Input = max(usage.Input, usage.CachedInput+usage.CacheWrite)
	return err
}

// maxCount keeps sums of counts from overflowing.
const maxCount = 1 << 40

func readCount(d *jx.Decoder, count *int64) error {
	if d.Next() != jx.Number {
		return d.Skip()
	}
	// Some servers write 12.0.
	value, err := d.Float64()
	*count = max(*count, int64(min(max(value, 0), maxCount)))
	return err
}
