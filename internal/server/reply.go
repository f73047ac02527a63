package server

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/server/chat"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	// A reader gets writePatience to take each piece, so that one that stalls is dropped and one
	// that is merely slow is not.
	writePatience = 30 * time.Second

	a2aMediaType = "application/a2a+json"
	// net/http works out the length of a reply this short by itself.
	measuredLength = 2048
	// net/http sends a longer reply in two writes, since with its headers it passes a buffer of 4 KiB.
	splitLength = 3800
)

// errGone means that the caller stopped reading, so there is nobody to tell.
var errGone = errors.New("the caller is gone")

var jsonType = []string{"application/json"}

func (x *roundTrip) enveloped() bool {
	return x.binding == bindingRPC || x.binding == bindingLegacy || x.binding == bindingMCP
}

// envelop writes a value, as the named member of a response if the binding is JSON-RPC.
func (x *roundTrip) envelop(w *wire.Writer, member string, write func(*wire.Writer)) {
	if !x.enveloped() {
		write(w)
		return
	}
	w.RawStr(`{"jsonrpc":"2.0","id":`)
	if x.rpcID == nil {
		w.Null()
	}
	w.Raw(x.rpcID)
	w.Key(member)
	write(w)
	w.ObjEnd()
}

// reply sends a result.
func (x *roundTrip) reply(write func(*wire.Writer)) error {
	w := wire.GetWriter(x.dialect)
	defer w.Release()
	w.Spill = x.spillReply
	x.envelop(w, "result", write)
	if x.Writer.Written() {
		return x.write(w.Buf)
	}
	return x.send(http.StatusOK, w.Buf)
}

// spillReply sends the start of a long reply, so that a reader that stalls holds little memory.
func (x *roundTrip) spillReply(start []byte) {
	if !x.Writer.Written() {
		x.beginJSON(http.StatusOK)
	}
	_ = x.write(start) // the last write then fails too
}

// fail sends an error in the binding's shape: as the reply, or as a stream's last event.
func (x *roundTrip) fail(err error) {
	if x.binding == bindingGRPC && x.speaksGRPC() {
		x.endGRPC(grpcStatus(err))
		return
	}
	fault, message := wire.Classify(err)
	// The official 0.3 clients read nothing but events from the reply to a method that streams.
	if x.wantsStream && x.dialect == wire.V03 && !x.streaming && !fault.ForProxies {
		x.beginStream()
	}
	w := wire.GetWriter(x.dialect)
	defer w.Release()
	if x.streaming {
		if x.binding == bindingREST { // the JavaScript SDK takes an error with no name for an empty event
			w.RawStr("event: error\n")
		}
		w.RawStr("data: ")
	}
	status := fault.Status
	switch {
	case x.enveloped():
		x.envelop(w, "error", func(w *wire.Writer) { w.RPCError(fault, message) })
		status = x.rpcStatus(fault)
	case x.binding == bindingChat:
		status = chat.WriteError(w, err, x.Writer.Header())
	default:
		w.RESTError(fault, message)
	}
	// If these writes fail there is nobody left to tell.
	if x.streaming {
		w.RawStr("\n\n")
		_ = x.write(w.Buf)
		return
	}
	if status == http.StatusUnauthorized || errors.Is(err, errTooManyLogins) {
		x.Header("WWW-Authenticate", x.challenge())
	}
	if errors.Is(err, gateway.ErrTooManyReaders) && x.Request.ProtoMajor == 1 { // an idle connection would still hold an open file
		x.Header("Connection", "close")
	}
	if seconds := wire.RetryAfter(err); seconds > 0 {
		x.Header("Retry-After", strconv.Itoa(seconds))
	}
	_ = x.send(status, w.Buf)
}

func (x *roundTrip) send(status int, document []byte) error {
	if len(document) >= measuredLength {
		x.Writer.Header()["Content-Length"] = []string{strconv.Itoa(len(document))}
	}
	x.beginJSON(status)
	if len(document) > splitLength && len(document) <= pieceBytes && x.Request.ProtoMajor == 1 {
		if c, _ := x.ctx.Value(connectionKey{}).(*connection); c != nil {
			return c.inOneWrite(func() error {
				defer x.flush()
				return x.write(document)
			})
		}
	}
	return x.write(document)
}

func (x *roundTrip) beginJSON(status int) {
	header := x.Writer.Header()
	header["Content-Type"] = jsonType
	if x.binding == bindingREST && (namesA2A(x.Request.Header["Accept"]) || namesA2A(x.Request.Header["Content-Type"])) {
		header.Set("Content-Type", a2aMediaType)
	}
	x.begin(status)
}

func (x *roundTrip) begin(status int) {
	if x.server.unready.Load() { // so that a proxy's next request looks for another replica
		x.Header("Connection", "close")
	}
	x.Writer.WriteHeader(status)
}

func namesA2A(values []string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, a2aMediaType) })
}

func (x *roundTrip) write(data []byte) error {
	for chunk := range slices.Chunk(data, pieceBytes) {
		// Moving a deadline costs more than a token does, so it moves at most once a second.
		if deadline := time.Now().Add(writePatience); deadline.Sub(x.writeBy) > time.Second {
			x.setWriteDeadline(deadline)
		}
		if _, err := x.Writer.Write(chunk); err != nil {
			return errGone
		}
		x.pace(len(chunk))
	}
	return nil
}

func (x *roundTrip) flush() {
	x.Writer.Flush()
	// An HTTP/2 deadline ends the stream when it passes, even if nothing is being written then.
	if x.Request.ProtoMajor > 1 {
		x.setWriteDeadline(time.Time{})
	}
}

func (x *roundTrip) setWriteDeadline(deadline time.Time) {
	x.writeBy = deadline
	_ = http.NewResponseController(x.Writer).SetWriteDeadline(deadline) // a writer with no deadlines still works
}
