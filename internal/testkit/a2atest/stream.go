package a2atest

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Frame is one event of a stream.
type Frame struct {
	a2a.Event
	// ID is the event's id, and Data its JSON. gRPC has neither.
	ID   string
	Data json.RawMessage
}

// Stream is an open stream. It assembles the artifacts' text as a client would.
type Stream struct {
	Header http.Header
	// Texts holds each artifact's text so far, State the latest state, and LastID the latest event id.
	Texts  map[a2a.ArtifactID]string
	State  a2a.TaskState
	LastID string
	// Close hangs up.
	Close func()

	// read returns io.EOF at a clean end.
	read func() (Frame, error)
}

func (c Client) stream(t testing.TB, op operation) (*Stream, *Error) {
	response, refusal := c.open(t, op)
	if refusal != nil {
		return nil, refusal
	}
	if response.Header.Get("Content-Type") != "text/event-stream" {
		_, refusal = c.result(response)
		if refusal == nil {
			refusal = broken(errors.New("the reply is not a stream"))
		}
		return nil, refusal
	}
	lines := bufio.NewReader(response.Body)
	if c.Binding == Legacy && response.ContentLength > 0 { // 0.3 refuses with a stream of one event, which comes whole
		whole, _ := lines.Peek(int(response.ContentLength)) // the reads below meet any error again
		if document, isFirst := strings.CutPrefix(string(whole), "data: "); isFirst && strings.Count(document, "\n\n") == 1 {
			if _, refusal := c.Unwrap(response, []byte(document)); refusal != nil {
				_ = response.Body.Close()
				return nil, refusal
			}
		}
	}
	read := func() (frame Frame, err error) {
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				return frame, err
			}
			switch name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); name {
			case "id":
				frame.ID = value
			case "data":
				var refusal *Error
				frame.Data, refusal = c.Unwrap(response, []byte(value))
				if refusal != nil {
					return frame, refusal
				}
				frame.Event, err = c.event(frame.Data)
				return frame, err
			}
		}
	}
	return &Stream{Header: response.Header, Texts: map[a2a.ArtifactID]string{}, read: read, Close: func() { _ = response.Body.Close() }}, nil
}

// TryNext returns the next frame, io.EOF at a clean end, or the *Error that the stream ended with.
func (s *Stream) TryNext() (Frame, error) {
	frame, err := s.read()
	if frame.ID != "" {
		s.LastID = frame.ID
	}
	switch event := frame.Event.(type) {
	case *a2a.Task:
		s.State = event.Status.State
		clear(s.Texts)
		for _, artifact := range event.Artifacts {
			s.Texts[artifact.ID] = ArtifactText(event, artifact.ID)
		}
	case *a2a.TaskStatusUpdateEvent:
		s.State = event.Status.State
	case *a2a.TaskArtifactUpdateEvent:
		if !event.Append {
			s.Texts[event.Artifact.ID] = ""
		}
		for _, part := range event.Artifact.Parts {
			s.Texts[event.Artifact.ID] += part.Text()
		}
	}
	return frame, err
}

// Next returns the next frame, which there must be.
func (s *Stream) Next(t testing.TB) Frame {
	t.Helper()
	frame, err := s.TryNext()
	if err != nil {
		t.Fatalf("the stream ended early: %v", err)
	}
	return frame
}

// Task returns the next frame, which must be a task.
func (s *Stream) Task(t testing.TB) *a2a.Task {
	t.Helper()
	frame := s.Next(t)
	task, ok := frame.Event.(*a2a.Task)
	if !ok {
		t.Fatalf("got %T %s, want a task", frame.Event, frame.Data)
	}
	return task
}

// Until reads until the streamed response is this text.
func (s *Stream) Until(t testing.TB, response string) {
	t.Helper()
	for s.Texts["response"] != response {
		s.Next(t)
	}
}

// Rest reads to the stream's clean end.
func (s *Stream) Rest(t testing.TB) (frames []Frame) {
	t.Helper()
	defer s.Close()
	for {
		frame, err := s.TryNext()
		if errors.Is(err, io.EOF) {
			return frames
		} else if err != nil {
			t.Fatalf("the stream broke: %v", err)
		}
		frames = append(frames, frame)
	}
}
