package wire

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"google.golang.org/genproto/googleapis/rpc/code"
)

// Kinds of error that A2A does not name, for use with Errorf.
var (
	ErrNoRoute     = errors.New("not found")
	ErrTooLarge    = errors.New("too large")
	ErrBusy        = errors.New("too many requests")
	ErrUnavailable = errors.New("unavailable")
	// A2A shows these two as a failed task. Only the chat endpoint, which has no tasks, returns them.
	ErrTurnFailed   = errors.New("the turn failed")
	ErrTurnTimedOut = errors.New("the turn timed out")
)

// Errorf returns an A2A error of a kind, such as a2a.ErrTaskNotFound, with a message for the caller.
func Errorf(kind error, format string, args ...any) error {
	return a2a.NewError(kind, fmt.Sprintf(format, args...))
}

// Invalidf returns an a2a.ErrInvalidParams that says what is wrong.
func Invalidf(format string, args ...any) error {
	return Errorf(a2a.ErrInvalidParams, "invalid params: "+format, args...)
}

// Throttled is an ErrBusy that knows when to come back.
type Throttled struct {
	Message    string
	RetryAfter time.Duration
}

func (t *Throttled) Error() string { return t.Message }
func (t *Throttled) Unwrap() error { return ErrBusy }

// Fault is how one kind of error appears on every binding.
type Fault struct {
	Kind    error
	RPCCode int
	Status  int
	GRPC    code.Code
	Reason  string
	// ForProxies says that JSON-RPC also answers with Status, and not with 200.
	ForProxies bool
}

// Internal is the Fault of an error of no known kind, whose text is not fit to show.
var Internal = Fault{a2a.ErrInternalError, -32603, http.StatusInternalServerError, code.Code_INTERNAL, "INTERNAL_ERROR", false}

var faults = []Fault{
	{a2a.ErrTaskNotFound, -32001, http.StatusNotFound, code.Code_NOT_FOUND, "TASK_NOT_FOUND", false},
	{a2a.ErrTaskNotCancelable, -32002, http.StatusBadRequest, code.Code_FAILED_PRECONDITION, "TASK_NOT_CANCELABLE", false},
	{a2a.ErrPushNotificationNotSupported, -32003, http.StatusBadRequest, code.Code_FAILED_PRECONDITION, "PUSH_NOTIFICATION_NOT_SUPPORTED", false},
	{a2a.ErrUnsupportedOperation, -32004, http.StatusBadRequest, code.Code_FAILED_PRECONDITION, "UNSUPPORTED_OPERATION", false},
	{a2a.ErrUnsupportedContentType, -32005, http.StatusBadRequest, code.Code_INVALID_ARGUMENT, "CONTENT_TYPE_NOT_SUPPORTED", false},
	{a2a.ErrVersionNotSupported, -32009, http.StatusBadRequest, code.Code_FAILED_PRECONDITION, "VERSION_NOT_SUPPORTED", false},
	{a2a.ErrParseError, -32700, http.StatusBadRequest, code.Code_INVALID_ARGUMENT, "PARSE_ERROR", false},
	{a2a.ErrInvalidRequest, -32600, http.StatusBadRequest, code.Code_INVALID_ARGUMENT, "INVALID_REQUEST", false},
	{a2a.ErrMethodNotFound, -32601, http.StatusNotFound, code.Code_UNIMPLEMENTED, "METHOD_NOT_FOUND", false},
	{a2a.ErrInvalidParams, -32602, http.StatusBadRequest, code.Code_INVALID_ARGUMENT, "INVALID_PARAMS", false},
	{a2a.ErrUnauthenticated, -31401, http.StatusUnauthorized, code.Code_UNAUTHENTICATED, "UNAUTHENTICATED", true},
	{a2a.ErrUnauthorized, -31403, http.StatusForbidden, code.Code_PERMISSION_DENIED, "UNAUTHORIZED", true},
	{ErrNoRoute, -32601, http.StatusNotFound, code.Code_NOT_FOUND, "NOT_FOUND", true},
	{ErrTooLarge, -32600, http.StatusRequestEntityTooLarge, code.Code_RESOURCE_EXHAUSTED, "REQUEST_TOO_LARGE", true},
	{ErrBusy, -32000, http.StatusTooManyRequests, code.Code_RESOURCE_EXHAUSTED, "RATE_LIMITED", true},
	{ErrUnavailable, -32603, http.StatusServiceUnavailable, code.Code_UNAVAILABLE, "UNAVAILABLE", true},
	{ErrTurnFailed, -32603, http.StatusBadGateway, code.Code_INTERNAL, "AGENT_FAILED", false},
	{ErrTurnTimedOut, -32603, http.StatusGatewayTimeout, code.Code_DEADLINE_EXCEEDED, "TIMED_OUT", false},
}

// Classify returns an error's Fault and the message to show.
func Classify(err error) (Fault, string) {
	for _, fault := range faults {
		if errors.Is(err, fault.Kind) {
			return fault, err.Error()
		}
	}
	return Internal, Internal.Kind.Error()
}

// RetryAfter is how many seconds the caller should wait before trying again, or 0 if trying again
// will not help.
func RetryAfter(err error) int {
	if throttled, ok := errors.AsType[*Throttled](err); ok {
		return max(1, int((throttled.RetryAfter+time.Second-1)/time.Second))
	}
	if errors.Is(err, ErrBusy) || errors.Is(err, ErrUnavailable) {
		return 1
	}
	return 0
}

// RPCError writes the error member's value of a JSON-RPC response.
func (w *Writer) RPCError(fault Fault, message string) {
	w.ObjStart()
	w.IntField("code", int64(fault.RPCCode))
	w.RequiredText("message", message)
	if w.Dialect == V1 { // 0.3 clients take data to be an object
		w.errorDetails("data", fault)
	}
	w.ObjEnd()
}

// RESTError writes a whole REST error body.
func (w *Writer) RESTError(fault Fault, message string) {
	w.RawStr(`{"error":{`)
	w.IntField("code", int64(fault.Status))
	w.RequiredText("status", fault.GRPC.String())
	w.RequiredText("message", message)
	w.errorDetails("details", fault)
	w.RawStr("}}")
}

func (w *Writer) errorDetails(name string, fault Fault) {
	w.Key(name)
	w.RawStr(`[{"@type":"type.googleapis.com/google.rpc.ErrorInfo"`)
	w.RequiredText("reason", fault.Reason)
	w.RequiredText("domain", a2a.ProtocolDomain)
	w.RawStr("}]")
}
