package chaos_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

const (
	retryPause           = 250 * time.Millisecond
	turnsPerConversation = 3

	codeNotFound      = -32001
	codeNotCancelable = -32002
	codeUnsupported   = -32004
	codeInvalidParams = -32602
)

// caller sends one message as a careful client does: it takes any replica for each request, retries
// with the same message id, and resumes a broken stream from its last event.
type caller struct {
	*message
	world   *world
	random  *rand.Rand
	request *a2a.Message
	binding a2atest.Binding

	id       a2a.TaskID
	cursor   string
	finished bool
}

func newCaller(w *world, turn int, random *rand.Rand) *caller {
	prompt := fmt.Sprintf(promptFormat, turn, 1+random.IntN(24), random.IntN(4) == 0)
	words, callsTool := answerTo(prompt)
	return &caller{
		message: &message{prompt: prompt, answer: strings.Join(words, ""), callsTool: callsTool},
		world:   w, random: random,
		request: a2atest.TextIn(fmt.Sprint("chat ", turn/turnsPerConversation), prompt),
		binding: a2atest.HTTP[random.IntN(len(a2atest.HTTP))],
	}
}

type step func(a2atest.Client) *a2atest.Error

func (c *caller) run() {
	plans := [][2]step{{c.sendAndWait, c.get}, {c.sendAtOnce, c.get}, {c.sendAtOnce, c.subscribe}, {c.sendStreaming, c.subscribe}}
	plan := plans[c.random.IntN(len(plans))]
	c.cancels = c.random.IntN(20) == 0
	if c.cancels {
		plan = [2]step{c.sendAtOnce, c.cancel}
	}
	for deadline := time.Now().Add(2 * testkit.Patience); !c.finished && c.world.t.Context().Err() == nil; time.Sleep(retryPause) {
		client, next := c.world.client(c.random.IntN(replicas)).On(c.binding), plan[0]
		if c.id != "" {
			next = plan[1]
		}
		switch refusal := next(client); {
		case time.Now().After(deadline):
			c.surprises, c.finished = append(c.surprises, fmt.Sprint("gave up after: ", refusal)), true
		case refusal == nil:
		case refusal.Code == codeInvalidParams && c.id == "" && strings.Contains(refusal.Message, "interrupted"):
			c.inDoubt, c.finished = true, true
		case c.id != "" && (refusal.Code == codeUnsupported || refusal.Code == codeNotCancelable):
			plan[1] = c.get // the task has finished
		case refusal.Code == 0 || refusal.Status == http.StatusServiceUnavailable:
			c.retries++
		default:
			c.surprises, c.finished = append(c.surprises, refusal.Error()), true
		}
	}
}

func (c *caller) see(task *a2a.Task, refusal *a2atest.Error) *a2atest.Error {
	if refusal == nil {
		c.acknowledge(task.ID)
		c.seeStatus(task.Status)
	}
	return refusal
}

func (c *caller) acknowledge(id a2a.TaskID) {
	if id != c.id {
		c.id, c.acknowledged = id, append(c.acknowledged, id)
	}
}

func (c *caller) seeStatus(status a2a.TaskStatus) {
	if status.State.Terminal() {
		c.endings, c.finished = append(c.endings, ending{c.id, status.State, status.Timestamp.UnixMilli()}), true
	}
}

func (c *caller) sendAndWait(client a2atest.Client) *a2atest.Error {
	return c.see(client.TrySend(c.world.t, a2atest.Waiting(c.request)))
}

func (c *caller) sendAtOnce(client a2atest.Client) *a2atest.Error {
	return c.see(client.TrySend(c.world.t, a2atest.Immediate(c.request)))
}

func (c *caller) get(client a2atest.Client) *a2atest.Error {
	return c.see(client.TryGet(c.world.t, &a2a.GetTaskRequest{ID: c.id}))
}

func (c *caller) cancel(client a2atest.Client) *a2atest.Error {
	return c.see(client.TryCancel(c.world.t, c.id))
}

func (c *caller) sendStreaming(client a2atest.Client) *a2atest.Error {
	return c.follow(client.TryStream(c.world.t, a2atest.Waiting(c.request)))
}

func (c *caller) subscribe(client a2atest.Client) *a2atest.Error {
	if c.cursor != "" {
		client = client.With("Last-Event-ID", c.cursor)
		c.resumes++
	}
	return c.follow(client.TrySubscribe(c.world.t, c.id))
}

// follow notes a stream's frames as they came, and sometimes hangs up so as to resume elsewhere.
func (c *caller) follow(stream *a2atest.Stream, refusal *a2atest.Error) *a2atest.Error {
	if refusal != nil {
		return refusal
	}
	defer stream.Close()
	for c.finished || c.random.IntN(30) > 0 {
		next, err := stream.TryNext()
		if errors.Is(err, io.EOF) && c.finished {
			c.streamEnded = true
			return nil
		} else if err != nil {
			return &a2atest.Error{Message: err.Error()}
		}
		// Text after the last event id would come again on a resume, so only a snapshot will do.
		c.cursor = next.ID
		switch event := next.Event.(type) {
		case *a2a.Task:
			c.frames = append(c.frames, frame{snapshot, a2atest.ArtifactText(event, "response")})
			_ = c.see(event, nil)
		case *a2a.TaskStatusUpdateEvent:
			c.seeStatus(event.Status)
		case *a2a.TaskArtifactUpdateEvent:
			if event.Artifact.ID != "response" {
				continue
			}
			kind := replacement
			if event.Append {
				kind = addition
			}
			c.frames = append(c.frames, frame{kind, a2atest.ArtifactText(&a2a.Task{Artifacts: []*a2a.Artifact{event.Artifact}}, "response")})
		}
	}
	return nil
}

func outcomeOf(task *a2a.Task) outcome {
	return outcome{
		ending: ending{task.ID, task.Status.State, task.Status.Timestamp.UnixMilli()},
		prompt: task.History[0].Parts[0].Text(), reason: a2atest.StatusText(task),
		response: a2atest.ArtifactText(task, "response"), final: a2atest.ArtifactText(task, "final"),
	}
}
