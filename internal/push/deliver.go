package push

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/seal"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// drainedBytes of a reply are read, so that its connection can be used again.
const drainedBytes = 4 << 10

// bodies are what a milestone sends: its events in 1.0, and in 0.3 the task at each change of state.
func (j *job) bodies(log *task.Log, milestone task.Milestone) (bodies [][]byte) {
	if IsNotice(j.hook.ID) {
		return noticeBodies(log, milestone)
	}
	for _, event := range milestone.Events {
		w := wire.Writer{}
		if j.Legacy {
			update, changesState := event.(*a2a.TaskStatusUpdateEvent)
			if !changesState {
				continue
			}
			snapshot := log.Task()
			snapshot.Status = update.Status
			if milestone.Cursor != log.End() {
				snapshot.Artifacts = nil // they are from later on
			}
			snapshot.Artifacts = task.AnswerOnce(snapshot.Artifacts)
			event, w.Dialect = snapshot, wire.V03
		}
		w.Event(event, false)
		bodies = append(bodies, w.Buf)
	}
	return bodies
}

func (j *job) post(log *task.Log, body []byte) error {
	if j.Sealed != "" { // the next try may fall to a replica that has the key
		return fmt.Errorf("its credential is sealed, and %w", seal.ErrWrongKey)
	}
	ctx, cancel := context.WithTimeout(j.ctx, deliveryTimeout)
	defer cancel()
	if IsNotice(j.hook.ID) {
		return j.postNotice(ctx, log.Prompt().Agent, body)
	}
	request, err := http.NewRequestWithContext(withCall(ctx), http.MethodPost, j.URL, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/a2a+json")
	if j.Legacy {
		request.Header.Set("Content-Type", "application/json")
	}
	if j.Token != "" { // 1.0 names no header, and the SDKs differ
		request.Header.Set("X-A2A-Notification-Token", j.Token)
		request.Header.Set("A2A-Notification-Token", j.Token)
	}
	if j.Credentials != "" {
		request.Header.Set("Authorization", j.Scheme+" "+j.Credentials)
	}
	return deliver(j.client, request)
}

func deliver(client *http.Client, request *http.Request) error {
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, drainedBytes) // only the status matters
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}

// withoutURL keeps a webhook's path and query, which often hold a secret, out of the log.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
