package server

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // registers the compressor
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// grpcPrefixBytes come before each message: a flag that says if it is compressed, and a length.
const grpcPrefixBytes = 5

// weighGRPC reads and weighs a request before the gRPC server sees it, since decompressing and decoding
// can each make it a hundred times as large. Every method takes one message, of that kind.
func (x *roundTrip) weighGRPC(kind protoreflect.MessageDescriptor) error {
	var body bytes.Buffer
	if err := x.readBody(&body, grpcPrefixBytes); err != nil {
		return err
	}
	frame := body.Bytes()
	if len(frame) < grpcPrefixBytes || int(binary.BigEndian.Uint32(frame[1:])) != len(frame)-grpcPrefixBytes {
		return wire.Errorf(a2a.ErrParseError, "the body is not one gRPC message")
	}
	// The gRPC server refuses a compression that it does not know.
	if compressor := encoding.GetCompressor(x.GetHeader("Grpc-Encoding")); compressor != nil && frame[0] == 1 {
		var err error
		frame, err = x.decompress(compressor, frame[grpcPrefixBytes:])
		if err != nil {
			return err
		}
	}
	x.Request.Body = io.NopCloser(bytes.NewReader(frame))
	if frame[0] != 0 {
		return nil
	}
	values, depth := measure(frame[grpcPrefixBytes:], kind, protowire.DefaultRecursionLimit)
	switch limits := x.server.Settings.Limits; {
	case values > limits.JSONValues:
		return wire.Errorf(a2a.ErrInvalidRequest, "the message holds more than %d values", limits.JSONValues)
	case depth > limits.JSONDepth:
		return wire.Errorf(a2a.ErrInvalidRequest, "the message is nested deeper than %d levels", limits.JSONDepth)
	}
	return x.server.Weigh(&x.call, task.ValueWeight*values)
}

// decompress reads a message as a body of its own, under the same limits, and frames it again.
func (x *roundTrip) decompress(compressor encoding.Compressor, message []byte) ([]byte, error) {
	plain, err := compressor.Decompress(bytes.NewReader(message))
	if err != nil {
		return nil, wire.Errorf(a2a.ErrParseError, "the message is not %s", compressor.Name())
	}
	x.Request.Body = io.NopCloser(plain)
	frame := bytes.NewBuffer(make([]byte, grpcPrefixBytes))
	x.Request.ContentLength = -1
	if err := x.readBody(frame, 0); err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(frame.Bytes()[1:], uint32(frame.Len()-grpcPrefixBytes))
	return frame.Bytes(), nil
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
