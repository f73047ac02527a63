package server

import (
	"fmt"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// boundedCodec applies the limit on JSON values to protobuf before it is decoded, since two bytes of it
// can become a hundred.
type boundedCodec struct {
	encoding.CodecV2
	maxValues int
}

func (c boundedCodec) Unmarshal(data mem.BufferSlice, into any) error {
	if data.Len() > 2*c.maxValues {
		kind := into.(proto.Message).ProtoReflect().Descriptor()
		if countValues(data.Materialize(), kind, protowire.DefaultRecursionLimit) > c.maxValues {
			return fmt.Errorf("the message holds more than %d values", c.maxValues)
		}
	}
	return c.CodecV2.Unmarshal(data, into)
}

// countValues counts as JSON would. It passes over what is malformed or too deep, which the decoder refuses.
func countValues(data []byte, kind protoreflect.MessageDescriptor, levels int) (count int) {
	wrapper := kind.IsMapEntry() || kind.FullName() == "google.protobuf.Value"
	for len(data) > 0 && levels > 0 {
		number, wireType, tagLength := protowire.ConsumeTag(data)
		_, _, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		if !wrapper {
			count++
		}
		if field := kind.Fields().ByNumber(number); field != nil && field.Message() != nil && wireType == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(data[tagLength:])
			count += countValues(inner, field.Message(), levels-1)
		}
		data = data[length:]
	}
	return count
}
