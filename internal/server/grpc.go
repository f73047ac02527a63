package server

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/wire"
)

// grpcCall links the gRPC server's goroutine to the exchange that let its request in. That goroutine
// can outlive the exchange, so it gets only these.
type grpcCall struct {
	gateway.Call
	// request is the message as it came, for what the SDK's conversion loses.
	request any
	err     atomic.Pointer[error]
}

type grpcCallKey struct{}

func grpcCallIn(ctx context.Context) *grpcCall { return ctx.Value(grpcCallKey{}).(*grpcCall) }

// grpcRoutes mounts the SDK's gRPC service as routes, so that it has the same guards as the others.
func (s *Server) grpcRoutes() (routes []Route) {
	service := grpc.NewServer(
		grpc.MaxRecvMsgSize(s.Settings.Limits.BodyBytes),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (reply any, err error) {
			call := grpcCallIn(ctx)
			defer call.conclude(&err)
			if err := call.receive(request); err != nil {
				return nil, err
			}
			return next(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) (err error) {
			defer grpcCallIn(stream.Context()).conclude(&err)
			return next(service, receivingStream{stream})
		}),
	)
	a2agrpc.NewHandler(grpcHandler{s}).RegisterWith(service)
	serve := func(x *exchange) error {
		if err := x.checkVersion(); err != nil {
			return err
		}
		if !x.speaksGRPC() {
			return wire.Errorf(a2a.ErrInvalidRequest, "this route takes gRPC over HTTP/2")
		}
		call := &grpcCall{Call: x.call}
		x.answered = true
		service.ServeHTTP(pacedWriter{x.Writer, x}, x.Request.WithContext(context.WithValue(x.ctx, grpcCallKey{}, call)))
		if err := call.err.Load(); err != nil {
			return *err
		}
		return nil
	}
	for _, op := range operations {
		name := op.names[wire.V1]
		routes = append(routes, Route{http.MethodPost, "/" + a2apb.A2AService_ServiceDesc.ServiceName + "/" + name, false, bindingGRPC, name, serve})
	}
	return routes
}

func (x *exchange) speaksGRPC() bool {
	return x.Request.ProtoMajor == 2 && strings.HasPrefix(x.GetHeader("Content-Type"), "application/grpc")
}

type receivingStream struct{ grpc.ServerStream }

func (s receivingStream) RecvMsg(request any) error {
	if err := s.ServerStream.RecvMsg(request); err != nil {
		return err
	}
	return grpcCallIn(s.Context()).receive(request)
}

// receive refuses a negative historyLength, which the SDK's conversion would pass over.
func (c *grpcCall) receive(request any) error {
	c.request = request
	if send, ok := request.(*a2apb.SendMessageRequest); ok {
		request = send.GetConfiguration()
	}
	if sized, ok := request.(interface{ GetHistoryLength() int32 }); ok && sized.GetHistoryLength() < 0 {
		return c.fail(wire.Errorf(a2a.ErrInvalidParams, "invalid params: historyLength must not be negative"))
	}
	return nil
}

// fail notes an error for the exchange's report, and returns it as a gRPC status.
func (c *grpcCall) fail(err error) error {
	if err == nil {
		return nil
	}
	c.err.CompareAndSwap(nil, &err)
	return grpcStatus(err).Err()
}

// conclude is deferred. It takes in a panic, and the errors that the SDK's handler makes by itself.
func (c *grpcCall) conclude(err *error) {
	if value := recover(); value != nil {
		*err = c.fail(fmt.Errorf("panic: %v\n%s", value, debug.Stack()))
	}
	if *err == nil || c.err.Load() != nil {
		return
	}
	switch made := status.Convert(*err); made.Code() {
	case codes.InvalidArgument:
		*err = c.fail(wire.Errorf(a2a.ErrInvalidParams, "invalid params: %s", made.Message()))
	case codes.Aborted, codes.Canceled:
		*err = c.fail(errGone)
	case codes.ResourceExhausted:
		*err = c.fail(wire.Errorf(wire.ErrTooLarge, "%s", made.Message()))
	default:
		*err = c.fail(errors.New(made.Message()))
	}
}

func grpcStatus(err error) *status.Status {
	fault, message := wire.Classify(err)
	details := []protoadapt.MessageV1{&errdetails.ErrorInfo{Reason: fault.Reason, Domain: a2a.ProtocolDomain}}
	if seconds := wire.RetryAfter(err); seconds > 0 {
		details = append(details, &errdetails.RetryInfo{RetryDelay: durationpb.New(time.Duration(seconds) * time.Second)})
	}
	detailed, _ := status.New(codes.Code(fault.GRPC), wire.ValidText(message)).WithDetails(details...) // these always marshal
	return detailed
}

// refuseGRPC answers a request that never reached the gRPC server, with a trailers-only response.
func (x *exchange) refuseGRPC(err error) {
	refusal := grpcStatus(err)
	details, _ := proto.Marshal(refusal.Proto()) // its text is valid
	x.Header("Content-Type", "application/grpc")
	x.Header("Grpc-Status", strconv.Itoa(int(refusal.Code())))
	x.Header("Grpc-Message", url.PathEscape(refusal.Message()))
	x.Header("Grpc-Status-Details-Bin", base64.RawStdEncoding.EncodeToString(details))
	x.begin(http.StatusOK)
}

// pacedWriter gives the gRPC server the write deadlines that other streams have.
type pacedWriter struct {
	http.ResponseWriter
	x *exchange
}

func (w pacedWriter) Write(data []byte) (int, error) { return len(data), w.x.write(data) }
func (w pacedWriter) Flush()                         { w.x.flush() }
