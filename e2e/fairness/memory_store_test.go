package fairness_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

func startSmallMemoryStore(t *testing.T) (hog, calm a2atest.Client, tools *mcptest.Server) {
	tools = mcptest.Start(t, mcptest.Options{})
	agent := modeltest.Start(t, mcptest.FollowPrompt).AgentTOML("helper") + tools.TOML("notes") + "[hitl]\nrequire_approval = ['delete_*']\n"
	hog, calm = startHogAndCalm(t, agent, nil, "--memory-store-bytes", "2097152")
	return hog, calm, tools
}

func withAttachment(text string, bytes int) *a2a.Message {
	message := a2atest.Text(text)
	message.Metadata = map[string]any{"attachment": strings.Repeat("x", bytes)}
	return message
}

func TestWaitingApprovalsLeaveTheMemoryStoreToOthers(t *testing.T) {
	hog, calm, tools := startSmallMemoryStore(t)
	payment := a2atest.TextIn("order", "write_note paid")
	paid := calm.Send(t, payment)

	var parked []a2a.TaskID
	for _, size := range []int{200_000, 20_000, 1000} {
		for {
			task, refusal := hog.TrySend(t, a2atest.Waiting(withAttachment("delete_note a", size)))
			if refusal != nil && refusal.Status == http.StatusTooManyRequests {
				break
			} else if refusal != nil {
				t.Fatal(refusal)
			}
			a2atest.WantState(t, task, a2a.TaskStateInputRequired)
			parked = append(parked, task.ID)
		}
	}

	for range 5 {
		a2atest.WantState(t, calm.Send(t, withAttachment("echo hi", 30_000)), a2a.TaskStateCompleted)
	}
	if retried := calm.Send(t, payment); retried.ID != paid.ID || len(tools.Runs("write_note")) != 1 {
		t.Errorf("the retry of %s gave %s, and the tool ran for %q", paid.ID, retried.ID, tools.Runs("write_note"))
	}
	denial := a2atest.Text("deny")
	denial.TaskID = parked[0]
	a2atest.WantState(t, hog.Send(t, denial), a2a.TaskStateCompleted)
	a2atest.WantState(t, hog.Cancel(t, parked[1]), a2a.TaskStateCanceled)
	a2atest.WantState(t, hog.Send(t, a2atest.Text("echo again")), a2a.TaskStateCompleted)
}

func TestTheRetryOfAnEvictedMessageRepeatsNoTool(t *testing.T) {
	client, _, tools := startSmallMemoryStore(t)
	payment := a2atest.TextIn("order", "write_note paid")
	paid := client.Send(t, payment)
	for range 12 {
		client.Send(t, withAttachment("echo hi", 200_000))
	}
	a2atest.Refused(client.TryGet(t, &a2a.GetTaskRequest{ID: paid.ID}))(t, -32001)
	if refusal := a2atest.Refused(client.TrySend(t, a2atest.Waiting(payment)))(t, -32602); !strings.Contains(refusal.Message, "dropped to make room") {
		t.Errorf("the retry was refused with %q, which does not say that its task was dropped", refusal.Message)
	}
	if runs := tools.Runs("write_note"); !slices.Equal(runs, []string{"paid"}) {
		t.Errorf("the tool ran for %q, want once", runs)
	}
}
