// Package tinymodel writes a language model that llama.cpp and Ollama can serve, so that tests meet their
// real templates, token counts, limits and errors without a download. Its weights are set, not trained.
// It replies by the first rule that fits its prompt:
//
//	the prompt has Clue                    says Finding
//	the prompt has Incident and any tools  calls Tool
//	otherwise                              says Greeting
//
// So an investigation goes on only while its question reaches the model, and ends well only if the clue does.
package tinymodel

import (
	_ "embed" // for the templates
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

// What the model reacts to, and what it says.
const (
	Incident = "INCIDENT-42"
	Clue     = "ENOSPC"
	Tool     = "read_log"
	Greeting = greetingStart + greetingEnd
	Finding  = findingStart + findingEnd
)

// Each answer is two tokens, so that it streams in pieces and can be cut short.
const (
	greetingStart, greetingEnd = "Hello from", " a tiny model."
	findingStart, findingEnd   = "The disk", " is full."
	// toolsTag is what both templates put before the tools.
	toolsTag = "<tools>"
)

const (
	width     = 64
	heads     = 4
	headWidth = width / heads
	// trainedWindow is the most that a server will give the model.
	trainedWindow = 131072
)

var (
	// cues are the tokens that the model looks for, one for each attention head.
	cues = []string{toolsTag, Incident, Clue}

	greeting = []string{greetingStart, greetingEnd}
	finding  = []string{findingStart, findingEnd}
	call     = []string{"<tool_call>", "\n{\"name\": \"" + Tool + "\",", ` "arguments": {"text":`, " \"next\"}}\n", "</tool_call>"}

	//go:embed chat.jinja
	chatTemplate string
	//go:embed Modelfile
	modelfile string
)

// Files are the paths of a written model.
type Files struct {
	// GGUF is for llama-server's -m, and Modelfile for ollama create's -f.
	GGUF, Modelfile string
}

// Write writes the model, about 15 MB, to a folder that lasts as long as the test.
func Write(t testing.TB) Files {
	t.Helper()
	words := newVocabulary()
	words.add(userDefinedToken, cues...)
	words.add(userDefinedToken, call[0], call[len(call)-1])
	words.add(normalToken, slices.Concat(greeting, finding, call[1:len(call)-1])...)
	settings := append(words.settings(), []setting{
		{"general.architecture", "llama"},
		{"general.file_type", 0},
		{"llama.vocab_size", len(words.pieces)},
		{"llama.context_length", trainedWindow},
		{"llama.block_count", 1},
		{"llama.embedding_length", width},
		{"llama.feed_forward_length", width},
		{"llama.attention.head_count", heads},
		{"llama.attention.head_count_kv", heads},
		{"llama.attention.layer_norm_rms_epsilon", 1e-6},
		{"llama.rope.dimension_count", headWidth},
		// With so large a base, a head's last dimension is the same at every position.
		{"llama.rope.freq_base", 1e12},
		{"tokenizer.chat_template", chatTemplate},
	}...)
	dir := t.TempDir()
	files := Files{GGUF: filepath.Join(dir, "tiny.gguf"), Modelfile: filepath.Join(dir, "Modelfile")}
	testkit.WriteFile(t, files.GGUF, string(encodeGGUF(settings, weights(words))))
	testkit.WriteFile(t, files.Modelfile, modelfile)
	return files
}

// weights lays out the hidden state as a constant 1, then a dimension for each token that matters and one
// for all others, and at the far end a flag for each cue.
func weights(words *vocabulary) []*tensor {
	const constant, otherToken = 0, 1
	named := slices.Concat([]string{newline}, cues, greeting, finding, call)
	is := func(token string) int { return otherToken + 1 + slices.Index(named, token) }
	saw := func(cue string) int { return width - 1 - slices.Index(cues, cue) }

	embedding := newTensor("token_embd", len(words.pieces), width)
	for token, id := range words.ids {
		embedding.set(id, constant, 1)
		embedding.set(id, is(token), 1)
	}

	// A head attends only to its cue if the prompt has it, and copies a 1 from there into the cue's flag.
	square := func(name string) *tensor { return newTensor("blk.0."+name, width, width) }
	query, key, value, flags := square("attn_q"), square("attn_k"), square("attn_v"), square("attn_output")
	normalized := float32(math.Sqrt(width / 2)) // what the norm makes of each of an embedding's two ones
	for head, cue := range cues {
		last := (head+1)*headWidth - 1
		query.set(last, constant, 2)
		key.set(last, is(cue), 2)
		value.set(last, is(cue), 1/normalized)
		flags.set(saw(cue), last, 1)
	}

	// A prompt ends with a newline, after which the flags choose a reply. Within a reply, each token
	// leads to the next, more strongly than any flags. The gaps are too wide for sampling to matter.
	output := newTensor("output", len(words.pieces), width)
	output.set(words.ids[greeting[0]], is(newline), 10)
	output.set(words.ids[call[0]], is(newline), -20)
	output.set(words.ids[call[0]], saw(toolsTag), 20)
	output.set(words.ids[call[0]], saw(Incident), 20)
	output.set(words.ids[finding[0]], saw(Clue), 40)
	for _, reply := range [][]string{greeting, finding, call} {
		for i, next := range slices.Concat(reply[1:], []string{endOfTurn}) {
			output.set(words.ids[next], is(reply[i]), 100)
		}
	}

	// The feed-forward layer is all zeros, and so does nothing.
	tensors := []*tensor{embedding, query, key, value, flags, output, square("ffn_gate"), square("ffn_up"), square("ffn_down")}
	for _, name := range []string{"blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"} {
		norm := newTensor(name, 1, width)
		norm.values = slices.Repeat([]float32{1}, width)
		tensors = append(tensors, norm)
	}
	return tensors
}
