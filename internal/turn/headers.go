package turn

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/textproto"

	"github.com/aura-gateway/aura/internal/seal"
	"github.com/aura-gateway/aura/internal/task"
)

var errHeadersNotStored = errors.New("forwarded headers are not stored without AURA_SEAL_KEY")

func headersBinding(key task.Key) seal.Binding { return seal.For(key, "headers") }

// sealHeaders notes in a spec's prompt the headers that its turn forwards. They are kept as HTTP writes them,
// since JSON would change a value that is not UTF-8.
func (r *Runner) sealHeaders(spec *Spec, key task.Key, stored bool) {
	forwarded := r.options.Agents.Forwarded(spec.Agent, spec.Header)
	spec.Prompt.Pinned, spec.Prompt.Sealed = forwarded != nil, ""
	if forwarded != nil && stored && len(r.options.SealKeys) > 0 {
		var plain bytes.Buffer
		_ = forwarded.Write(&plain) // a buffer never fails
		spec.Prompt.Sealed = r.options.SealKeys.Seal(append(plain.Bytes(), "\r\n"...), headersBinding(key))
	}
}

// storedHeaders returns the forwarded headers of a task's latest prompt, which are nil if it had none.
func (r *Runner) storedHeaders(key task.Key, prompt *task.Prompt) (http.Header, error) {
	switch {
	case !prompt.Pinned:
		return nil, nil
	case prompt.Sealed == "":
		return nil, errHeadersNotStored
	}
	plain, err := r.options.SealKeys.Open(prompt.Sealed, headersBinding(key))
	if err != nil {
		return nil, fmt.Errorf("its forwarded headers are sealed, and %w", err)
	}
	header, err := textproto.NewReader(bufio.NewReader(bytes.NewReader(plain))).ReadMIMEHeader()
	if err != nil {
		return nil, errors.New("its forwarded headers are unreadable") // the cause would quote them
	}
	return http.Header(header), nil
}

// restoreHeaders gives a turn that was taken over its caller's headers, or pins it if they cannot be had.
// Those of a request to cancel come first, since they are newer.
func (t *Turn) restoreHeaders(prompt *task.Prompt, ofCancel http.Header) {
	stored, err := t.runner.storedHeaders(t.request.Key, prompt)
	if errors.Is(err, seal.ErrWrongKey) {
		t.runner.options.Logger.WarnContext(t.base, "a task cannot go on here", "task", t.request.ID, "error", err)
	}
	t.pinned, t.request.Header = err != nil, ofCancel
	if stored != nil {
		maps.Copy(stored, ofCancel)
		t.request.Header = stored
	}
}

// lacksHeaders reports whether the turn was taken over without the headers that its agent needs.
func (t *Turn) lacksHeaders() bool { return t.pinned && t.report.TakenOver }
