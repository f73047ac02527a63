package mcp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/config"
)

// unreadInput is the input of a child that reads only when the test does.
func unreadInput(t *testing.T) (*lineWriter, *bufio.Scanner) {
	t.Helper()
	reader, writer := io.Pipe()
	t.Cleanup(func() { reader.Close() })
	s := newSession(&source{cfg: config.MCPServer{Timeout: time.Minute}}, sessionKey{}, nil)
	return newLineWriter(s, writer), bufio.NewScanner(reader)
}

func TestTenantsTakeTurnsAtAChildsInput(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		input, lines := unreadInput(t)
		tenants := append(slices.Repeat([]string{"hog"}, 50), "calm")
		for _, tenant := range tenants {
			go input.write(t.Context(), &request{tenant: tenant, body: []byte(tenant)}) //nolint:errcheck // each line is read below
			synctest.Wait()
		}
		var order []string
		for range tenants {
			lines.Scan()
			order = append(order, lines.Text())
		}
		wantCount(t, "lines before the calm tenant's", slices.Index(order, "calm"), 2)
	})
}

func TestCallThatIsGivenUpLeavesABusyChildAlone(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		input, lines := unreadInput(t)
		for _, queued := range []bool{false, true} {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			if err := input.write(ctx, &request{body: []byte("begun")}); err == nil || errors.Is(err, errNotSent) != queued {
				t.Errorf("got %v for a line that was queued: %t", err, queued)
			}
			cancel()
		}
		lines.Scan()
		if lines.Text() != "begun" || input.session.life.Err() != nil {
			t.Errorf("the child read %q, and its session ended with %v", lines.Text(), context.Cause(input.session.life))
		}
	})
}
