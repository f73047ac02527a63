package main

import (
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestTuningChangesNoAnswer(t *testing.T) {
	send := func(options ...a2asrv.RequestHandlerOption) *a2a.Task {
		message := &a2a.Message{ID: "m", ContextID: "c", Role: a2a.MessageRoleUser, Parts: a2a.ContentParts{a2a.NewTextPart("one two three")}}
		result, err := a2asrv.NewHandler(answering(echo), options...).SendMessage(t.Context(), &a2a.SendMessageRequest{Message: message})
		if err != nil {
			t.Fatal(err)
		}
		return result.(*a2a.Task)
	}
	plain, tuned := send(), send(storeOptions()...)
	if len(plain.Artifacts) != 2 {
		t.Fatalf("the SDK's own store gave %d artifacts", len(plain.Artifacts))
	}
	unique := cmp.Options{cmpopts.IgnoreFields(a2a.Task{}, "ID", "Status.Timestamp"), cmpopts.EquateEmpty()}
	if diff := cmp.Diff(plain, tuned, unique); diff != "" {
		t.Error(diff)
	}
}
