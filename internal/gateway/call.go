package gateway

import (
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/wire"
)

// Call is who is asking, and what their transport says beside the request itself.
type Call struct {
	tenancy.Identity
	// header still holds the gateway's own credentials if identifiedBy is set.
	header       http.Header
	identifiedBy *tenancy.Directory
	// Agent is the agent that the request names, if any. A server with one agent ignores it, unless AgentInPath is
	// set.
	Agent       string
	AgentInPath bool
	// Dialect is the version that the request came in, and that its webhooks expect.
	Dialect wire.Dialect
	// RepliesInJSON says that the tasks which the call reads are only written out again, by a wire.Writer.
	RepliesInJSON bool
	// OutputSchema is a JSON Schema that a model agent's answer must satisfy, besides its own, or empty.
	OutputSchema string
	// unstored says that the client keeps the conversation.
	unstored bool
	// triggered says that the message holds a trigger's body, which every model agent takes.
	triggered bool
	// AnswerOnce leaves the second copy of an answer out of tasks and streams, as the specification's clients need.
	AnswerOnce bool
	// AnyTenant says that a request's tenant field only served to route it here, and so is not checked against the
	// caller.
	AnyTenant bool
	// LastEventID is where a stream should resume.
	LastEventID string
	Hops        int
	Unattended  bool
	// footprint is nil until something is weighed.
	footprint *share.Footprint
}

// SetHeader gives the call the request's headers, and the directory that read its credential from them.
func (c *Call) SetHeader(header http.Header, directory *tenancy.Directory) {
	c.header = header
	if directory.HasSecrets() {
		c.identifiedBy = directory
	}
}

// safeHeader is the request's headers without the gateway's own credentials.
func (c *Call) safeHeader() http.Header {
	if c.identifiedBy == nil {
		return c.header
	}
	return c.identifiedBy.Scrub(c.header)
}

// headerFor is safeHeader, or nil for an agent that has no use for headers, which saves searching them for
// credentials.
func (c *Call) headerFor(info *agent.Info) http.Header {
	if c.identifiedBy != nil && !info.ReadsHeaders && len(info.ForwardedHeaders) == 0 && len(info.Delegates) == 0 {
		return nil
	}
	return c.safeHeader()
}

// CheckTenant refuses a request whose own tenant field, if it has one, is not its credential's.
func (c *Call) CheckTenant(named string) error {
	if named != "" && named != c.Caller.Tenant && !c.AnyTenant {
		return wire.Errorf(a2a.ErrUnauthorized, "the credential is not for tenant %.64q", named)
	}
	return nil
}

// key checks how a request names a task.
func (c *Call) key(tenant string, id a2a.TaskID) (task.Key, error) {
	key := task.Key{Caller: c.Caller, ID: id}
	if err := c.CheckTenant(tenant); err != nil {
		return key, err
	}
	if id == "" {
		return key, wire.Invalidf("the task id is required")
	}
	if _, ours := key.Conversation(); !ours {
		return key, explain(store.ErrNotFound, id)
	}
	return key, nil
}
