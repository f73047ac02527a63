// Package load calls a gateway through any of its bindings and reads the replies. It has to cost
// less than the server that it drives, so it writes requests by hand and decodes only what is checked.
package load

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-faster/jx"
)

// Patience bounds every call. It only matters when the server hangs.
const Patience = 2 * time.Minute

// Op is an operation of the protocol.
type Op int

// The operations. Send waits for the answer, and Start does not. Only JSONRPC has SetWebhook.
const (
	Send Op = iota
	Start
	Stream
	Get
	List
	Cancel
	Subscribe
	SetWebhook
)

// PageSize is how many tasks List asks for.
const PageSize = 50

// TriggerName is the trigger that the Trigger binding fires.
const TriggerName = "event"

// UserHeader carries a call's User.
const UserHeader = "X-User"

// Prompt is a message's text, encoded once.
type Prompt struct {
	Text   string
	quoted []byte
}

// NewPrompt prepares a text for sending.
func NewPrompt(text string) Prompt {
	var w jx.Writer
	w.Str(text)
	return Prompt{text, w.Buf}
}

// Call is one request. Its ids must need no escaping.
type Call struct {
	Op      Op
	Prompt  Prompt
	Task    string
	Context string
	// TextFile is the base64 of a file to attach. MCP and triggers take none.
	TextFile string
	// Answer is what the task should end with, if not the prompt.
	Answer string
	// These are optional, and gRPC sends none of them. Message is the messageId, which is otherwise new.
	Agent, Key, User, Message string
	// Webhook is a URL, and Attachment goes in the message's metadata. They need JSONRPC and no escaping.
	Webhook, Attachment string
	// OnEvent sees the reply so far, after each event of a stream.
	OnEvent func(*Reply)
}

// Client makes one call at a time on one connection. A reply is valid until the next call.
type Client interface {
	Do(Call) (*Reply, error)
	Close() error
}

// Binding is a way to call the gateway.
type Binding string

// The bindings. Chat has only Send and Stream, MCP only Send, Trigger only Start, and Legacy has no List.
const (
	JSONRPC Binding = "JSON-RPC"
	REST    Binding = "REST"
	Legacy  Binding = "0.3"
	GRPC    Binding = "gRPC"
	Chat    Binding = "chat"
	MCP     Binding = "MCP"
	Trigger Binding = "trigger"
)

// Dial connects to the server at host:port.
func (b Binding) Dial(address string) (Client, error) {
	if b == GRPC {
		return dialGRPC(address)
	}
	return dialHTTP(b, address)
}

// Refusal is a reply whose HTTP status is not 2xx.
type Refusal struct {
	Status     int
	RetryAfter string
	Body       string
}

func (r *Refusal) Error() string { return fmt.Sprintf("HTTP %d: %.300s", r.Status, r.Body) }

var messagesSent atomic.Int64

func appendMessageID(to []byte) []byte {
	return strconv.AppendInt(append(to, "message-"...), messagesSent.Add(1), 10)
}
