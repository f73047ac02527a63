package server

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/wire"
)

var versionOf = [...]string{wire.V1: "1.0", wire.V03: "0.3"}

// rpcIn serves JSON-RPC in these dialects.
func rpcIn(dialects ...wire.Dialect) func(*roundTrip) error {
	return func(x *roundTrip) error {
		method, params, err := x.readEnvelope()
		if err != nil {
			return err
		}
		op, err := x.chooseOperation(method, dialects)
		if err != nil {
			return err
		}
		return op.run(x, wire.NewReader(x.dialect, params))
	}
}

// chooseOperation also decides the dialect, which the method tells since their names differ.
func (x *roundTrip) chooseOperation(method string, dialects []wire.Dialect) (*operation, error) {
	op, dialect := findMethod(method)
	if slices.Contains(dialects, dialect) {
		x.dialect = dialect
		if dialect == wire.V03 {
			x.binding = bindingLegacy
		}
		if op != nil {
			x.method, x.wantsStream = op.names[wire.V1], op.streams
		}
	}
	x.call.Dialect = x.dialect
	if x.forKagentChat() { // it makes its lasting bubble from the whole final artifact
		x.call.AnswerOnce = false
	}
	if x.dialect == wire.V1 || x.server.Settings.StrictSpec {
		if err := x.checkVersion(); err != nil {
			return nil, err
		}
	}
	switch {
	case op == nil, op.push && dialect == wire.V03 && !x.server.PushEnabled():
		return nil, wire.Errorf(a2a.ErrMethodNotFound, "method not found: %.64s", method)
	case dialect != x.dialect:
		home := [...]string{wire.V1: "/a2a/v1/rpc", wire.V03: "POST /"}[dialect]
		return nil, wire.Errorf(a2a.ErrMethodNotFound, "method not found: %s is an A2A %s method, served at %s", method, versionOf[dialect], home)
	}
	return op, nil
}

// findMethod tells the dialect even of a method that it does not find: only 0.3's names hold a slash.
func findMethod(name string) (*operation, wire.Dialect) {
	for _, op := range operations {
		if dialect := slices.Index(op.names[:], name); dialect >= 0 {
			return op, wire.Dialect(dialect)
		}
	}
	if strings.Contains(name, "/") {
		return nil, wire.V03
	}
	return nil, wire.V1
}

func (x *roundTrip) readEnvelope() (method string, params []byte, err error) {
	body, err := x.readJSON(false)
	if err != nil {
		x.notRPC = errors.Is(err, a2a.ErrParseError)
		return "", nil, err
	}
	var version, id []byte
	r := wire.NewReader(wire.V1, body)
	r.Object(func(key []byte) {
		switch name := string(key); {
		case name == "jsonrpc":
			version = r.Raw()
		case name == "id":
			id = r.Raw()
		case name == "method" && r.Next() == jx.String:
			method = r.Str()
		case name == "params":
			params = r.Raw()
		default:
			r.Skip()
		}
	})
	if kind := jx.Raw(id).Type(); kind == jx.String || kind == jx.Number {
		x.rpcID = bytes.Clone(id)
	}
	isBatch := r.Err() != nil && bytes.Contains(body, []byte(`"jsonrpc"`))
	x.notRPC = version == nil && !isBatch
	switch {
	case r.Err() != nil:
		err = wire.Errorf(a2a.ErrInvalidRequest, "the request must be one JSON object; batches are not supported")
	case id != nil && x.rpcID == nil:
		err = wire.Errorf(a2a.ErrInvalidRequest, "id must be a string or a number")
	case string(version) != `"2.0"`:
		err = wire.Errorf(a2a.ErrInvalidRequest, `invalid jsonrpc version: it must be "2.0"`)
	case method == "":
		err = wire.Errorf(a2a.ErrInvalidRequest, "method is required, and must be a string")
	case params == nil:
		params = []byte("{}")
	}
	return method, params, err
}

// rpcStatus is the HTTP status of a JSON-RPC error.
func (x *roundTrip) rpcStatus(fault wire.Fault) int {
	switch {
	case fault.ForProxies:
		return fault.Status
	case x.notRPC && (x.call.AgentInPath || x.binding == bindingMCP): // a sender of webhooks would take 200 for a delivery
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// checkVersion compares major and minor. A request that names no version gets the binding's own.
func (x *roundTrip) checkVersion() error {
	asked := x.Request.Header.Get("A2a-Version")
	if asked == "" && x.Request.URL.RawQuery != "" {
		asked = x.Query(a2a.SvcParamVersion)
	}
	served := versionOf[x.dialect]
	if patch, matches := strings.CutPrefix(asked, served); asked == "" || matches && (patch == "" || patch[0] == '.') {
		return nil
	}
	return wire.Errorf(a2a.ErrVersionNotSupported, "version not supported: %.32q; this endpoint serves A2A %s", asked, served)
}
