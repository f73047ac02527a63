package openai

import (
	"encoding/json"
	"strings"

	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// reasoning gathers what servers want back with an assistant message: plain reasoning text
// (DeepSeek and others), OpenRouter's reasoning_details, and Gemini's extra_content.
type reasoning struct {
	// textKey is the name under which the server sent text.
	textKey string
	text    []byte
	details []*detail
	extra   json.RawMessage
}

// detail is one reasoning block of OpenRouter. Its text streams in pieces, and its signature
// holds only for the whole.
type detail struct {
	fields map[string]any
	text   strings.Builder
}

// textKeyOf names the streamed field of each type of detail.
var textKeyOf = map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}

func (r *reasoning) read(d *jx.Decoder, key string, attempt *apicall.Attempt) (err error) {
	switch {
	case key == "reasoning_details":
		return d.Arr(func(d *jx.Decoder) error { return r.readDetail(d, attempt) })
	case key == "extra_content":
		r.extra, err = readRaw(d)
		if err != nil {
			return err
		}
		return attempt.Keep(len(r.extra))
	case d.Next() != jx.String, r.textKey != "" && r.textKey != key:
		// Some servers send the same text under both names.
		return d.Skip()
	}
	piece, err := d.StrBytes()
	if err != nil {
		return err
	}
	if len(piece) > 0 {
		attempt.Reasoned()
	}
	r.textKey, r.text = key, append(r.text, piece...)
	return attempt.Keep(len(piece))
}

func (r *reasoning) readDetail(d *jx.Decoder, attempt *apicall.Attempt) error {
	raw, err := d.Raw()
	if err != nil {
		return err
	}
	var piece map[string]any
	if err := json.Unmarshal(raw, &piece); err != nil {
		return err
	}
	if len(r.details) == 0 || !r.details[len(r.details)-1].continuedBy(piece) {
		r.details = append(r.details, &detail{fields: map[string]any{}})
		if err := attempt.KeepItem(0); err != nil {
			return err
		}
	}
	block, size := r.details[len(r.details)-1], 0
	for key, value := range piece {
		text, isText := value.(string)
		switch {
		case isText && key == streamedKey(piece):
			block.text.WriteString(text)
			size += len(text)
		case block.fields[key] == nil || block.fields[key] == "":
			block.fields[key] = value
			if value != nil && value != "" {
				size = max(size, len(raw))
			}
		}
	}
	return attempt.Keep(size)
}

func streamedKey(block map[string]any) string {
	kind, _ := block["type"].(string)
	return textKeyOf[kind]
}

func (b *detail) continuedBy(piece map[string]any) bool {
	index, _ := piece["index"].(float64)
	ownIndex, _ := b.fields["index"].(float64)
	signature, _ := b.fields["signature"].(string)
	key := streamedKey(piece)
	return key != "" && key == streamedKey(b.fields) && index == ownIndex && signature == ""
}

// fields returns the members to add to the message, or nil.
func (r *reasoning) fields() any {
	members := map[string]any{}
	if r.extra != nil {
		members["extra_content"] = r.extra
	}
	if len(r.details) > 0 {
		blocks := make([]map[string]any, len(r.details))
		for i, block := range r.details {
			if key := streamedKey(block.fields); key != "" {
				block.fields[key] = block.text.String()
			}
			blocks[i] = block.fields
		}
		members["reasoning_details"] = blocks
	} else if r.textKey != "" {
		members[r.textKey] = string(r.text)
	}
	if len(members) == 0 {
		return nil
	}
	return members
}
