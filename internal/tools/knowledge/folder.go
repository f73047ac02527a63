package knowledge

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/folder"
)

const (
	maxFileMiB  = 16
	maxPassages = 100_000
	maxDepth    = 32
	// sourceLabel is the label that every file has: its path.
	sourceLabel = "source"
)

// isMarkdown has an entry for each extension that is read.
var isMarkdown = map[string]bool{".md": true, ".markdown": true, ".mdx": true, ".txt": false, ".text": false, ".rst": false, ".adoc": false}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// Tree selects the files that an in_memory store reads.
func Tree(dir string) folder.Tree {
	return folder.Tree{Dir: dir, Depth: maxDepth, Wanted: func(name string) bool {
		_, read := isMarkdown[extension(name)]
		return read
	}}
}

// folderStore is a folder as it was when it was read.
type folderStore struct {
	embedder *embedder
	index    *index
	passages []passage
}

// document is one file.
type document struct {
	path string
	// labels are the front matter's values and lists of values, as they are written.
	labels map[string][]string
}

type passage struct {
	section
	document *document
	vector   *vector
}

// embedded has the headings too, since a step such as "Restart it" means little without them.
func (p *passage) embedded() string {
	if p.headings == "" {
		return p.text
	}
	return p.headings + "\n\n" + p.text
}

func (l *Library) openFolder(ctx context.Context, cfg config.VectorStore, logger *slog.Logger) (*folderStore, error) {
	embedder, err := newEmbedder(ctx, cfg, l.client)
	if err != nil {
		return nil, err
	}
	store := &folderStore{embedder: embedder, index: l.index(cfg)}
	if cfg.Path == "" {
		return store, nil
	}
	files, err := Tree(cfg.Path).Files()
	if err != nil {
		return nil, err
	}
	var textBytes int64
	for _, file := range files {
		text, err := folder.ReadText(cfg.Path, file.Path, maxFileMiB)
		if err != nil {
			logger.Warn("a file is left out", "file", file.Path, "error", err)
			continue
		}
		textBytes += int64(len(text))
		if textBytes > l.maxIndexBytes {
			return nil, noRoom(textBytes, l.maxIndexBytes)
		}
		store.passages = append(store.passages, passagesOf(file.Path, text)...)
		if len(store.passages) > maxPassages {
			return nil, fmt.Errorf("%s has more than %d passages; use Qdrant for so many", cfg.Path, maxPassages)
		}
	}
	if len(store.passages) == 0 {
		logger.Warn("the store's folder has no text", "path", cfg.Path, "extensions", slices.Sorted(maps.Keys(isMarkdown)))
	}
	store.index.assign(store.passages, textBytes)
	return store, nil
}

func passagesOf(name, text string) (passages []passage) {
	file, text := &document{path: name}, norm.NFC.String(text) // accents as a model writes them, so that labels match
	sections := []section{{text: text, line: 1}}
	if isMarkdown[extension(name)] {
		var body string
		file.labels, body = cutLabels(text)
		line := 1 + strings.Count(text[:len(text)-len(body)], "\n")
		sections = splitMarkdown(strings.Join(file.labels["title"], " "), section{text: body, line: line})
	}
	for _, whole := range sections {
		for _, part := range whole.passages() {
			passages = append(passages, passage{section: part, document: file})
		}
	}
	return passages
}

// cutLabels keeps as text a start that is not a YAML table, since "---" is also Markdown's rule.
func cutLabels(text string) (labels map[string][]string, body string) {
	front, body, found := folder.CutFrontMatter(text)
	var fields map[string]yaml.Node
	if !found || yaml.Unmarshal([]byte(front), &fields) != nil || len(fields) == 0 {
		return nil, text
	}
	labels = map[string][]string{}
	for key, field := range fields {
		values := []*yaml.Node{&field}
		if field.Kind == yaml.SequenceNode {
			values = field.Content
		}
		for _, value := range values {
			if value.Kind == yaml.ScalarNode {
				labels[key] = append(labels[key], value.Value)
			}
		}
	}
	return labels, body
}

func (d *document) has(labels []label) bool {
	for _, wanted := range labels {
		value := strings.Trim(string(wanted.Value), `"`)
		if !slices.Contains(d.labels[wanted.Key], value) && (wanted.Key != sourceLabel || value != d.path) {
			return false
		}
	}
	return true
}

func (s *folderStore) search(ctx context.Context, q query) ([]match, error) {
	if len(s.passages) == 0 {
		return nil, nil
	}
	target, err := s.embedder.query(ctx, q.Text)
	if err != nil {
		return nil, err
	}
	if _, err := s.index.complete(ctx, s.embedder, s.passages, len(target)); err != nil {
		return nil, err
	}
	var matches []match
	for _, found := range nearest(s.passages, normalize(target), q) {
		matches = append(matches, found.passage.match(found.score))
	}
	return matches, nil
}

// check embeds one text, which also shows how large the folder's vectors will be.
func (s *folderStore) check(ctx context.Context, text string) error {
	values, err := s.embedder.query(ctx, text)
	if err != nil {
		return err
	}
	return s.index.library.reserve(s.index, len(values))
}

func (p *passage) match(score float32) match {
	metadata := map[string]any{}
	for key, values := range p.document.labels {
		metadata[key] = values
		if len(values) == 1 {
			metadata[key] = values[0]
		}
	}
	metadata["line"] = p.line
	if p.headings != "" {
		metadata["heading"] = p.headings
	}
	return match{Content: p.text, Score: float64(score), Source: p.document.path, Metadata: metadata}
}
