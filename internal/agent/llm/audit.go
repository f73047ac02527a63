package llm

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

var errNoAudit = &content.Failure{Reason: "The audit log cannot be written, so the tool did not run."}

// auditLine adds what only the agent knows of a call.
func (r *run) auditLine(event audit.Event, c *call) audit.Line {
	line := r.request.AuditLine(event, r.cfg.ID, c.ID, cmp.Or(c.Tool, c.made.Name))
	line.Source, line.Arguments, line.Approver, line.Secrets = c.Source, c.made.Arguments, c.decidedBy, secretsOf(r.cfg, r.request.Header)
	return line
}

// startCalls writes the calls to the audit log and then has the step stored, by begin or record. Unless it returns
// nil, none of them may run.
func (r *run) startCalls(calls []*call, store func(task.Step) error) error {
	var err error
	for i := 0; i < len(calls) && err == nil; i++ {
		err = r.auditStart(calls[i])
	}
	if err == nil {
		err = store(task.Step{Run: indexesOf(calls)})
	}
	if err != nil {
		r.auditUnfinished(calls, audit.NotRun)
	}
	return err
}

func (r *run) auditStart(c *call) error {
	if r.request.Audit == nil {
		return nil
	}
	if r.request.Audit.Write(r.auditLine(audit.ToolStart, c)) != nil {
		return errNoAudit
	}
	c.audited = true
	return nil
}

// auditResult comes before the result is stored, so that a replica which has lost the task still tells what it did.
func (r *run) auditResult(c *call, result tools.Result) {
	switch {
	case r.request.Audit == nil:
	case !c.audited && c.starts == 0:
		r.auditEnd(c, audit.NotRun, nil)
	case result.IsError:
		r.auditEnd(c, audit.Failed, audit.ResultOf(result.Text))
	default:
		r.auditEnd(c, audit.Succeeded, audit.ResultOf(result.Text))
	}
}

// auditCutOff ends the calls that an error left without a result, unless another replica goes on with them.
func (r *run) auditCutOff(calls []*call, err error) {
	if !errors.Is(err, agent.ErrHandover) {
		r.auditUnfinished(calls, audit.CutOff)
	}
}

func (r *run) auditUnfinished(calls []*call, outcome string) {
	for _, c := range calls {
		if c.audited {
			r.auditEnd(c, outcome, nil)
		}
	}
}

func (r *run) auditEnd(c *call, outcome string, result *audit.Result) {
	if r.request.Audit == nil {
		return
	}
	line := r.auditLine(audit.ToolEnd, c)
	line.Outcome, line.Result, c.audited = outcome, result, false
	_ = r.request.Audit.Write(line) // the call is over, and the log reports its own failure
}

// decide records a decision on a call. It takes effect only if the audit log has it.
func (r *run) decide(c *call, approval string, ruling *task.Ruling) error {
	if r.request.Audit != nil {
		line := r.auditLine(audit.Decision, c)
		line.Approver, line.Reason, line.Outcome = ruling.By, ruling.Reason, ruling.Outcome()
		if r.request.Audit.Write(line) != nil {
			return errNoAudit
		}
	}
	c.approved = ruling.Approved
	return r.record(ruling.Step(c.index, approval))
}

// secretsOf lists the credentials that an agent sends for a request with these headers.
func secretsOf(cfg *config.Agent, inbound http.Header) (secrets []string) {
	sent := func(headers config.Headers, token config.Token) {
		secrets = append(secrets, token.ClientSecret)
		for name, values := range headers.For(inbound) {
			secrets = append(secrets, audit.SecretsInHeader(name, values[0])...)
		}
	}
	if hook := cfg.ApprovalWebhook; hook != nil {
		sent(hook.Headers, config.Token{})
	}
	for _, model := range cfg.Models() {
		secrets = append(secrets, model.APIKey)
	}
	for _, vectors := range cfg.Knowledge.VectorStores {
		secrets = append(secrets, vectors.APIKey, vectors.Embedder.APIKey)
	}
	for _, server := range cfg.MCPServers {
		sent(server.Headers, server.Token)
		for name, value := range server.Env {
			secrets = append(secrets, audit.SecretsIn([]string{name + "=" + value})...)
		}
	}
	for _, external := range cfg.ExternalAgents {
		if external.Peer != nil {
			sent(external.Peer.Headers, external.Peer.Token)
		}
	}
	return secrets
}
