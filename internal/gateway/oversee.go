package gateway

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

// An inspection fills in results from their blobs until it has this many bytes, or this many of them.
const inspectedBytes, inspectedBlobs = 4 << 20, 1000

// SurveyRequest is an operator's list, as text. Empty fields select everything.
type SurveyRequest struct {
	Tenant, User, Agent string
	State               a2a.TaskState
	PageSize, PageToken string
}

// Summary is what an operator's list shows of a task.
type Summary struct {
	task.Key
	Agent         string
	State         a2a.TaskState
	At, StartedAt time.Time
}

func summarize(record *store.Record) Summary {
	return Summary{Key: record.Key, Agent: record.Agent, State: record.State, At: record.At, StartedAt: record.StartedAt}
}

// Survey returns a page of the tasks of the tenants that the call's operator manages, and the next page's token.
func (g *Gateway) Survey(ctx context.Context, call *Call, request SurveyRequest) ([]Summary, string, error) {
	survey := &store.Survey{User: request.User, Agent: request.Agent, State: request.State, Allows: func(tenant string) bool {
		return call.Actor.Authorize(tenancy.Operate, tenancy.Target{Owner: task.Caller{Tenant: tenant}}) == nil
	}}
	if request.Tenant != "" {
		survey.Scope = &store.Scope{Caller: task.Caller{Tenant: request.Tenant, User: request.User}, WholeTenant: request.User == ""}
		if err := g.ActFor(call, tenancy.Operate, tenancy.Target{Owner: survey.Scope.Caller}); err != nil {
			return nil, "", err
		}
	}
	if request.State != "" && !slices.Contains(store.States, request.State) {
		return nil, "", wire.Invalidf("state must be one of %v", store.States)
	}
	var err error
	survey.Limit, err = strconv.Atoi(cmp.Or(request.PageSize, strconv.Itoa(defaultPageSize)))
	if err != nil || survey.Limit < 1 || survey.Limit > maxPageSize {
		return nil, "", wire.Invalidf("page_size must be between 1 and %d", maxPageSize)
	}
	if request.PageToken != "" {
		var ours bool
		survey.After, ours = parsePageToken(request.PageToken)
		if !ours {
			return nil, "", wire.Invalidf("page_token is not one that this server gave out")
		}
	}
	page, err := g.Store.Survey(ctx, survey)
	if err != nil {
		return nil, "", explain(err, "")
	}
	summaries := make([]Summary, len(page.Records))
	for i, record := range page.Records {
		summaries[i] = summarize(record)
	}
	return summaries, pageToken(page.Next), nil
}

// ActForOwnerOf has the call's operator act for whoever owns a task. The task of a tenant that the operator does not
// manage is not found, so that an id tells nothing.
func (g *Gateway) ActForOwnerOf(ctx context.Context, call *Call, id a2a.TaskID) error {
	owner, err := g.Store.Owner(ctx, id)
	if err == nil && g.ActFor(call, tenancy.Operate, tenancy.Target{Owner: owner}) != nil {
		err = store.ErrNotFound
	}
	return explain(err, id)
}

// Inspection is all that is stored of a task.
type Inspection struct {
	Summary
	Task *a2a.Task
	// Steps have each result's whole text, unless the result still names a blob.
	Steps    []task.Step
	Children []task.Child
}

// Inspect shows what callers never see, so it is only for a call that has passed ActForOwnerOf.
func (g *Gateway) Inspect(ctx context.Context, call *Call, id a2a.TaskID) (*Inspection, error) {
	ctx = g.weighing(ctx, call)
	record, log, err := g.load(ctx, call, id)
	if err != nil {
		return nil, err
	}
	var names []string
	room := inspectedBytes
	for _, step := range log.Steps() {
		if result := step.Result; result != nil && result.Blob != "" && result.Size <= room && len(names) < inspectedBlobs {
			names, room = append(names, result.Blob), room-result.Size
		}
	}
	texts, err := turn.StoredResults(ctx, g.Store, record, log, names)
	if err != nil {
		return nil, explain(err, id)
	}
	if err := turn.OpenDecisions(ctx, g.Store, record.Tenant, log.Steps()); err != nil {
		return nil, explain(err, id)
	}
	for _, step := range log.Steps() {
		if step.Decision != nil {
			step.Decision.Sealed = ""
		}
		if result := step.Result; result != nil {
			result.Session = "" // whoever has it can use the tool server's state
			if text, found := texts[result.Blob]; found {
				result.Text, result.Blob = text, ""
			}
		}
	}
	return &Inspection{Summary: summarize(record), Task: log.Task(), Steps: log.Steps(), Children: task.Children(log.Steps())}, nil
}

// Result returns the whole of a result that Inspect left in its blob, and is for the same calls.
func (g *Gateway) Result(ctx context.Context, call *Call, id a2a.TaskID, blob string) (string, error) {
	ctx = g.weighing(ctx, call)
	record, log, err := g.load(ctx, call, id)
	if err != nil {
		return "", err
	}
	texts, err := turn.StoredResults(ctx, g.Store, record, log, []string{blob})
	text, found := texts[blob]
	if err == nil && !found {
		err = wire.Errorf(wire.ErrNoRoute, "the task has no result %.64q, or it is no longer kept", blob)
	}
	return text, explain(err, id)
}

func (g *Gateway) load(ctx context.Context, call *Call, id a2a.TaskID) (*store.Record, *task.Log, error) {
	record, err := g.Store.Load(ctx, task.Key{Caller: call.Caller, ID: id})
	if err != nil {
		return nil, nil, explain(err, id)
	}
	log := task.Decode(record.Stored())
	return record, log, g.Weigh(call, log.Weight())
}
