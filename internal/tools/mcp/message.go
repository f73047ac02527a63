package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/go-faster/jx"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxErrorBytes bounds an error that a server sends.
const maxErrorBytes = 1 << 20

// message is the envelope of a JSON-RPC message from a server. Its slices hold JSON, and are part of
// the frame that it came in.
type message struct {
	method              string
	id, result, failure []byte
	// problem is why only the method and the id are known.
	problem error
}

// parseMessages reads one message or a batch, and leaves out whatever is not JSON-RPC. With an error
// it still returns what it read up to there.
func parseMessages(data []byte) (found []message, err error) {
	d := jx.DecodeBytes(data)
	one := func(d *jx.Decoder) error {
		var (
			m       message
			version []byte
		)
		err := d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
			if d.Next() == jx.Null {
				return d.Null()
			}
			switch string(key) {
			case "jsonrpc":
				version, err = d.Raw()
			case "method":
				m.method, err = d.Str()
			case "id":
				m.id, err = d.Raw()
			case "result":
				m.result, err = d.Raw()
			case "error":
				m.failure, err = d.Raw()
			default:
				err = d.Skip()
			}
			return err
		})
		if string(version) == `"2.0"` {
			found = append(found, m)
		}
		return err
	}
	if d.Next() != jx.Array {
		err = one(d)
		return found, err
	}
	const largestBatch = 1000
	err = d.Arr(func(d *jx.Decoder) error {
		if len(found) == largestBatch {
			return errTooLarge
		}
		return one(d)
	})
	return found, err
}

// repliesTo is the id of the request that the message answers, and empty if it names none.
func (m *message) repliesTo() string {
	if m.method != "" {
		return ""
	}
	return string(bytes.Trim(m.id, `"`))
}

// deliver passes a reply's result to read, or returns why there is none.
func (m *message) deliver(read func(result []byte) error) error {
	switch {
	case m.problem != nil:
		return m.problem
	case m.failure != nil:
		return m.refusal()
	case m.result == nil:
		return fmt.Errorf("%w: it has no result", errUnreadable)
	}
	return read(m.result)
}

func (m *message) refusal() error {
	var refusal jsonrpc.Error
	if len(m.failure) > maxErrorBytes || json.Unmarshal(m.failure, &refusal) != nil {
		return fmt.Errorf("%w: its error is malformed or too long", errUnreadable)
	}
	return &refusal
}

// answer is our reply to a server's request, and nil for any other message. We offer nothing but ping.
func (m *message) answer() []byte {
	const longestID = 1024
	switch {
	case m.method == "" || m.id == nil || len(m.id) > longestID || bytes.ContainsAny(m.id, "\r\n"):
		return nil
	case m.method == "ping":
		return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{}}`, m.id)
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"method not found"}}`, m.id, jsonrpc.CodeMethodNotFound)
}
