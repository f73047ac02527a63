package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/intake"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

const (
	// listingLifetime bounds how long a change goes unseen on a server that announces none.
	listingLifetime = 30 * time.Second
	// maxTools bounds a server's tools, and the pages that they come on.
	maxTools = 10_000
)

// listing is a session's tools, as of one moment.
type listing struct {
	tools []*tools.Tool
	// mirrors are by the tool's name.
	mirrors map[string][]mirror
	at      time.Time
	changes int64
	// release lets go of the tools, if there are any. Only its first call counts.
	release func()
}

// current returns the session's tools, unless they must be listed again.
func (s *session) current() ([]*tools.Tool, bool) {
	l := s.listing.Load()
	return l.tools, l.changes == s.changes.Load() && time.Since(l.at) < listingLifetime
}

// relist lists the tools again, unless another turn does so first.
func (s *session) relist(ctx context.Context, header http.Header) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.source.pool.patience, errTimeout)
	defer cancel()
	if err := enter(ctx, s.relisting); err != nil {
		return err
	}
	defer func() { <-s.relisting }()
	if _, fresh := s.current(); fresh {
		return nil
	}
	return s.list(ctx, header)
}

func (s *session) list(ctx context.Context, header http.Header) error {
	l := &listing{changes: s.changes.Load(), mirrors: map[string][]mirror{}, release: func() {}}
	if capabilities := s.client.InitializeResult().Capabilities; capabilities == nil || capabilities.Tools != nil {
		if err := s.bridge.run(ctx, header, func() error { return s.fetchTools(l) }); err != nil {
			return err
		}
	}
	l.at = time.Now()
	if old := s.listing.Swap(l); old != nil {
		old.release()
	}
	return nil
}

func (s *session) fetchTools(l *listing) error {
	footprint := s.source.pool.newFootprint(s.opener)
	defer footprint.Release()
	s.bridge.meter = intake.NewMeter(&task.Request{Key: task.Key{Caller: task.Caller{Tenant: s.opener}}, Memory: footprint})
	defer s.bridge.meter.Close()
	size, digest := 0, sha256.New()
	for listed, err := range s.everyTool() {
		if err != nil {
			return err
		}
		schema, err := json.Marshal(listed.InputSchema)
		if err != nil {
			return err
		}
		length := len(listed.Name) + len(listed.Description) + len(schema)
		size += length
		if limit := s.source.pool.options.MaxReplyBytes; size > limit || len(l.tools) == maxTools {
			return fmt.Errorf("its list of tools is over the limit of %d bytes or %d tools", limit, maxTools)
		}
		if err := footprint.Grow(task.ValueWeight + length); err != nil {
			return err
		}
		hints := cmp.Or(listed.Annotations, &sdk.ToolAnnotations{})
		tool := &tools.Tool{
			Name: listed.Name, Description: listed.Description, Schema: schema,
			ReadOnly: hints.ReadOnlyHint, Repeatable: hints.ReadOnlyHint || hints.IdempotentHint,
			Call: s.source.caller(listed.Name),
		}
		if mirrors := mirrorsOf(listed.InputSchema, nil); mirrors != nil {
			l.mirrors[tool.Name] = mirrors
		}
		sum := task.Digest(tool.Name, tool.Description, string(schema), strconv.FormatBool(tool.ReadOnly), strconv.FormatBool(tool.Repeatable))
		digest.Write(sum[:])
		l.tools = append(l.tools, tool)
	}
	var release func()
	l.tools, release = s.source.lists.keep([sha256.Size]byte(digest.Sum(nil)), l.tools, footprint)
	stop := context.AfterFunc(s.life, release)
	l.release = func() {
		if stop() {
			release()
		}
	}
	return nil
}

// uncachedPages leaves the listing as the only cache. The SDK's would answer one that is meant to be fresh.
func uncachedPages(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if page, listed := result.(*sdk.ListToolsResult); listed && page != nil {
			page.TTLMs = 0
		}
		return result, err
	}
}

// everyTool goes through the pages. The SDK's iterator would not notice a cursor that leads back.
func (s *session) everyTool() iter.Seq2[*sdk.Tool, error] {
	return func(yield func(*sdk.Tool, error) bool) {
		visited := map[[sha256.Size]byte]bool{}
		for cursor := ""; !visited[task.Digest(cursor)] && len(visited) < maxTools; {
			visited[task.Digest(cursor)] = true
			page, err := s.client.ListTools(context.Background(), &sdk.ListToolsParams{Cursor: cursor})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, tool := range page.Tools {
				if !yield(tool, nil) {
					return
				}
			}
			cursor = page.NextCursor
			if cursor == "" {
				return
			}
		}
		yield(nil, errors.New("its list of tools leads back to an earlier page, or has no end"))
	}
}
