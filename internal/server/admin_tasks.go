package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

func (x *roundTrip) surveyTasks() error {
	request := gateway.SurveyRequest{
		Tenant: x.Query("tenant"), User: x.Query("user"), Agent: x.Query("agent"), PageSize: x.Query("page_size"), PageToken: x.Query("page_token"),
	}
	if state := x.Query("state"); state != "" {
		request.State = a2a.TaskState(fullStateName(state))
	}
	records, next, err := x.server.Survey(x.ctx, &x.call, request)
	if err != nil {
		return err
	}
	return x.reply(func(w *wire.Writer) {
		w.ObjStart()
		w.Key("tasks")
		wire.Array(w, records, func(w *wire.Writer, record gateway.Summary) {
			w.ObjStart()
			writeSummary(w, record)
			w.ObjEnd()
		})
		w.TextField("next_page_token", next)
		w.ObjEnd()
	})
}

func writeSummary(w *wire.Writer, record gateway.Summary) {
	w.RequiredText("id", string(record.ID))
	w.RequiredText("tenant", record.Tenant)
	w.RequiredText("user", record.User)
	w.RequiredText("agent", record.Agent)
	w.RequiredText("state", string(record.State))
	w.RequiredText("updated_at", record.At.Format(time.RFC3339Nano))
	if !record.StartedAt.IsZero() {
		w.RequiredText("started_at", record.StartedAt.Format(time.RFC3339Nano))
	}
}

// forOwner runs a handler as the owner of the path's task.
func forOwner(handle func(*roundTrip, a2a.TaskID) error) func(*roundTrip) error {
	return func(x *roundTrip) error {
		id := a2a.TaskID(x.Param("id"))
		if err := x.server.ActForOwnerOf(x.ctx, &x.call, id); err != nil {
			return err
		}
		return handle(x, id)
	}
}

func (x *roundTrip) inspectTask(id a2a.TaskID) error {
	found, err := x.server.Inspect(x.ctx, &x.call, id)
	if err != nil {
		return err
	}
	steps := make([][]byte, len(found.Steps))
	for i := range steps {
		steps[i], err = json.Marshal(&found.Steps[i])
		if err == nil {
			err = x.server.Weigh(&x.call, len(steps[i]))
		}
		if err != nil {
			return err
		}
	}
	return x.reply(func(w *wire.Writer) {
		w.ObjStart()
		writeSummary(w, found.Summary)
		w.Key("task")
		w.Task(found.Task)
		w.Key("steps")
		wire.Array(w, steps, func(w *wire.Writer, step []byte) { w.Raw(step) })
		w.Key("children")
		wire.Array(w, found.Children, writeChild)
		w.ObjEnd()
	})
}

func writeChild(w *wire.Writer, child task.Child) {
	w.ObjStart()
	w.RequiredText("id", string(child.ID))
	w.RequiredText("key", child.Key)
	w.RequiredText("agent", child.Agent)
	if child.End != nil {
		w.RequiredText("state", string(child.End.State))
	}
	w.ObjEnd()
}

func (x *roundTrip) cancelForOwner(id a2a.TaskID) error {
	if _, err := x.server.Cancel(x.ctx, &x.call, "", id); err != nil {
		return err
	}
	return x.inspectTask(id)
}

func (x *roundTrip) wholeResult(id a2a.TaskID) error {
	text, err := x.server.Result(x.ctx, &x.call, id, x.Param("blob"))
	if err != nil {
		return err
	}
	x.Header("Content-Type", "text/plain; charset=utf-8")
	x.Header("X-Content-Type-Options", "nosniff")
	x.begin(http.StatusOK)
	return x.write([]byte(text))
}

// fullStateName also takes a state's short name, such as working or input-required.
func fullStateName(name string) string {
	if strings.HasPrefix(name, statePrefix) {
		return name
	}
	return statePrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}
