package approval_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/audittest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func (o *office) onSealedRedis(t *testing.T) *office {
	o.onRedis(t)
	o.env = append(o.env, "AURA_SEAL_KEY="+newKey)
	return o
}

func (o *office) wantOnlyTokenOf(t *testing.T, user string) {
	t.Helper()
	for _, request := range o.tools.Requests() {
		testkit.Same(t, request.Header.Get("Authorization"), "token-of-"+user)
	}
}

func TestOnlyAnotherMemberOfTheGroupDecides(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate)
	r := o.open(t)
	ann, lead := r.as("ann"), r.as("lead")
	task := park(t, ann, "delete_note draft; delete_note other")
	testkit.Same(t, task.Status.Message.Metadata["approvers"], any([]any{"oncall"}))
	first := awaitInbox(t, lead, 1)[0]
	testkit.Same(t, first, pending{ID: first.ID, Task: task.ID, User: "ann", Agent: "a", Tool: "delete_note", Args: object{"text": "draft"}, Asked: first.Asked, Expires: first.Expires})
	testkit.Same(t, first.Expires.Sub(first.Asked).Round(time.Hour), 24*time.Hour)

	for _, message := range []*a2a.Message{say(task, "approve"), a2atest.TextIn(task.ContextID, "yes"), reply(task, a2a.NewDataPart(object{"decision_type": "approve"}))} {
		a2atest.WantState(t, ann.Send(t, message), a2a.TaskStateInputRequired)
	}
	for _, user := range []string{"ann", "bob", "eve"} {
		awaitInbox(t, r.as(user), 0)
		testkit.Same(t, rule(t, r.as(user), first.ID, yes), http.StatusNotFound)
	}
	for _, body := range []string{"", "[]", "{}", `{"approved":"yes"}`, `{"approved":true,"args":{}}`, `{"approved":true,"reason":"` + strings.Repeat("x", 5000) + `"}`} {
		testkit.Same(t, rule(t, lead, first.ID, body), http.StatusBadRequest)
	}
	testkit.Same(t, rule(t, lead, "no-such-id", yes), http.StatusNotFound)
	testkit.Same(t, awaitInbox(t, lead, 1)[0], first)
	testkit.Same(t, o.tools.Runs("delete_note"), nil)

	testkit.Same(t, rule(t, lead, first.ID, `{"approved":true,"reason":"it is a draft"}`), http.StatusNoContent)
	second := awaitInbox(t, lead, 1)[0]
	testkit.Same(t, rule(t, lead, first.ID, yes), http.StatusNotFound)
	testkit.Same(t, rule(t, lead, second.ID, `{"approved":false,"reason":"keep it"}`), http.StatusNoContent)
	a2atest.WantAnswer(t, ann.Await(t, task.ID), "deleted draft | Tool returned an error: An approver denied this call, so the tool did not run. Their reason: keep it")
	testkit.Same(t, o.tools.Runs("delete_note"), []string{"draft"})
	o.wantOnlyTokenOf(t, "ann")

	testkit.Same(t, eventsIn(t, o.log), []string{
		"decision delete_note approved", "tool_start delete_note", "tool_end delete_note ok", "decision delete_note denied", "tool_end delete_note not_run",
	})
	lines := audittest.Read(t, o.log)
	testkit.Same(t, lines[0].Reason, "it is a draft")
	for _, line := range lines {
		testkit.Same(t, line.Approver, &audit.Person{Tenant: "acme", User: "lead"})
	}
}

func TestEachCallOfARoundIsDecidedAloneAndACancelWithdrawsTheRest(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate)
	r := o.open(t)
	ann, lead := r.as("ann"), r.as("lead")
	task := park(t, ann, "delete_note a & write_note free & delete_note b & delete_note c")
	testkit.Same(t, o.tools.Runs("write_note"), []string{"free"})
	all := awaitInbox(t, lead, 3)
	page, next := inboxPage(t, lead, "?limit=2")
	rest, last := inboxPage(t, lead, "?limit=2&after="+next)
	testkit.Same(t, append(page, rest...), all)
	testkit.Same(t, last, "")

	testkit.Same(t, rule(t, lead, all[1].ID, yes), http.StatusNoContent)
	testkit.Eventually(t, "a question about the other two", func() bool {
		return strings.Count(a2atest.StatusText(ann.Get(t, task.ID)), "delete_note") == 2
	})
	ann.Cancel(t, task.ID)
	awaitInbox(t, lead, 0)
	testkit.Same(t, rule(t, lead, all[0].ID, yes), http.StatusNotFound)
	testkit.Same(t, o.tools.Runs("delete_note"), []string{all[1].Args["text"].(string)})
}

func TestTwentyDecisionsOnThreeReplicasRunTheToolOnce(t *testing.T) {
	t.Parallel()
	for name, env := range map[string]func(*testing.T) []string{
		"redis": func(t *testing.T) []string { return []string{"AURA_SESSION_STORE_URL=" + redistest.Start(t).URL} },
		"cluster": func(t *testing.T) []string {
			return []string{"AURA_SESSION_STORE_URL=" + redistest.StartCluster(t).URL}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOffice(t, approversGate)
			o.env = append(env(t), "AURA_SESSION_STORE=redis", "AURA_SEAL_KEY="+newKey)
			replicas := []replica{o.open(t), o.open(t), o.open(t)}
			task := park(t, replicas[0].as("ann"), "delete_note stored")
			answer := chat(t, replicas[0].as("ann"), "a", "delete_note unstored", false)
			for _, approval := range awaitInbox(t, replicas[1].as("lead"), 2) {
				testkit.Same(t, rule(t, replicas[2].as("eve"), approval.ID, yes), http.StatusNotFound)
				statuses := make(chan int, 20)
				var deciding sync.WaitGroup
				for i := range cap(statuses) {
					deciding.Go(func() { statuses <- rule(t, replicas[i%3].as("lead"), approval.ID, yes) })
				}
				deciding.Wait()
				counts := map[int]int{}
				for range len(statuses) {
					counts[<-statuses]++
				}
				testkit.Same(t, counts, map[int]int{http.StatusNoContent: 1, http.StatusNotFound: 19})
			}
			a2atest.WantAnswer(t, replicas[2].as("ann").Await(t, task.ID), "deleted stored")
			holds(t, testkit.Receive(t, answer), "deleted unstored")
			testkit.Same(t, len(o.tools.Runs("delete_note")), 2)
			o.wantOnlyTokenOf(t, "ann")
		})
	}
}

func TestADecisionOutlivesTheReplicaThatTookIt(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate).onSealedRedis(t)
	first := o.open(t)
	task := park(t, first.as("ann"), "delete_note draft")
	first.kill(t)
	// This one lacks the agent, so it can do no more than store the decision.
	config := o.config
	o.config = o.model.AgentTOML("other")
	clerk := o.start(t, "--tenants", o.tenants)
	id := awaitInbox(t, clerk.as("lead"), 1)[0].ID
	decided := make(chan struct{})
	go func() {
		defer close(decided)
		if response, err := clerk.as("lead").Do(t, http.MethodPost, "/v1/approvals/"+id, yes); err == nil {
			_ = response.Body.Close()
		}
	}()
	awaitInbox(t, clerk.as("lead"), 0)
	clerk.kill(t)
	<-decided

	o.config = config
	a2atest.WantAnswer(t, o.open(t).as("ann").Await(t, task.ID), "deleted draft")
	o.wantOnlyTokenOf(t, "ann")
}

func TestAnApprovalOutlivesARestartOfTheFileStore(t *testing.T) {
	t.Parallel()
	o, folder := newOffice(t, approversGate), t.TempDir()
	doomed := o.open(t, "--data-dir", folder)
	task := park(t, doomed.as("ann"), "delete_note draft")
	doomed.kill(t)
	r := o.open(t, "--data-dir", folder)
	testkit.Same(t, rule(t, r.as("lead"), awaitInbox(t, r.as("lead"), 1)[0].ID, yes), http.StatusNoContent)
	a2atest.WantAnswer(t, r.as("ann").Await(t, task.ID), "deleted draft")
	o.wantOnlyTokenOf(t, "ann")
}

func TestATurnWhoseHeadersCannotBeStoredWaitsOnItsReplica(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate)
	o.onRedis(t)
	holder, other := o.open(t), o.open(t)
	id := holder.as("ann").With("X-Aura-Model", "top").Start(t, a2atest.Text(throughTwoDelegations("delete_note draft"))).ID
	approval := awaitInbox(t, other.as("lead"), 1)[0]
	a2atest.WantState(t, other.as("ann").Get(t, id), a2a.TaskStateWorking)
	testkit.Same(t, rule(t, other.as("lead"), approval.ID, yes), http.StatusNoContent)
	a2atest.WantAnswer(t, other.as("ann").Await(t, id), "deleted draft")
	o.wantOnlyTokenOf(t, "ann")
}

func TestAGrandchildWaitsForApproversLongerThanAnyTimeout(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate)
	r := o.open(t, "--turn-timeout-secs", "4")
	ann, lead := r.as("ann").With("X-Aura-Model", "top"), r.as("lead")
	root := park(t, ann, throughTwoDelegations("delete_note stored"))
	testkit.Same(t, root.Status.Message.Metadata["agent"], any("a"))
	answer := chat(t, ann, "top", throughTwoDelegations("delete_note unstored"), true)
	a2atest.WantState(t, ann.Send(t, say(root, "approve")), a2a.TaskStateInputRequired)
	listed := awaitInbox(t, lead, 2)
	testkit.Eventually(t, "the timeouts to pass", func() bool { return time.Since(listed[1].Asked) > delegationTimeout+time.Second })
	testkit.Same(t, o.tools.Runs("delete_note"), nil)

	for _, approval := range listed {
		testkit.Same(t, rule(t, lead, approval.ID, yes), http.StatusNoContent)
	}
	a2atest.WantAnswer(t, ann.Await(t, root.ID), "deleted stored")
	holds(t, testkit.Receive(t, answer), "deleted unstored")
	o.wantOnlyTokenOf(t, "ann")
}

func TestAChatCallerWhoHangsUpWithdrawsTheApproval(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate)
	r := o.open(t)
	response := testkit.Must(r.as("ann").Do(t, http.MethodPost, "/v1/chat/completions", chatRequest("a", "delete_note draft", true)))(t)
	id := awaitInbox(t, r.as("lead"), 1)[0].ID
	_ = response.Body.Close()
	awaitInbox(t, r.as("lead"), 0)
	testkit.Same(t, rule(t, r.as("lead"), id, yes), http.StatusNotFound)
	testkit.Same(t, o.tools.Runs("delete_note"), nil)
}

func TestAnApprovalThatNobodyDecidesFailsItsTask(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate+"timeout_secs = 1\n").onSealedRedis(t)
	r := o.open(t)
	answer := chat(t, r.as("ann"), "a", "delete_note unstored", false)
	ended := r.as("ann").Await(t, r.as("ann").Start(t, a2atest.Text("delete_note stored")).ID)
	wantFailure(t, ended, "expired without a decision")
	testkit.Same(t, ended.Metadata["reason"], any("expired"))
	holds(t, testkit.Receive(t, answer), "expired without a decision")
	wantApprovals(t, r.as("ann"), "acme", map[string]int{"asked": 2, "expired": 2})
	awaitInbox(t, r.as("lead"), 0)
	testkit.Same(t, o.tools.Runs("delete_note"), nil)
}

func TestAnApprovalRunsNothingForACallerWhoHasLostTheAgent(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate)
	r := o.open(t)
	task := park(t, r.as("ann"), "delete_note draft")
	testkit.WriteFile(t, o.tenants, string(testkit.Must(os.ReadFile(o.tenants))(t))+"tenants.acme.agents = ['top']\n")
	testkit.Eventually(t, "the grant to end", func() bool {
		response, _ := r.as("ann").Fetch(t, http.MethodGet, "/v1/models/a", "")
		return response.StatusCode == http.StatusNotFound
	})
	testkit.Same(t, rule(t, r.as("lead"), awaitInbox(t, r.as("lead"), 1)[0].ID, yes), http.StatusNoContent)
	wantFailure(t, r.as("ann").Await(t, task.ID), "may no longer use this agent")
	testkit.Same(t, eventsIn(t, o.log), []string{"decision delete_note approved", "tool_end delete_note not_run"})
	testkit.Same(t, o.tools.Runs("delete_note"), nil)
}

func TestErasingAConversationEndsTheChatTurnThatWaitsInIt(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate)
	r := o.open(t)
	answer := chat(t, r.as("ann").With("X-Openwebui-Chat-Id", "talk"), "a", "delete_note draft", false)
	awaitInbox(t, r.as("lead"), 1)
	r.as("ann").Fetch(t, http.MethodDelete, "/v1/conversations/talk", "")
	holds(t, testkit.Receive(t, answer), "without a decision")
	awaitInbox(t, r.as("lead"), 0)
}

func TestApproversDecideForTriggeredAndMCPTurns(t *testing.T) {
	t.Parallel()
	o := newOffice(t, approversGate+"[triggers.alerts]\nprompt = 'delete_note alert'\n")
	r := o.open(t, "--enable-mcp")
	ann, lead := r.as("ann"), r.as("lead")
	var triggered struct{ Task struct{ ID a2a.TaskID } }
	if _, body := ann.Fetch(t, http.MethodPost, "/agents/a/triggers/alerts", `{"status":"firing"}`); json.Unmarshal([]byte(body), &triggered) != nil {
		t.Fatal(body)
	}
	_, result := ann.With("Accept", "application/json, text/event-stream").Fetch(t, http.MethodPost, "/mcp",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"message":"delete_note mcp"}}}`)
	holds(t, result, "/v1/approvals")
	listed := awaitInbox(t, lead, 2)
	a2atest.WantState(t, ann.Get(t, triggered.Task.ID), a2a.TaskStateWorking)
	testkit.Same(t, o.tools.Runs("delete_note"), nil)
	for _, approval := range listed {
		testkit.Same(t, rule(t, lead, approval.ID, yes), http.StatusNoContent)
		holds(t, a2atest.ArtifactText(ann.Await(t, approval.Task), "final"), "deleted "+approval.Args["text"].(string))
	}
	testkit.Same(t, len(o.tools.Runs("delete_note")), 2)
	o.wantOnlyTokenOf(t, "ann")
}
