package peer

import (
	"context"
	"errors"
	"net/http"
	"regexp"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

const (
	conversationWords = `(context|thread|session|conversation)`
	invalidParams     = -32602
)

var blamesContext = regexp.MustCompile(`(?i)context[ _]?id|(no such|unknown|expired|invalid) ` + conversationWords +
	`|` + conversationWords + `.*(not found|unknown|expired|not exist)`)

// ContextID is the peer's own name for the conversation, once Send has returned. The next message of the same
// caller's conversation should carry it, and so should the Link of that dispatch.
func (d *Dispatch) ContextID() string { return d.contextID }

func (d *Dispatch) noteContext(id string) {
	if id != "" && len(id) <= maxPeerIDBytes {
		d.contextID = id
	}
}

// deliverInContext sends the message, and sends it again with no contextId if the peer refuses that one. A2A lets
// a peer insist on ids of its own making, and a peer that restarts may have forgotten those too.
func (d *Dispatch) deliverInContext(ctx context.Context, request *a2a.SendMessageRequest) error {
	err := d.deliver(ctx, request)
	if !d.refusesContext(err, request.Message) {
		return err
	}
	again, message := *request, *request.Message
	again.Message, message.ContextID = &message, ""
	return d.deliver(ctx, &again)
}

// refusesContext reports whether an error means that the peer will not take the contextId. For a conversation that the
// peer knows, the error must say so. A new conversation has nothing to lose, so any refusal of the parameters counts.
func (d *Dispatch) refusesContext(err error, sent *a2a.Message) bool {
	f, failed := errors.AsType[*fault](err)
	if !failed || d.answered || sent.ContextID == "" || sent.TaskID != "" {
		return false
	}
	switch f.status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity:
		aboutParams := f.rpcCode == invalidParams || f.rpcCode == 0 && f.status != http.StatusNotFound
		return blamesContext.MatchString(f.detail) || d.link.ContextID == "" && aboutParams
	default:
		return false
	}
}
