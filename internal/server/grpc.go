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
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/wire"
)

// grpcCall links the gRPC server's goroutine to the round trip that let its request in. That goroutine
// can outlive the round trip, so it gets only these.
type grpcCall struct {
	gateway.Call
	err atomic.Pointer[error]
}

type grpcCallKey struct{}

func grpcCallIn(ctx context.Context) *grpcCall { return ctx.Value(grpcCallKey{}).(*grpcCall) }

func callIn(ctx context.Context) *gateway.Call { return &grpcCallIn(ctx).Call }

// grpcRoutes mounts the SDK's gRPC service as routes, so that it has the same guards as the others.
func (s *Server) grpcRoutes() (routes []Route) {
	service := grpc.NewServer(
		grpc.MaxRecvMsgSize(s.Settings.Limits.BodyBytes),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (reply any, err error) {
			defer concludeGRPC(ctx, &err)
			return next(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) (err error) {
			defer concludeGRPC(stream.Context(), &err)
			return next(service, stream)
		}),
	)
	a2apb.RegisterA2AServiceServer(service, grpcService{server: s})
	methods := (&a2apb.Task{}).ProtoReflect().Descriptor().ParentFile().Services().ByName("A2AService").Methods()
	serve := func(x *roundTrip) error {
		if err := x.checkVersion(); err != nil {
			return err
		}
		if !x.speaksGRPC() {
			return wire.Errorf(a2a.ErrInvalidRequest, "this route takes gRPC over HTTP/2")
		}
		if err := x.weighGRPC(methods.ByName(protoreflect.Name(x.method)).Input()); err != nil {
			return err
		}
		call := &grpcCall{Call: x.call}
		x.answered = true
		service.ServeHTTP(pacedWriter{x.Writer, x}, x.Request.WithContext(context.WithValue(x.ctx, grpcCallKey{}, call)))
		if err := call.err.Load(); err != nil {
			return *err
		}
		return undecoded(x.Writer.Header())
	}
	for _, op := range operations {
		name := op.names[wire.V1]
		routes = append(routes, Route{http.MethodPost, "/" + a2apb.A2AService_ServiceDesc.ServiceName + "/" + name, false, bindingGRPC, name, serve})
	}
	return routes
}

func (x *roundTrip) speaksGRPC() bool {
	return x.Request.ProtoMajor == 2 && strings.HasPrefix(x.GetHeader("Content-Type"), "application/grpc")
}

// concludeGRPC is deferred. It notes an error or a panic for the round trip's report, and makes it a gRPC status.
func concludeGRPC(ctx context.Context, err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
	}
	failure := *err
	switch _, isStatus := status.FromError(failure); {
	case isStatus: // no error, or the gRPC server's own
		return
	case errors.Is(ctx.Err(), context.DeadlineExceeded): // the caller's, so nothing here is at fault
		failure, *err = errGone, status.FromContextError(ctx.Err()).Err()
	default:
		*err = grpcStatus(failure).Err()
	}
	grpcCallIn(ctx).err.Store(&failure)
}

// undecoded is for the report of a request that the gRPC server refused before the service saw it.
func undecoded(trailer http.Header) error {
	switch code, _ := strconv.Atoi(trailer.Get("Grpc-Status")); codes.Code(code) {
	case codes.OK:
		return nil
	case codes.DeadlineExceeded, codes.Canceled:
		return errGone
	default:
		return wire.Errorf(a2a.ErrParseError, "%s", trailer.Get("Grpc-Message"))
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
func (x *roundTrip) refuseGRPC(err error) {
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
	x *roundTrip
}

func (w pacedWriter) Write(data []byte) (int, error) { return len(data), w.x.write(data) }

func (w pacedWriter) Flush() { w.x.flush() }
