package approval_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
)

const denied = "Tool returned an error: The user denied this call, so the tool did not run."

func TestApprovalOnEveryBinding(t *testing.T) {
	t.Parallel()
	for _, binding := range a2atest.All {
		t.Run(string(binding), func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, mcptest.FollowPrompt)
			client := f.start(t).On(binding)

			task := park(t, client.With("X-Token", "asker"), "write_note a & delete_note b")
			asks := func(task *a2a.Task) {
				t.Helper()
				a2atest.WantState(t, task, a2a.TaskStateInputRequired)
				testkit.Same(t, a2atest.StatusText(task), "Approval is needed to run:\n- delete_note {\"text\":\"b\"}\nReply \"approve\" or \"deny\".")
				testkit.Same(t, task.Status.Message.Parts[1].Data(), any(object{"approval": object{"calls": []any{
					object{"id": "call_1_2", "name": "delete_note", "args": object{"text": "b"}},
				}}}))
			}
			asks(task)
			asks(client.Send(t, say(task, "sure, but delete c instead")))
			testkit.Same(t, f.tools.Runs("delete_note"), nil)

			approval := say(task, "approve")
			for range 2 { // the second is a retry of the same message
				a2atest.WantAnswer(t, client.With("X-Token", "approver").Send(t, approval), "wrote a | deleted b")
			}
			var calls []string
			for _, call := range f.tools.Requests("tools/call") {
				calls = append(calls, call.Header.Get("Authorization")+" "+call.Tool+call.Arguments)
			}
			testkit.Same(t, calls, []string{`asker write_note{"text":"a"}`, `approver delete_note{"text":"b"}`})
			testkit.Same(t, f.model.Count(), 2)

			decide := func(prompt string, decision object) *a2a.Task {
				return client.Send(t, reply(park(t, client, prompt), a2a.NewDataPart(decision), a2a.NewTextPart("Decided")))
			}
			a2atest.WantAnswer(t, client.Send(t, say(park(t, client, "delete_note c"), "deny")), denied)
			a2atest.WantAnswer(t, decide("delete_note d", object{"decision_type": "approve"}), "deleted d")
			a2atest.WantAnswer(t, decide("delete_note e", object{"decision_type": "reject", "rejection_reason": "Keep it."}), denied+" Their reason: Keep it.")
			a2atest.WantAnswer(t, decide("delete_note f & delete_note g", object{
				"decision_type":     "batch",
				"decisions":         object{"call_1_1": "reject", "call_1_2": "approve"},
				"rejection_reasons": object{"call_1_1": "Not f."},
			}), denied+" Their reason: Not f. | deleted g")
			testkit.Same(t, f.tools.Runs("delete_note"), []string{"b", "d", "g"})
		})
	}
}

func TestParkedTaskHoldsNobodyUpAndIsOnlyItsCallers(t *testing.T) {
	t.Parallel()
	f := newFleet(t, mcptest.FollowPrompt)
	gateway := f.start(t, "--user-header", "X-User-Id")
	ann := gateway.With("X-User-Id", "ann")
	task := park(t, ann, "delete_note a")
	a2atest.WantAnswer(t, ann.Send(t, a2atest.TextIn(task.ContextID, "echo b")), "b")
	wantRefusal(t, gateway.With("X-User-Id", "bob"), say(task, "approve"), -32001)
	a2atest.WantState(t, ann.Cancel(t, task.ID), a2a.TaskStateCanceled)
	wantRefusal(t, ann, say(task, "approve"), -32004)
	testkit.Same(t, f.tools.Runs("delete_note"), nil)
}

func TestWhereNobodyCanBeAskedTheToolDoesNotRun(t *testing.T) {
	t.Parallel()
	f := newFleet(t, mcptest.FollowPrompt)
	server := testkit.Start(t, testkit.Options{
		Args: []string{"--enable-a2a", "--config", "agents"},
		Files: map[string]string{
			"agents/a.toml":    f.config,
			"agents/boss.toml": f.model.AgentTOML("boss") + "[external_agents]\nclerk = { agent = 'a' }\n",
		},
	})
	client := a2atest.Client{URL: server.URL, Binding: a2atest.RPC}
	_, chat := client.Fetch(t, http.MethodPost, "/v1/chat/completions", `{"model":"a","messages":[{"role":"user","content":"delete_note a"}]}`)
	_, delegated := client.Fetch(t, http.MethodPost, "/v1/chat/completions", `{"model":"boss","messages":[{"role":"user","content":"clerk {\"request\":\"delete_note b\"}"}]}`)
	for _, answer := range []string{chat, delegated} {
		if !strings.Contains(answer, "nobody can be asked") {
			t.Errorf("the model was not told: %s", answer)
		}
	}
	testkit.Same(t, f.tools.Runs("delete_note"), nil)
}

func TestUnansweredRequestExpires(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"memory", "redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, mcptest.FollowPrompt)
			f.config += "timeout_secs = 1\n"
			if store == "redis" {
				f.onRedis(t)
			}
			gateway := f.start(t)
			task := gateway.Start(t, a2atest.Text("delete_note a"))
			wantFailure(t, gateway.Await(t, task.ID), "expired")
			wantRefusal(t, gateway.Client, say(task, "approve"), -32004)
			testkit.Same(t, f.tools.Runs("delete_note"), nil)
		})
	}
}

func TestRequestSurvivesARestartOfEveryReplica(t *testing.T) {
	t.Parallel()
	f := newFleet(t, mcptest.FollowPrompt).onRedis(t)
	first := f.start(t)
	task := park(t, first.On(a2atest.REST).With("X-Token", "asker"), "write_note a; delete_note b; delete_note c")
	first.kill(t)

	second := f.start(t)
	a2atest.WantState(t, second.On(a2atest.Legacy).Send(t, say(task, "approve")), a2a.TaskStateInputRequired)
	second.drain(t)
	testkit.Same(t, second.server.Wait(t), 0)

	a2atest.WantAnswer(t, f.start(t).On(a2atest.GRPC).Send(t, say(task, "approve")), "wrote a | deleted b | deleted c")
	testkit.Same(t, []int{f.model.Count(), len(f.tools.Requests("tools/call"))}, []int{4, 3})
}

func TestSimultaneousApprovalsRunTheToolOnce(t *testing.T) {
	t.Parallel()
	f := newFleet(t, mcptest.FollowPrompt).onRedis(t)
	replicas := []replica{f.start(t), f.start(t)}
	notes := strings.Fields("a b c d e f")
	for _, note := range notes {
		task := park(t, replicas[0].Client, "delete_note "+note)
		refusals := make([]*a2atest.Error, 4)
		var approvals sync.WaitGroup
		for i := range refusals {
			approvals.Go(func() { _, refusals[i] = replicas[i%2].TrySend(t, a2atest.Waiting(say(task, "approve"))) })
		}
		approvals.Wait()
		testkit.Same(t, len(slices.DeleteFunc(refusals, func(refusal *a2atest.Error) bool { return refusal != nil && refusal.Code == -32004 })), 1)
		a2atest.WantAnswer(t, replicas[1].Get(t, task.ID), "deleted "+note)
	}
	testkit.Same(t, f.tools.Runs("delete_note"), notes)
}
