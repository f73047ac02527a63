package gateway

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	defaultPageSize = 50
	maxPageSize     = 100
)

// List returns a page of the caller's tasks, newest status first.
func (g *Gateway) List(ctx context.Context, call *Call, request *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	query, err := newQuery(call, request)
	if err != nil {
		return nil, err
	}
	page, err := g.readPage(ctx, call, *query)
	if err != nil {
		return nil, explain(err, "")
	}
	reply := &a2a.ListTasksResponse{Tasks: make([]*a2a.Task, 0, len(page.Records)), PageSize: query.Limit, TotalSize: page.Total}
	size := 0
	for i, record := range page.Records {
		found, weight, err := g.view(call, record, task.ViewOptions{NoArtifacts: !request.IncludeArtifacts, SentAt: request.ContextID != ""})
		if err != nil && i == 0 {
			return nil, err
		} else if err == nil {
			reply.Tasks, size = append(reply.Tasks, call.present(found, request.HistoryLength)), size+weight
		}
		if shown := len(reply.Tasks); (err != nil || size > store.PageBytes) && shown < len(page.Records) {
			page.Next = store.Position{At: page.Records[shown-1].At, ID: page.Records[shown-1].ID}
			break
		}
	}
	reply.NextPageToken = pageToken(page.Next)
	return reply, nil
}

// readPage shortens a page until the tenant has memory for it. On a busy replica, a full page of large tasks may never
// fit.
func (g *Gateway) readPage(ctx context.Context, call *Call, query store.Query) (*store.Page, error) {
	read := &share.Scale{Footprint: g.footprintOf(call)}
	for {
		page, err := g.Store.List(store.WithScale(ctx, read), &query)
		if !errors.Is(err, share.ErrNoRoom) || query.Limit == 1 {
			return page, err
		}
		read.Drop()
		query.Limit = max(query.Limit/4, 1)
	}
}

func newQuery(call *Call, request *a2a.ListTasksRequest) (*store.Query, error) {
	query := &store.Query{Caller: call.Caller, ContextID: request.ContextID, State: request.Status, Limit: cmp.Or(request.PageSize, defaultPageSize)}
	if query.Limit < 1 || query.Limit > maxPageSize {
		return nil, wire.Invalidf("pageSize must be between 1 and %d", maxPageSize)
	}
	if request.StatusTimestampAfter != nil {
		query.Since = *request.StatusTimestampAfter
	}
	if request.PageToken != "" {
		var ours bool
		query.After, ours = parsePageToken(request.PageToken)
		if !ours {
			return nil, wire.Invalidf("pageToken is not one that this server gave out")
		}
	}
	return query, cmp.Or(checkHistoryLength(request.HistoryLength), call.CheckTenant(request.Tenant))
}

// A page token is only a place in the order. It selects nothing, so it needs no signature.
func pageToken(position store.Position) string {
	if position.ID == "" {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.FormatInt(position.At.UnixMilli(), 10) + " " + string(position.ID)))
}

func parsePageToken(token string) (store.Position, bool) {
	decoded, decodeErr := base64.RawURLEncoding.DecodeString(token)
	millis, id, _ := strings.Cut(string(decoded), " ")
	at, parseErr := strconv.ParseUint(millis, 10, 43) // enough until the year 2248
	_, isTaskID := task.Key{ID: a2a.TaskID(id)}.Conversation()
	return store.Position{At: time.UnixMilli(int64(at)), ID: a2a.TaskID(id)}, decodeErr == nil && parseErr == nil && isTaskID
}
