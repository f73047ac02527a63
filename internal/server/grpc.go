package server

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/aura-gateway/aura/internal/kagent"
	"github.com/aura-gateway/aura/internal/wire"
)

const grpcMediaType = "application/grpc"

// grpcRoutes mounts the handlers of the SDK's generated service as routes, so that they have the same guards as the
// others. A grpc.Server between the two would add two goroutines and a third to the cost of each call.
func (s *Server) grpcRoutes() (routes []Route) {
	service := &a2apb.A2AService_ServiceDesc
	add := func(name string, handle func(*grpcCall) error) {
		routes = append(routes, Route{http.MethodPost, "/" + service.ServiceName + "/" + name, false, bindingGRPC, name, func(x *roundTrip) error {
			return x.serveGRPC(handle)
		}})
	}
	for _, method := range service.Methods {
		add(method.MethodName, func(call *grpcCall) error {
			reply, err := method.Handler(grpcService{roundTrip: call.roundTrip}, call.bounded, call.RecvMsg, nil)
			if err != nil {
				return err
			}
			return call.SendMsg(reply)
		})
	}
	for _, stream := range service.Streams {
		add(stream.StreamName, func(call *grpcCall) error { return stream.Handler(grpcService{roundTrip: call.roundTrip}, call) })
	}
	return routes
}

// grpcCall is the grpc.ServerStream of one request. The generated handlers call only the methods that it has here.
type grpcCall struct {
	grpc.ServerStream
	*roundTrip
	// bounded ends at the caller's deadline.
	bounded context.Context
}

func (x *roundTrip) serveGRPC(handle func(*grpcCall) error) error {
	if err := x.checkVersion(); err != nil {
		return err
	}
	if !x.speaksGRPC() {
		return wire.Errorf(a2a.ErrInvalidRequest, "this route takes gRPC over HTTP/2")
	}
	ctx, cancel, err := withGRPCTimeout(x.ctx, x.GetHeader("Grpc-Timeout"))
	if err != nil {
		return err
	}
	defer cancel()
	if x.server.Settings.Session.Enabled {
		ctx = kagent.WithDispatch(ctx, x.Request.Header)
	}
	switch err := handle(&grpcCall{roundTrip: x, bounded: ctx}); {
	case err == nil:
		x.endGRPC(status.New(codes.OK, ""))
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded): // the caller's, so nothing here is at fault
		x.endGRPC(status.FromContextError(ctx.Err()))
		return errGone
	case errors.Is(err, errGone): // a reader that was dropped must not take what it has for the whole
		x.endGRPC(status.New(codes.Unavailable, "the reply was not read in time"))
		return err
	default:
		return err
	}
}

func (x *roundTrip) speaksGRPC() bool {
	return x.Request.ProtoMajor == 2 && slices.Contains([]string{grpcMediaType, grpcMediaType + "+proto"}, x.ContentType())
}

// Context implements grpc.ServerStream.
func (c *grpcCall) Context() context.Context { return c.bounded }

// RecvMsg implements grpc.ServerStream.
func (c *grpcCall) RecvMsg(into any) error { return c.readGRPC(into.(proto.Message)) }

// SendMsg implements grpc.ServerStream. It does not flush.
func (c *grpcCall) SendMsg(message any) error {
	frame, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, grpcPrefixBytes), message.(proto.Message))
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint32(frame[1:], uint32(len(frame)-grpcPrefixBytes))
	if !c.Writer.Written() {
		c.beginGRPC()
	}
	return c.write(frame)
}

func (x *roundTrip) beginGRPC() {
	header := x.Writer.Header()
	header["Content-Type"], header["Grpc-Accept-Encoding"] = []string{grpcMediaType}, []string{"gzip"}
	header["Date"], header["Content-Length"] = nil, nil // or net/http adds them, and clients take them for metadata
	x.begin(http.StatusOK)
}

// endGRPC sends a call's status: as trailers or, if nothing has been sent, as the only headers.
func (x *roundTrip) endGRPC(ending *status.Status) {
	prefix := http.TrailerPrefix
	if !x.Writer.Written() {
		prefix = ""
		x.beginGRPC()
	}
	header := x.Writer.Header()
	header[prefix+"Grpc-Status"] = []string{strconv.Itoa(int(ending.Code()))}
	if ending.Code() != codes.OK {
		details, _ := proto.Marshal(ending.Proto()) // its text is valid
		header[prefix+"Grpc-Message"] = []string{url.PathEscape(ending.Message())}
		header[prefix+"Grpc-Status-Details-Bin"] = []string{base64.RawStdEncoding.EncodeToString(details)}
	}
}

func grpcStatus(err error) *status.Status {
	if bad, ok := errors.AsType[*undecodable](err); ok {
		return status.New(bad.code, bad.why)
	}
	fault, message := wire.Classify(err)
	details := []protoadapt.MessageV1{&errdetails.ErrorInfo{Reason: fault.Reason, Domain: a2a.ProtocolDomain}}
	if seconds := wire.RetryAfter(err); seconds > 0 {
		details = append(details, &errdetails.RetryInfo{RetryDelay: durationpb.New(time.Duration(seconds) * time.Second)})
	}
	detailed, _ := status.New(codes.Code(fault.GRPC), wire.ValidText(message)).WithDetails(details...) // these always marshal
	return detailed
}
