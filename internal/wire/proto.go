package wire

import (
	"slices"

	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// The SDK's converters refuse to write a data part that is not an object, and read one as empty. A value
// that holds such a part goes by way of its JSON instead.

// ToProto converts a value with the SDK's converter or, if that cannot, with write.
func ToProto[In, Out any, Message interface {
	*Out
	proto.Message
}](value In, convert func(In) (Message, error), write func(*Writer, In)) (Message, error) {
	converted, err := convert(value)
	if err != nil {
		w := Writer{forProto: true}
		write(&w, value)
		converted = new(Out)
		err = protojson.Unmarshal(w.Buf, converted)
	}
	return converted, err
}

// FromProto converts a message with the SDK's converter or, if that would lose data, with read.
func FromProto[Message proto.Message, Out any](message Message, convert func(Message) (Out, error), read func(*Reader) Out) (value Out, err error) {
	if !holdsBareData(message) {
		return convert(message)
	}
	document, err := protojson.Marshal(message)
	if err != nil {
		return value, err
	}
	r := NewReader(V1, document)
	value = read(r)
	return value, r.Err()
}

func holdsBareData[Message proto.Message](message Message) bool {
	switch m := any(message).(type) {
	case *a2apb.Part:
		return m.GetData() != nil && m.GetData().GetStructValue() == nil
	case *a2apb.Message:
		return slices.ContainsFunc(m.GetParts(), holdsBareData)
	case *a2apb.Artifact:
		return slices.ContainsFunc(m.GetParts(), holdsBareData)
	case *a2apb.Task:
		return holdsBareData(m.GetStatus().GetMessage()) || slices.ContainsFunc(m.GetArtifacts(), holdsBareData) ||
			slices.ContainsFunc(m.GetHistory(), holdsBareData)
	case *a2apb.SendMessageRequest:
		return holdsBareData(m.GetMessage())
	case *a2apb.SendMessageResponse:
		return holdsBareData(m.GetTask()) || holdsBareData(m.GetMessage())
	case *a2apb.StreamResponse:
		return holdsBareData(m.GetTask()) || holdsBareData(m.GetMessage()) ||
			holdsBareData(m.GetStatusUpdate().GetStatus().GetMessage()) || holdsBareData(m.GetArtifactUpdate().GetArtifact())
	default:
		return false
	}
}
