package server

import (
	"testing"

	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/aura-gateway/aura/internal/testkit"
)

func TestAGRPCMessageIsAsDeepAsItsJSON(t *testing.T) {
	for document, want := range map[string]int{
		`{}`:                                      1,
		`{"metadata":{"a":{"b":[[1]]}}}`:          5,
		`{"message":{"extensions":["a"]}}`:        3,
		`{"message":{"parts":[{"text":"a"}]}}`:    4,
		`{"message":{"parts":[{"data":[{}]}]}}`:   6,
		`{"message":{"parts":[{"data":"bare"}]}}`: 4,
	} {
		var request a2apb.SendMessageRequest
		if err := protojson.Unmarshal([]byte(document), &request); err != nil {
			t.Fatal(err)
		}
		encoded := testkit.Must(proto.Marshal(&request))(t)
		if _, got := measure(encoded, request.ProtoReflect().Descriptor(), protowire.DefaultRecursionLimit); got != want {
			t.Errorf("%s is %d levels deep, want %d", document, got, want)
		}
	}
}
