package peer

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

// Link names a task at the peer.
type Link struct {
	TaskID    a2a.TaskID
	ContextID string
}

// Sink takes what the peer produces, with none of the peer's ids in its messages. An error from it
// ends the dispatch and is returned as it is.
type Sink interface {
	// Task is what the sink holds so far. The peer's snapshots are compared with it.
	Task() *a2a.Task
	Artifact(update *a2a.TaskArtifactUpdateEvent) error
	Progress(message *a2a.Message, metadata map[string]any) error
	// Linked is called at most once, when the peer shows that an unfinished task has the message.
	Linked(link Link) error
}

// Dispatch is one message to the peer, and what comes of it. Call Send or Attach, once. Cancel may
// be called at any time, from any goroutine.
type Dispatch struct {
	client  *Client
	request *task.Request
	sink    Sink

	endpoint *endpoint
	// linked says that the peer's task is known to have this dispatch's message.
	linked bool
	// produced says that the sink may hold something, so a snapshot has to be compared with it.
	produced bool
	// answered says that the stream has had an event, so the peer has taken the message.
	answered bool
	// abandoned says that the peer has said that it is done, and left its task unsettled.
	abandoned bool
	// changes counts the calls to the sink.
	changes   int
	contextID string
	heard     heard
	// outcome has a state once the peer has settled.
	outcome task.Outcome
	tally   tally

	// mu guards what Cancel reads. The goroutine that runs the dispatch locks it only to write.
	mu   sync.Mutex
	link Link
	sent *a2a.Message
	// owedCancel is the context of a Cancel that came before the peer's task was known.
	owedCancel context.Context
}

// NewDispatch prepares a dispatch on behalf of a request. The link holds what the peer is known to
// have already: a task for the request, or only its conversation.
func (c *Client) NewDispatch(request *task.Request, link Link, sink Sink) *Dispatch {
	return &Dispatch{client: c, request: request, sink: sink, link: link, produced: link.TaskID != ""}
}

// Send sends a message, which already has the peer's ids, and returns once the peer has finished
// or needs input. Nothing is sent after start has ended; from then on only ctx counts. An error is
// a *content.Failure, a context's cause, or the sink's.
func (d *Dispatch) Send(start, ctx context.Context, request *a2a.SendMessageRequest) (task.Outcome, error) {
	var err error
	d.endpoint, err = d.client.endpoint(start)
	if err != nil || start.Err() != nil {
		return task.Outcome{}, d.explain(start, err)
	}
	ctx, stop := d.counting(ctx)
	defer stop()
	err = d.deliverInContext(ctx, request)
	if err != nil && !d.linked && d.client.discovery != nil && ctx.Err() == nil {
		d.client.discovery.expire() // the peer may have moved its endpoint
	}
	if d.linked && !d.settled() && (err == nil || transient(err)) {
		err = d.follow(ctx)
	}
	return d.conclude(ctx, err)
}

// Attach follows the task of the dispatch's link, as Send does, but sends nothing.
func (d *Dispatch) Attach(ctx context.Context) (task.Outcome, error) {
	ctx, stop := d.counting(ctx)
	defer stop()
	d.linked = true
	return d.conclude(ctx, d.follow(ctx))
}

func (d *Dispatch) deliver(ctx context.Context, request *a2a.SendMessageRequest) error {
	d.mu.Lock()
	d.sent = request.Message
	d.mu.Unlock()
	d.contextID = request.Message.ContextID
	if d.endpoint.streaming {
		return d.readStream(ctx, request)
	}
	event, err := d.endpoint.send(ctx, d.header(), request)
	if err != nil {
		return err
	}
	// ADK answers a blocking send only when its agent has stopped, whatever state that leaves the task in.
	if snapshot, isTask := event.(*a2a.Task); isTask {
		d.abandoned = snapshot.Status.State == a2a.TaskStateWorking && snapshot.Metadata["adk_app_name"] != nil
	}
	return d.absorb(event)
}

func (d *Dispatch) settled() bool { return d.outcome.State != "" }

func (d *Dispatch) conclude(ctx context.Context, err error) (task.Outcome, error) {
	if err == nil {
		err = d.finish(ctx)
	}
	if err != nil {
		return task.Outcome{}, d.explain(ctx, err)
	}
	return d.outcome, nil
}

func (d *Dispatch) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if f, ok := errors.AsType[*fault](err); ok {
		return f.failure(d.client.redactor(d.header()))
	}
	return err
}

func (d *Dispatch) header() http.Header {
	header := d.client.config.Headers.For(d.request.Header)
	header[task.HopsHeader] = []string{strconv.Itoa(d.request.Hops + 1)}
	return header
}
