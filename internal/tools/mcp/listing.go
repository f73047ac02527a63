package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// listingLifetime bounds how long a change goes unseen on a server that announces none.
const listingLifetime = 30 * time.Second

// listing is a session's tools, as of one moment.
type listing struct {
	tools   []*tools.Tool
	at      time.Time
	changes int64
}

// current returns the session's tools, unless they must be listed again.
func (s *session) current() ([]*tools.Tool, bool) {
	l := s.listing.Load()
	return l.tools, l.changes == s.changes.Load() && time.Since(l.at) < listingLifetime
}

// relist lists the tools again, unless another turn does so first.
func (s *session) relist(ctx context.Context) error {
	select {
	case s.relisting <- struct{}{}:
		defer func() { <-s.relisting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if _, fresh := s.current(); fresh {
		return nil
	}
	return s.list(ctx)
}

func (s *session) list(ctx context.Context) error {
	l := &listing{changes: s.changes.Load()}
	if capabilities := s.client.InitializeResult().Capabilities; capabilities == nil || capabilities.Tools != nil {
		var err error
		if l.tools, err = s.fetchTools(ctx); err != nil {
			return err
		}
	}
	l.at = time.Now()
	s.listing.Store(l)
	return nil
}

func (s *session) fetchTools(ctx context.Context) ([]*tools.Tool, error) {
	var (
		found  []*tools.Tool
		size   int
		digest = sha256.New()
	)
	for listed, err := range s.everyTool(ctx) {
		if err != nil {
			return nil, err
		}
		schema, err := json.Marshal(listed.InputSchema)
		if err != nil {
			return nil, err
		}
		size += len(listed.Name) + len(listed.Description) + len(schema)
		if limit := s.source.pool.options.MaxReplyBytes; size > limit {
			return nil, fmt.Errorf("its list of tools is over the limit of %d bytes", limit)
		}
		hints := listed.Annotations
		tool := &tools.Tool{
			Name: listed.Name, Description: listed.Description, Schema: schema,
			Repeatable: hints != nil && (hints.ReadOnlyHint || hints.IdempotentHint),
			Call:       s.source.caller(listed.Name),
		}
		sum := task.Digest(tool.Name, tool.Description, string(schema), strconv.FormatBool(tool.Repeatable))
		digest.Write(sum[:])
		found = append(found, tool)
	}
	// Sessions that were shown the very same tools share one copy.
	if same, known, _ := s.source.listings.PeekOrAdd([sha256.Size]byte(digest.Sum(nil)), found); known {
		return same, nil
	}
	return found, nil
}

// uncachedPages leaves the listing as the only cache. The SDK's would answer one that is meant to be fresh.
func uncachedPages(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if page, listed := result.(*sdk.ListToolsResult); listed {
			page.TTLMs = 0
		}
		return result, err
	}
}

// everyTool goes through the pages. The SDK's iterator would not notice a cursor that leads back.
func (s *session) everyTool(ctx context.Context) iter.Seq2[*sdk.Tool, error] {
	return func(yield func(*sdk.Tool, error) bool) {
		visited := map[string]bool{}
		for cursor := ""; !visited[cursor]; {
			visited[cursor] = true
			page, err := s.client.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, tool := range page.Tools {
				if !yield(tool, nil) {
					return
				}
			}
			if cursor = page.NextCursor; cursor == "" {
				return
			}
		}
		yield(nil, errors.New("its list of tools leads back to an earlier page"))
	}
}
