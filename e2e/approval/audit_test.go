package approval_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/audittest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
)

const annKey, opsKey = "the-key-of-ann-0123456789", "the-key-of-ops-0123456789"

// startAudited returns a replica as the user ann sees it, and the path of its audit log.
func (f *fleet) startAudited(t *testing.T) (replica, string) {
	t.Helper()
	tenants, log := filepath.Join(t.TempDir(), "tenants.toml"), filepath.Join(t.TempDir(), "audit.jsonl")
	testkit.WriteFile(t, tenants, fmt.Sprintf("tenants.acme.users.ann.api_keys = [%q]\noperators.platform = {api_keys = [%q], tenants = ['*']}", annKey, opsKey))
	r := f.start(t, "--tenants", tenants, "--audit-log", log)
	r.Client = r.With("X-API-Key", annKey)
	return r, log
}

func eventsIn(t *testing.T, path string) (events []string) {
	t.Helper()
	for _, line := range audittest.Read(t, path) {
		events = append(events, strings.Join(strings.Fields(fmt.Sprint(line.Event, " ", line.Tool, " ", line.Outcome)), " "))
	}
	return events
}

func TestAnApprovedCallLeavesItsArgumentsAndItsApprover(t *testing.T) {
	t.Parallel()
	r, log := newFleet(t, mcptest.FollowPrompt).startAudited(t)
	task := park(t, r.Client, "delete_note draft")
	a2atest.WantAnswer(t, r.Send(t, say(task, "approve")), "deleted draft")

	lines := audittest.Read(t, log)
	testkit.Same(t, eventsIn(t, log), []string{"decision delete_note approved", "tool_start delete_note", "tool_end delete_note ok"})
	testkit.Same(t, lines[2], audit.Line{
		Time: lines[2].Time, Event: audit.ToolEnd, Tenant: "acme", User: "ann", Agent: "a", Task: string(task.ID), Call: lines[1].Call,
		Source: "notes", Tool: "delete_note", Arguments: []byte(`{"text":"draft"}`), Approver: &audit.Person{Tenant: "acme", User: "ann"},
		Outcome: audit.Succeeded, Result: &audit.Result{Bytes: 13, SHA256: "5a8df97c8a8efbd623cc35c829b175e256bb7693a634f9f150fbb47531f48a39"},
	})
}

func TestEveryWayThatACallEndsIsAudited(t *testing.T) {
	t.Parallel()
	f := newFleet(t, mcptest.FollowPrompt)
	r, log := f.startAudited(t)
	r.Send(t, say(park(t, r.Client, "delete_note draft"), "deny"))
	r.Send(t, a2atest.Text("fail badly"))
	r.Fetch(t, http.MethodPost, "/v1/chat/completions", `{"messages":[{"role":"user","content":"echo hi; delete_note draft"}]}`)
	held := r.Start(t, a2atest.Text("slow_write a"))
	testkit.Eventually(t, "the tool has the call", func() bool { return len(f.tools.Requests("tools/call")) == 3 })
	testkit.Same(t, eventsIn(t, log)[7:], []string{"tool_start slow_write"})
	r.Cancel(t, held.ID)
	testkit.Eventually(t, "the call's end is written", func() bool { return len(eventsIn(t, log)) > 8 })
	testkit.Same(t, eventsIn(t, log), []string{
		"decision delete_note denied", "tool_end delete_note not_run", "tool_start fail", "tool_end fail error",
		"tool_start echo", "tool_end echo ok", "tool_end delete_note not_run", "tool_start slow_write", "tool_end slow_write cut_off",
	})
}

func TestEachCallOfACanceledTaskHasOneEnd(t *testing.T) {
	t.Parallel()
	for name, sealed := range map[string]bool{"it waits on its replica": false, "it waits in the store": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOffice(t, approversGate)
			if sealed {
				o.onSealedRedis(t)
			} else {
				o.onRedis(t)
			}
			r := o.open(t)
			ann := r.as("ann").With("X-Aura-Model", "top")
			waiting := ann.Start(t, a2atest.Text(throughTwoDelegations("delete_note draft")))
			awaitInbox(t, r.as("lead"), 1)
			running := ann.Start(t, a2atest.Text(throughTwoDelegations("slow_write a")))
			testkit.Eventually(t, "the tool has the call", func() bool { return len(o.tools.Requests("tools/call")) == 1 })
			ann.Cancel(t, waiting.ID)
			ann.Cancel(t, running.ID)
			r.server.Signal(syscall.SIGTERM)
			r.server.Wait(t)

			lines, calls := audittest.Read(t, o.log), map[string]string{}
			for _, line := range lines {
				calls[fmt.Sprint(line.Agent, line.Task, line.Parent, line.Call, line.Source, string(line.Arguments))] += fmt.Sprint(line.Tool, ":", line.Outcome, " ")
			}
			const delegation = "next: next:cut_off "
			testkit.Same(t, slices.Sorted(maps.Values(calls)), []string{
				"delete_note:not_run ", delegation, delegation, delegation, delegation, "slow_write: slow_write:cut_off ",
			})
		})
	}
}

func TestACallerCannotBlankWhatAToolIsAskedToDo(t *testing.T) {
	t.Parallel()
	f := newFleet(t, mcptest.FollowPrompt)
	r, log := f.startAudited(t)
	holds(t, a2atest.ArtifactText(r.With("X-Token", "payments").Send(t, a2atest.Text("write_note payments")), "final"), "hold a credential")
	r.With("X-Token", "payments").Send(t, say(park(t, r.Client, "delete_note payments"), "approve"))
	testkit.Same(t, len(f.tools.Requests("tools/call")), 0)
	r.With("X-Token", "write_note").Send(t, a2atest.Text("write_note orders"))
	testkit.Same(t, eventsIn(t, log), []string{
		"tool_end write_note not_run", "decision delete_note approved", "tool_end delete_note not_run", "tool_start write_note", "tool_end write_note ok",
	})
}

func TestApprovalsAreCounted(t *testing.T) {
	t.Parallel()
	r := newFleet(t, mcptest.FollowPrompt).start(t)
	askedTwice := r.Send(t, say(park(t, r.Client, "delete_note a"), "why?"))
	r.Send(t, say(askedTwice, "approve"))
	r.Send(t, say(park(t, r.Client, "delete_note b"), "deny"))
	r.Cancel(t, park(t, r.Client, "delete_note c").ID)
	wantApprovals(t, r.Client, "", map[string]int{"asked": 3, "approved": 1, "denied": 1, "withdrawn": 1})
	_, metrics := r.Fetch(t, http.MethodGet, "/metrics", "")
	holds(t, metrics, `aura_approval_wait_seconds_bucket{agent="a",le="300"} 2`)
}

func wantApprovals(t *testing.T, client a2atest.Client, tenant string, counts map[string]int) {
	t.Helper()
	for event, count := range counts {
		series := fmt.Sprintf("event=%q,tenant=%q} %d\n", event, tenant, count)
		testkit.Eventually(t, series, func() bool {
			_, metrics := client.Fetch(t, http.MethodGet, "/metrics", "")
			return strings.Contains(metrics, series)
		})
	}
}

func TestTheAuditLogHoldsNoCredential(t *testing.T) {
	t.Parallel()
	const forwarded, variable = "token-of-the-caller", "value-of-a-variable"
	f := newFleet(t, mcptest.FollowPrompt)
	f.env = []string{"SOME_SECRET=" + variable, "AURA_SEAL_KEY=" + oldKey + "," + newKey}
	r, log := f.startAudited(t)
	r.With("X-Token", "Bearer "+forwarded).Send(t, a2atest.Text(strings.Join([]string{"echo", annKey, opsKey, forwarded, variable, newKey, "kept"}, " ")))
	testkit.Same(t, string(audittest.Read(t, log)[0].Arguments), `{"text":"`+strings.Repeat("[redacted] ", 5)+`kept"}`)
}

func TestNothingRunsWhileTheAuditLogCannotBeWritten(t *testing.T) {
	t.Parallel()
	f := newFleet(t, mcptest.FollowPrompt)
	r, log := f.startAudited(t)
	operator, waiting := a2atest.Client{URL: r.URL}.With("X-API-Key", opsKey), park(t, r.Client, "delete_note draft")
	testkit.Must(0, os.RemoveAll(filepath.Dir(log)))(t)

	wantFailure(t, r.Send(t, a2atest.Text("write_note one")), "audit log cannot be written")
	wantFailure(t, r.Send(t, say(waiting, "approve")), "audit log cannot be written")
	testkit.Same(t, len(f.tools.Requests("tools/call")), 0)
	refused, _ := operator.Fetch(t, http.MethodGet, "/admin/v1/tenants", "")
	testkit.Same(t, refused.StatusCode, http.StatusServiceUnavailable)
	r.server.AwaitLog(t, regexp.MustCompile("cannot write the audit log.*no such file"))

	testkit.WriteFile(t, log, "")
	a2atest.WantState(t, r.Send(t, a2atest.Text("write_note two")), a2a.TaskStateCompleted)
	operator.Fetch(t, http.MethodGet, "/admin/v1/tenants?key="+opsKey, "")
	testkit.Same(t, eventsIn(t, log), []string{"tool_start write_note", "tool_end write_note ok", "operator_start", "operator_end ok"})
	last := audittest.Read(t, log)[3]
	testkit.Same(t, fmt.Sprint(last.Operator.Roles, " ", last.Request), "[platform] GET /admin/v1/tenants?key=[redacted]")
}

func TestTheAuditLogCanBeTheLogStream(t *testing.T) {
	t.Parallel()
	r := newFleet(t, mcptest.FollowPrompt).start(t, "--audit-log", "-")
	r.Send(t, a2atest.Text("echo hi"))
	r.server.AwaitLog(t, regexp.MustCompile(`(?m)^\{"time":"[^"]+","event":"tool_end","tenant":"default",.*"outcome":"ok".*\}$`))
}

func TestWrongSecretsStopTheServerAtOnce(t *testing.T) {
	t.Parallel()
	for variable, want := range map[string]string{
		"AURA_AUDIT_LOG=absent/audit.jsonl": "--audit-log: open absent/audit.jsonl",
		"AURA_SEAL_KEY=hunter2":             "AURA_SEAL_KEY: key 1 must have at least 30 characters",
	} {
		output, err := testkit.Command(t, testkit.Options{Args: []string{"--provider", "demo", "--port", "0"}, Env: []string{variable}}).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: got %v and %s", variable, err, output)
		}
	}
}
