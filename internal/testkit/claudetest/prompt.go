package claudetest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aura-gateway/aura/internal/testkit/investigation"
)

const (
	maxBreakpoints = 4
	shortTTL       = 5 * time.Minute
	longTTL        = time.Hour
)

type object = map[string]any

type request struct {
	Model    string
	Tools    []object
	System   blocks
	Messages []struct {
		Role    string
		Content blocks
	}
	ToolChoice   any `json:"tool_choice"`
	Thinking     any
	CacheControl any `json:"cache_control"`
}

// blocks is content, which a request may also write as a string.
type blocks []object

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]object)(b))
	}
	var text string
	err := json.Unmarshal(data, &text)
	*b = blocks{{"type": "text", "text": text}}
	return err
}

// textOf is the text of a text block or a tool result.
func textOf(value any) (text string) {
	switch value := value.(type) {
	case string:
		return value
	case object:
		return textOf(value["text"]) + textOf(value["content"])
	case []any:
		for _, item := range value {
			text += textOf(item)
		}
	}
	return text
}

// prefix is a prompt from its start to the end of one block.
type prefix struct {
	hash   [sha256.Size]byte
	tokens int
	// ttl is set if the block is a breakpoint.
	ttl       time.Duration
	cacheable bool
}

// prompt has a prefix for each block, in the order that the cache reads them: tools, system, messages.
type prompt []prefix

func (p prompt) tokens() int { return p[len(p)-1].tokens }

func (r *request) prompt() (prompt, error) {
	if len(r.Messages) == 0 || len(r.Messages[len(r.Messages)-1].Content) == 0 {
		return nil, errors.New("messages: the last message has no content")
	}
	var p prompt
	err := errors.Join(p.add(r.Tools, r.Model, "tools"), p.add(r.System, r.Model, "system"))
	for _, message := range r.Messages {
		// A change to either setting loses the cached messages, but not the tools or the system prompt.
		err = errors.Join(err, p.add(message.Content, r.Model, message.Role, r.ToolChoice, r.Thinking))
	}
	if err := errors.Join(err, p.markLast(r.CacheControl)); err != nil {
		return nil, err
	}
	return p, p.checkBreakpoints()
}

// add appends blocks, whose hashes also depend on the settings.
func (p *prompt) add(content []object, settings ...any) error {
	for _, block := range content {
		var next prefix
		if len(*p) > 0 {
			next = (*p)[len(*p)-1]
		}
		ttl, err := ttlOf(block["cache_control"])
		if err != nil {
			return err
		}
		delete(block, "cache_control") // moving a breakpoint does not change the prefix
		kind, text := block["type"], textOf(block)
		next.ttl = ttl
		next.cacheable = kind != "thinking" && kind != "redacted_thinking" && (kind != "text" || text != "")
		if ttl > 0 && !next.cacheable {
			return fmt.Errorf("cache_control cannot be set on this %s block", kind)
		}
		encoded := encode(block)
		next.hash = sha256.Sum256(slices.Concat(next.hash[:], encode(settings), encoded))
		if text == "" {
			text = string(encoded)
		}
		next.tokens += investigation.Tokens(len(text))
		*p = append(*p, next)
	}
	return nil
}

// markLast applies a request's top-level cache_control, which stands for one on the last block that can take it.
func (p prompt) markLast(control any) error {
	ttl, err := ttlOf(control)
	if ttl == 0 {
		return err
	}
	for i, block := range slices.Backward(p) {
		if !block.cacheable {
			continue
		}
		if block.ttl != 0 && block.ttl != ttl {
			return errors.New("the top-level cache_control and that of the last block differ in ttl")
		}
		p[i].ttl = ttl
		break
	}
	return nil
}

func (p prompt) checkBreakpoints() error {
	count, previous := 0, longTTL
	for _, block := range p {
		if block.ttl > previous {
			return errors.New("a cache_control with a ttl of 1h cannot follow one of 5m")
		}
		if block.ttl > 0 {
			count, previous = count+1, block.ttl
		}
	}
	if count > maxBreakpoints {
		return fmt.Errorf("at most %d blocks may have cache_control, and %d do", maxBreakpoints, count)
	}
	return nil
}

func ttlOf(control any) (time.Duration, error) {
	if control == nil {
		return 0, nil
	}
	if fields, _ := control.(object); fields["type"] == "ephemeral" {
		switch fields["ttl"] {
		case nil, "5m":
			return shortTTL, nil
		case "1h":
			return longTTL, nil
		}
	}
	return 0, fmt.Errorf("cache_control is not valid: %s", encode(control))
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // only decoded JSON, strings and numbers
	return data
}
