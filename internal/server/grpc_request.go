package server

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// grpcPrefixBytes come before each message: a flag that says if it is compressed, and a length.
const grpcPrefixBytes = 5

// undecodable is a parse error for which gRPC itself sets the code.
type undecodable struct {
	code codes.Code
	why  string
}

func (u *undecodable) Error() string { return u.why }

func (u *undecodable) Unwrap() error { return wire.Errorf(a2a.ErrParseError, "%s", u.why) }

var grpcTimeoutUnits = map[byte]time.Duration{'H': time.Hour, 'M': time.Minute, 'S': time.Second, 'm': time.Millisecond, 'u': time.Microsecond, 'n': time.Nanosecond}

// withGRPCTimeout applies a grpc-timeout header, which is up to eight digits and a unit.
func withGRPCTimeout(ctx context.Context, header string) (context.Context, context.CancelFunc, error) {
	if header == "" {
		return ctx, func() {}, nil
	}
	unit := grpcTimeoutUnits[header[len(header)-1]]
	count, err := strconv.ParseUint(header[:len(header)-1], 10, 32)
	if err != nil || unit == 0 {
		return nil, nil, wire.Errorf(a2a.ErrInvalidRequest, "grpc-timeout is not a number and a unit")
	}
	ctx, cancel := context.WithTimeout(ctx, min(time.Duration(count), math.MaxInt64/unit)*unit)
	return ctx, cancel, nil
}

// readGRPC decodes a request's one message. It weighs it first, since decompressing and decoding can each make it a
// hundred times as large.
func (x *roundTrip) readGRPC(into proto.Message) error {
	message, err := x.readGRPCFrame()
	if err != nil {
		return err
	}
	values, depth := measure(message, into.ProtoReflect().Descriptor(), protowire.DefaultRecursionLimit)
	switch limits := x.server.Settings.Limits; {
	case values > limits.JSONValues:
		return wire.Errorf(a2a.ErrInvalidRequest, "the message holds more than %d values", limits.JSONValues)
	case depth > limits.JSONDepth:
		return wire.Errorf(a2a.ErrInvalidRequest, "the message is nested deeper than %d levels", limits.JSONDepth)
	}
	if err := x.server.Weigh(&x.call, task.ValueWeight*values); err != nil {
		return err
	}
	if err := proto.Unmarshal(message, into); err != nil {
		return &undecodable{codes.Internal, "the message is not the method's request"}
	}
	return nil
}

// readGRPCFrame reads a compressed message as a body of its own, under the same limits.
func (x *roundTrip) readGRPCFrame() ([]byte, error) {
	var body, plain bytes.Buffer
	if err := x.readBody(&body, grpcPrefixBytes); err != nil {
		return nil, err
	}
	prefix := body.Next(grpcPrefixBytes)
	switch {
	case len(prefix) < grpcPrefixBytes || prefix[0] > 1 || int(binary.BigEndian.Uint32(prefix[1:])) != body.Len():
		return nil, wire.Errorf(a2a.ErrParseError, "the body is not one gRPC message")
	case prefix[0] == 0:
		return body.Bytes(), nil
	case x.GetHeader("Grpc-Encoding") != "gzip":
		return nil, &undecodable{codes.Unimplemented, "a compressed message must be gzip, and say so in grpc-encoding"}
	}
	unzipped, err := gzip.NewReader(&body)
	if err != nil {
		return nil, wire.Errorf(a2a.ErrParseError, "the message is not gzip")
	}
	x.Request.Body, x.Request.ContentLength = unzipped, -1
	err = x.readBody(&plain, 0)
	return plain.Bytes(), err
}

// measure returns how many values an encoded message holds, and how deep they would be nested in JSON. It passes over
// what is malformed or deeper than levels, which the decoder refuses.
func measure(data []byte, kind protoreflect.MessageDescriptor, levels int) (values, depth int) {
	wrapper := kind.IsMapEntry() || kind.FullName() == "google.protobuf.Value" // JSON has only what it wraps
	for len(data) > 0 && levels > 0 {
		number, wireType, tagLength := protowire.ConsumeTag(data)
		_, _, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		var innerValues, innerDepth int
		field := kind.Fields().ByNumber(number)
		if field != nil && field.Message() != nil && wireType == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(data[tagLength:])
			innerValues, innerDepth = measure(inner, field.Message(), levels-1)
		}
		if field != nil && field.IsList() && kind.FullName() != "google.protobuf.ListValue" { // which is itself the array
			innerDepth++
		}
		if !wrapper {
			values++
		}
		values, depth, data = values+innerValues, max(depth, innerDepth), data[length:]
	}
	if !wrapper {
		depth++
	}
	return values, depth
}
