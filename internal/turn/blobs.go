package turn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
)

// maxBlobText is far above any result, so a blob that claims more is damaged.
const maxBlobText = 256 << 20

var errDamagedBlob = errors.New("the blob is damaged")

// blobName keeps one team's results from the other agents of a conversation. Attached files belong to no team.
// No agent's id is empty or has a line break.
func (t *Turn) blobName(name string) string { return blobNameIn(t.team(), name) }

func blobNameIn(team, name string) string {
	if strings.HasPrefix(name, content.AttachedPrefix) {
		return "\n" + name
	}
	return team + "\n" + name
}

func (t *Turn) pack(blobs []content.Blob) (packed []store.Blob) {
	for _, blob := range blobs {
		packed = append(packed, store.Blob{Name: t.blobName(blob.Name), Data: compress(blob.Text)})
	}
	return packed
}

var compressing = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// compress allocates only its result. One reused buffer holds the text as bytes, and then the encoder's output.
func compress(text string) []byte {
	buffer := compressing.Get().(*bytes.Buffer)
	defer compressing.Put(buffer)
	buffer.Reset()
	buffer.Grow(len(text) + s2.MaxEncodedLen(len(text)))
	buffer.WriteString(text)
	return bytes.Clone(s2.Encode(buffer.AvailableBuffer(), buffer.Bytes()))
}

// unpack weighs a blob's text before it decodes it. An error is errDamagedBlob, or else the scale's.
func unpack(data []byte, weigh func(bytes int) error) (string, error) {
	size, err := s2.DecodedLen(data)
	if size > maxBlobText {
		err = s2.ErrTooLarge
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", errDamagedBlob, err)
	}
	if err := weigh(size); err != nil {
		return "", err
	}
	text, err := s2.Decode(nil, data)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errDamagedBlob, err)
	}
	return string(text), nil
}

// keepLocked is called under the feed's lock, which guards the blobs that a turn holds.
func (t *Turn) keepLocked(blobs []store.Blob) {
	switch {
	case len(blobs) == 0:
	case !t.request.Unstored:
		t.journal.blobs = append(t.journal.blobs, blobs...)
	default:
		t.unstored.addBlobs(blobs, t.runner.options.Limits.MaxBlobBytes)
	}
}

// Blobs implements agent.Turn. A blob that is damaged counts as no longer kept.
func (t *Turn) Blobs(ctx context.Context, names []string) (map[string]string, error) {
	storedNames := make([]string, len(names))
	for i, name := range names {
		storedNames[i] = t.blobName(name)
	}
	read := t.scaleForReads()
	defer read.Drop()
	packed, err := t.packedBlobs(ctx, storedNames, read)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	texts := make(map[string]string, len(names))
	for i, data := range packed {
		if data == nil {
			continue
		}
		switch text, err := unpack(data, read.Weigh); {
		case errors.Is(err, errDamagedBlob):
			t.runner.options.Logger.WarnContext(ctx, "a stored tool result is unreadable", "task", t.request.ID, "name", names[i], "error", err)
		case err != nil:
			return nil, err
		default:
			texts[names[i]] = text
		}
	}
	return texts, nil
}

func (t *Turn) packedBlobs(ctx context.Context, names []string, read *share.Scale) ([][]byte, error) {
	if t.request.Unstored {
		return t.unstored.getBlobs(names), nil
	}
	if err := t.flush(); err != nil {
		return nil, err
	}
	return retryWhileAway(ctx, func() ([][]byte, error) {
		return t.runner.options.Store.Blobs(store.WithScale(ctx, read), t.request.Key, names)
	})
}
