package wire_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	legacy "github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2apb/v1/pbconv"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/wire"
)

func sampleEvents() []a2a.Event {
	metadata := map[string]any{"text": "a\"\\\n\u2028<é>", "number": 1.5, "nothing": nil, "list": []any{true, map[string]any{}}}
	parts := a2a.ContentParts{
		{Content: a2a.Text("hello\x00 🙂"), Metadata: metadata},
		{Content: a2a.Raw{0xfb, 0xff, 0}, Filename: "a.bin", MediaType: "application/octet-stream"},
		{Content: a2a.URL("https://example.com/a?b=c&d"), MediaType: "image/png"},
		a2a.NewDataPart(metadata),
		a2a.NewDataPart([]any{"not an object"}),
	}
	message := &a2a.Message{
		ID: "m", ContextID: "c", TaskID: "t", Role: a2a.MessageRoleAgent, Parts: parts,
		Metadata: metadata, Extensions: []string{"urn:x"}, ReferenceTasks: []a2a.TaskID{"r"},
	}
	artifact := &a2a.Artifact{ID: "a", Name: "n", Description: "d", Parts: parts, Metadata: metadata, Extensions: []string{"urn:y"}}
	status := a2a.TaskStatus{State: a2a.TaskStateInputRequired, Message: message, Timestamp: new(time.Date(2026, 1, 2, 3, 4, 5, 60e6, time.UTC))}
	return []a2a.Event{
		message,
		&a2a.Task{ID: "t", ContextID: "c", Status: status, Artifacts: []*a2a.Artifact{artifact}, History: []*a2a.Message{message}, Metadata: metadata},
		&a2a.TaskStatusUpdateEvent{TaskID: "t", ContextID: "c", Status: status, Metadata: metadata},
		&a2a.TaskArtifactUpdateEvent{TaskID: "t", ContextID: "c", Artifact: artifact, Append: true, LastChunk: true, Metadata: metadata},
	}
}

func TestLongValuesSpillInPiecesThatJoinUp(t *testing.T) {
	text := strings.Repeat("🙂\"é\n\u2028\xff\\ab", 50_001) // some pieces end inside a character
	for name, part := range map[string]*a2a.Part{
		"text":         a2a.NewTextPart(text),
		"a file":       {Content: a2a.Raw(text)},
		"metadata":     {Content: a2a.Text("short"), Metadata: map[string]any{text: text}},
		"small values": a2a.NewDataPart(slices.Repeat([]any{[]any{}, map[string]any{"a": []any{1.5, "b"}}}, 50_000)),
	} {
		event := a2a.NewMessage(a2a.MessageRoleAgent, part, a2a.NewTextPart("short"))
		for _, dialect := range []wire.Dialect{wire.V1, wire.V03} {
			var joined []byte
			w := wire.Writer{Dialect: dialect, Spill: func(piece []byte) { joined = append(joined, piece...) }}
			w.Event(event, true)
			joined = append(joined, w.Buf...)
			if !bytes.Equal(joined, encode(dialect, event)) || !json.Valid(joined) || cap(w.Buf) > 256<<10 {
				t.Errorf("%s: the pieces differ from the whole, or took %d bytes at once", name, cap(w.Buf))
			}
			if read := wire.NewReader(dialect, joined).Event().(*a2a.Message); !bytes.Equal(read.Parts[0].Raw(), part.Raw()) {
				t.Errorf("%s: the bytes changed", name)
			}
		}
	}
}

func encode(dialect wire.Dialect, event a2a.Event) []byte {
	w := wire.Writer{Dialect: dialect}
	w.Event(event, true)
	return w.Buf
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAgreesWithTheSDK(t *testing.T) {
	asValue := func(document []byte) (value any) { return testkit.Must(&value, json.Unmarshal(document, &value))(t) }
	for _, event := range sampleEvents() {
		current := testkit.Must(json.Marshal(a2a.StreamResponse{Event: event}))(t)
		same(t, "our 1.0", asValue(encode(wire.V1, event)), asValue(current))
		same(t, "their 1.0", wire.NewReader(wire.V1, current).Event(), event)

		ours := testkit.Must(legacy.UnmarshalEventJSON(encode(wire.V03, event)))(t)
		same(t, "our 0.3", testkit.Must(a2av0.ToV1Event(ours))(t), event)
		theirs := testkit.Must(a2av0.FromV1Event(event))(t)
		same(t, "their 0.3", wire.NewReader(wire.V03, testkit.Must(json.Marshal(theirs))(t)).Event(), event)
	}
}

func TestDataOfAnyShapeSurvivesProtobuf(t *testing.T) {
	for _, event := range sampleEvents() {
		frame := testkit.Must(wire.ToProto(event, pbconv.ToProtoStreamResponse, func(w *wire.Writer, event a2a.Event) { w.Event(event, false) }))(t)
		same(t, "the event", testkit.Must(wire.FromProto(frame, pbconv.FromProtoStreamResponse, (*wire.Reader).Event))(t), event)
	}
	request := &a2a.SendMessageRequest{Message: sampleEvents()[0].(*a2a.Message), Config: &a2a.SendMessageConfig{ReturnImmediately: true}}
	sent := testkit.Must(wire.ToProto(request, pbconv.ToProtoSendMessageRequest, (*wire.Writer).SendRequest))(t)
	same(t, "the request", testkit.Must(wire.FromProto(sent, pbconv.FromProtoSendMessageRequest, (*wire.Reader).SendRequest))(t), request)
}

func TestANumberThatProtobufCannotHoldBecomesText(t *testing.T) {
	task := &a2a.Task{ID: "t", Metadata: map[string]any{"huge": json.Number("1e999"), "long": json.Number("1.0000000000000000")}}
	converted := testkit.Must(wire.ToProto(task, pbconv.ToProtoTask, (*wire.Writer).Task))(t)
	same(t, "the metadata", converted.GetMetadata().AsMap(), map[string]any{"huge": "1e999", "long": 1.0})
}

func TestProtoJSONValues(t *testing.T) {
	for document, want := range map[string]a2a.PartContent{
		`{"raw":"+/8A"}`:                a2a.Raw{0xfb, 0xff, 0},
		`{"raw":"-_8"}`:                 a2a.Raw{0xfb, 0xff},
		`{"raw":"+/8="}`:                a2a.Raw{0xfb, 0xff},
		`{"data":null}`:                 a2a.Data{},
		`{"data":null,"text":""}`:       a2a.Text(""),
		`{"data":9007199254740993}`:     a2a.Data{Value: json.Number("9007199254740993")},
		`{"data":1e999}`:                a2a.Data{Value: json.Number("1e999")},
		`{"text":"\ud83d\ude42\ud83d"}`: a2a.Text("🙂\uFFFD"),
	} {
		r := wire.NewReader(wire.V1, []byte(`{"parts":[`+document+`]}`))
		message := r.Message()
		same(t, document, []any{message.Parts[0].Content, r.Err()}, []any{want, nil})
	}
}

func TestBoundsCountValuesAndNotCharacters(t *testing.T) {
	bounds := wire.Bounds{Depth: 4, Values: 7}
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	for _, fine := range [][]byte{nested(4), []byte(`["[[[[[[[,,,,",[],[],[],[],{}]`)} {
		if _, err := bounds.Accept(fine); err != nil {
			t.Errorf("%s: %v", fine, err)
		}
	}
	for _, deep := range [][]byte{nested(5), nested(1_000_000), []byte("[1,2,3,4,5,6,7]")} {
		if _, err := bounds.Accept(deep); !errors.Is(err, a2a.ErrInvalidRequest) {
			t.Errorf("%.20s gave %v", deep, err)
		}
	}
}

func TestBadJSONIsRefusedWithItsPlaceAndCause(t *testing.T) {
	for document, want := range map[string]string{
		"":                  "line 1, byte 0: unexpected end",
		"{\n\"a\": 1,\n}":   "line 3, byte 11: invalid character '}'",
		"{\r\n\"a\": NaN}":  "line 2, byte 9: invalid character 'N'",
		"{\"a\": \"b\nc\"}": `line 1, byte 9: invalid character '\n' in string`,
	} {
		if _, err := (wire.Bounds{Depth: 4, Values: 7}).Accept([]byte(document)); !errors.Is(err, a2a.ErrParseError) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", document, err, want)
		}
	}
}

// Whatever is accepted must be JSON, and must come back the same after being written again.
func FuzzReaders(f *testing.F) {
	testkit.SkipMinimizing(f)
	for _, event := range sampleEvents() {
		f.Add(encode(wire.V1, event), false)
		f.Add(encode(wire.V03, event), true)
	}
	f.Add([]byte(`{"message":{"role":1,"parts":[{"text":"a"}]},"configuration":{"historyLength":"1e0","pushNotificationConfig":{"url":"u"}},"pageSize":3}`), false)
	f.Fuzz(func(t *testing.T, document []byte, old bool) {
		dialect := map[bool]wire.Dialect{true: wire.V03}[old]
		document, err := wire.Bounds{Depth: 128, Values: 10_000}.Accept(document)
		if err != nil {
			return
		}
		if !json.Valid(document) {
			t.Fatalf("accepted %q", document)
		}
		wire.NewReader(dialect, document).SendRequest()
		wire.NewReader(dialect, document).ListRequest()
		wire.NewReader(dialect, document).PushConfig()
		wire.NewReader(dialect, document).PushRequest()
		wire.NewReader(dialect, document).TaskRequest()
		if event := wire.NewReader(dialect, document).Event(); event != nil {
			written := encode(dialect, event)
			r := wire.NewReader(dialect, written)
			again := r.Event()
			if !json.Valid(written) || r.Err() != nil || !bytes.Equal(encode(dialect, again), written) {
				t.Fatalf("%s was written as %s: %v", document, written, r.Err())
			}
		}
	})
}
