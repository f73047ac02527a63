package tinymodel

import (
	"fmt"
	"strings"
)

// llama.cpp's kinds of token. A control or user-defined token is matched whole, before any merging.
const (
	normalToken      int32 = 1
	unknownToken     int32 = 2
	controlToken     int32 = 3
	userDefinedToken int32 = 4
	byteToken        int32 = 6
)

const (
	startOfTurn = "<|im_start|>"
	endOfTurn   = "<|im_end|>"
	newline     = "<0x0A>"
)

// vocabulary is that of a SentencePiece tokenizer, which keeps joining the two neighbours that make
// the piece with the best score.
type vocabulary struct {
	pieces []string
	kinds  []int32
	scores []float32
	ids    map[string]int
}

// newVocabulary has every byte, every pair of printable characters and every three lowercase letters or
// spaces. Text then costs a token for 2 to 3 bytes, about what logs and JSON cost on a trained model.
func newVocabulary() *vocabulary {
	v := &vocabulary{ids: map[string]int{}}
	v.add(unknownToken, "<unk>")
	v.add(controlToken, startOfTurn, endOfTurn)
	for b := range 256 {
		v.add(byteToken, fmt.Sprintf("<0x%02X>", b))
	}
	for first := ' '; first <= '~'; first++ {
		v.add(normalToken, string(first))
		for second := ' '; second <= '~'; second++ {
			v.add(normalToken, string([]rune{first, second}))
		}
	}
	const letters = " abcdefghijklmnopqrstuvwxyz"
	for _, first := range letters {
		for _, second := range letters {
			for _, third := range letters {
				v.add(normalToken, string([]rune{first, second, third}))
			}
		}
	}
	return v
}

// add scores a piece by its length, so that a pair grows before the next one forms.
func (v *vocabulary) add(kind int32, texts ...string) {
	for _, text := range texts {
		v.ids[text] = len(v.pieces)
		v.pieces = append(v.pieces, strings.ReplaceAll(text, " ", "▁"))
		v.kinds = append(v.kinds, kind)
		v.scores = append(v.scores, float32(len(text)))
	}
}

func (v *vocabulary) settings() []setting {
	return []setting{
		{"tokenizer.ggml.model", "llama"},
		{"tokenizer.ggml.tokens", v.pieces},
		{"tokenizer.ggml.token_type", v.kinds},
		{"tokenizer.ggml.scores", v.scores},
		{"tokenizer.ggml.unknown_token_id", v.ids["<unk>"]},
		{"tokenizer.ggml.bos_token_id", v.ids[startOfTurn]},
		{"tokenizer.ggml.eos_token_id", v.ids[endOfTurn]},
		{"tokenizer.ggml.add_bos_token", false},
		{"tokenizer.ggml.add_space_prefix", false},
	}
}
