package mock

import (
	"bytes"
	"io"
	"sync"

	"github.com/go-faster/jx"
)

// request is the little that the models need of a chat request.
type request struct {
	bytes, tools int
	// messageSizes has the size of each message's JSON.
	messageSizes []int
	last         message
}

type message struct {
	role, callID string
	text         []byte
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func readRequest(body io.Reader) (r request, err error) {
	data := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(data)
	data.Reset()
	if _, err := data.ReadFrom(body); err != nil {
		return r, err
	}
	r.bytes = data.Len()
	var last jx.Raw
	err = jx.DecodeBytes(data.Bytes()).ObjBytes(func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "messages":
			return d.Arr(func(d *jx.Decoder) (err error) {
				last, err = d.Raw()
				r.messageSizes = append(r.messageSizes, len(last))
				return err
			})
		case "tools":
			return d.Arr(func(d *jx.Decoder) error {
				r.tools++
				return d.Skip()
			})
		}
		return d.Skip()
	})
	if err != nil {
		return r, err
	}
	err = jx.DecodeBytes(last).ObjBytes(r.last.field)
	return r, err
}

// countOver is how many messages are larger than that many bytes.
func (r *request) countOver(limit int) (count int) {
	for _, size := range r.messageSizes {
		if size > limit {
			count++
		}
	}
	return count
}

func (m *message) field(d *jx.Decoder, key []byte) (err error) {
	switch string(key) {
	case "role":
		m.role, err = d.Str()
	case "tool_call_id":
		m.callID, err = d.Str()
	case "content", "text":
		if d.Next() == jx.Array {
			return d.Arr(func(d *jx.Decoder) error { return d.ObjBytes(m.field) })
		}
		m.text, err = d.StrAppend(m.text)
	default:
		err = d.Skip()
	}
	return err
}
