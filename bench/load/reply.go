package load

import (
	"cmp"
	"fmt"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/task"
)

// Reply is what a response, or the events of a stream, add up to.
type Reply struct {
	// once says that the binding gives one copy of the answer: the deltas in a stream, and otherwise the final one.
	once  bool
	Task  string
	State a2a.TaskState
	// Response and Final are the text of those artifacts. Chat's one text is both.
	Response, Final []byte
	// Events counts the events of a stream.
	Events int
	// Completed counts the completed tasks on a page, and Total is the size of the whole list.
	Completed, Total int

	text []byte
}

func (r *Reply) reset() {
	*r = Reply{Response: r.Response[:0], Final: r.Final[:0], text: r.text}
}

// Check reports whether the reply is the finished answer that the call should get.
func (r *Reply) Check(call Call) error {
	want := cmp.Or(call.Answer, call.Prompt.Text)
	streamed := call.Op == Stream || call.Op == Subscribe
	switch {
	case r.State != a2a.TaskStateCompleted:
		return fmt.Errorf("the task is %q, not completed", r.State)
	case (!r.once || !streamed) && string(r.Final) != want:
		return fmt.Errorf("the answer is %.60q (%d bytes), not %.60q (%d bytes)", r.Final, len(r.Final), want, len(want))
	case (streamed || !r.once && call.Op != Send) && string(r.Response) != want:
		return fmt.Errorf("the deltas add up to %.60q (%d bytes), not %.60q (%d bytes)", r.Response, len(r.Response), want, len(want))
	}
	return nil
}

func (r *Reply) addArtifact(id a2a.ArtifactID) {
	switch id {
	case task.ResponseID:
		r.Response = append(r.Response, r.text...)
	case task.FinalID:
		r.Final = append(r.Final, r.text...)
	}
	r.text = r.text[:0]
}

// field reads one member of any JSON binding's reply; their names do not clash.
func (r *Reply) field(d *jx.Decoder, key []byte) (err error) {
	switch string(key) {
	case "result", "task", "statusUpdate", "artifactUpdate":
		return d.ObjBytes(r.field)
	case "id":
		if d.Next() != jx.String { // the JSON-RPC id
			return d.Skip()
		}
		if r.Task == "" {
			r.Task, err = d.Str()
			return err
		}
	case "status":
		return member(d, "state", r.state)
	case "artifact":
		return r.artifact(d)
	case "artifacts":
		return d.Arr(r.artifact)
	case "tasks":
		return d.Arr(r.listed)
	case "totalSize":
		r.Total, err = d.Int()
		return err
	case "choices":
		return d.Arr(func(d *jx.Decoder) error { return d.ObjBytes(r.choice) })
	case "content":
		return d.Arr(r.block)
	case "isError":
		r.State = a2a.TaskStateFailed
	case "error":
		body, _ := d.Raw()
		return fmt.Errorf("error reply %.300s", body)
	}
	return d.Skip()
}

// block reads a block of an MCP result. The first is the answer.
func (r *Reply) block(d *jx.Decoder) error {
	if r.State != "" {
		return d.Skip()
	}
	r.State = a2a.TaskStateCompleted
	err := member(d, "text", r.readText)
	r.addArtifact(task.FinalID)
	return err
}

func (r *Reply) state(d *jx.Decoder) error {
	name, err := d.StrBytes()
	switch string(name) {
	case "TASK_STATE_WORKING", "working":
		r.State = a2a.TaskStateWorking
	case "TASK_STATE_COMPLETED", "completed":
		r.State = a2a.TaskStateCompleted
	case "input-required":
		r.State = a2a.TaskStateInputRequired
	case "TASK_STATE_CANCELED", "canceled":
		r.State = a2a.TaskStateCanceled
	default:
		r.State = a2a.TaskState(name)
	}
	return err
}

func (r *Reply) listed(d *jx.Decoder) error {
	err := d.ObjBytes(r.field)
	if r.State == a2a.TaskStateCompleted {
		r.Completed++
	}
	return err
}

func (r *Reply) artifact(d *jx.Decoder) error {
	var id []byte
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "artifactId":
			id, err = d.StrBytes()
			return err
		case "parts":
			return d.Arr(func(d *jx.Decoder) error { return d.ObjBytes(r.part) })
		}
		return d.Skip()
	})
	r.addArtifact(a2a.ArtifactID(id))
	return err
}

// part reads data as its JSON.
func (r *Reply) part(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "text":
		return r.readText(d)
	case "data":
		data, err := d.Raw()
		r.text = append(r.text, data...)
		return err
	}
	return d.Skip()
}

func (r *Reply) choice(d *jx.Decoder, key []byte) error {
	if d.Next() == jx.Null {
		return d.Null()
	}
	switch string(key) {
	case "delta", "message":
		err := member(d, "content", r.readText)
		r.Final = append(r.Final, r.text...)
		r.addArtifact(task.ResponseID)
		return err
	case "finish_reason":
		reason, err := d.StrBytes()
		if string(reason) == "stop" {
			r.State = a2a.TaskStateCompleted
		}
		return err
	}
	return d.Skip()
}

func (r *Reply) readText(d *jx.Decoder) (err error) {
	r.text, err = d.StrAppend(r.text)
	return err
}

// member reads one member of an object and skips the rest.
func member(d *jx.Decoder, name string, read func(*jx.Decoder) error) error {
	return d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		if string(key) == name {
			return read(d)
		}
		return d.Skip()
	})
}
