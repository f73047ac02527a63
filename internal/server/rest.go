package server

import (
	"net/http"
	"strings"

	"github.com/aura-gateway/aura/internal/wire"
)

const statePrefix = "TASK_STATE_"

// restHandler gives an operation the parameters that JSON-RPC would: the body of a send or of a new
// webhook, and otherwise an object made of the path and the query.
func restHandler(op *operation) func(*roundTrip) error {
	takesBody := strings.HasPrefix(op.rest[0], "POST /message:") || op.rest[0] == "POST "+pushPath
	return func(x *roundTrip) error {
		if x.server.Settings.StrictSpec {
			if err := x.checkVersion(); err != nil {
				return err
			}
		}
		if x.Request.Method == http.MethodPost {
			// Reading it even when it is not needed is what lets net/http notice a hang-up.
			body, err := x.readJSON(!takesBody || op.push)
			if err != nil {
				return err
			}
			if takesBody {
				return op.run(x, wire.NewReader(wire.V1, body))
			}
		}
		return op.run(x, wire.NewReader(wire.V1, x.urlParams(op)))
	}
}

func (x *roundTrip) urlParams(op *operation) []byte {
	w := wire.Writer{}
	w.Grow(128)
	w.ObjStart()
	if x.Request.URL.RawQuery != "" {
		for name, values := range x.Request.URL.Query() {
			if values[0] == "" {
				continue
			}
			w.Member(name)
			writeQueryValue(&w, name, values[0])
		}
	}
	if op.push {
		w.TextField("taskId", x.Param("id"))
		w.TextField("id", x.Param("config"))
	} else {
		w.TextField("id", x.Param("id"))
	}
	w.ObjEnd()
	return w.Buf
}

// writeQueryValue restores the JSON type of the values that ProtoJSON does not take quoted.
func writeQueryValue(w *wire.Writer, name, value string) {
	switch lower := strings.ToLower(value); {
	case (name == "includeArtifacts" || name == "include_artifacts") && (lower == "true" || lower == "false"):
		w.RawStr(lower)
	case name == "status" && len(value) == 1 && '0' <= value[0] && value[0] <= '9':
		w.RawStr(value)
	case name == "status": // the specification's own example is status=working
		w.Text(fullStateName(value))
	case name == "statusTimestampAfter" || name == "status_timestamp_after":
		w.Text(strings.ReplaceAll(value, " ", "+")) // the plus of an offset, typed without escaping
	default:
		w.Text(value)
	}
}
