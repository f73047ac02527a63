//go:build models

package models

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// roundTrip is one request to a model server, and its reply.
type roundTrip struct {
	path, request string
	status        int
	reply         string
}

// The four APIs' names for the size of the input. Anthropic's leaves out what was cached.
var (
	inputCount  = regexp.MustCompile(`"(?:prompt_tokens|input_tokens|prompt_eval_count)":(\d+)`)
	cachedCount = regexp.MustCompile(`"cache_read_input_tokens":(\d+)`)
)

// inputTokens is the server's own count of a request that it took.
func (e roundTrip) inputTokens() (tokens int) {
	for _, pattern := range []*regexp.Regexp{inputCount, cachedCount} {
		if match := pattern.FindStringSubmatch(e.reply); match != nil {
			count, _ := strconv.Atoi(match[1])
			tokens += count
		}
	}
	return tokens
}

func (e roundTrip) refused() bool { return e.status != http.StatusOK }

// offersTools tells a step of a task from a call for a summary.
func (e roundTrip) offersTools() bool {
	var body struct{ Tools []json.RawMessage }
	return json.Unmarshal([]byte(e.request), &body) == nil && len(body.Tools) > 0
}

func (e roundTrip) String() string {
	if e.refused() {
		return fmt.Sprintf("%d bytes, refused with %d: %s", len(e.request), e.status, e.reply)
	}
	return fmt.Sprintf("%d bytes, %d tokens, tools: %t", len(e.request), e.inputTokens(), e.offersTools())
}

// proxy stands before a model server and records what passes, unchanged.
type proxy struct {
	url, target string

	mu         sync.Mutex
	roundTrips []roundTrip
}

func startProxy(t *testing.T, target string) *proxy {
	p := &proxy{target: target}
	server := httptest.NewServer(p)
	p.url = server.URL
	t.Cleanup(func() {
		server.Close()
		if t.Failed() {
			var list strings.Builder
			for i, e := range p.seen() {
				fmt.Fprintf(&list, "%3d. %v\n", i+1, e)
			}
			t.Logf("the model server saw:\n%s", &list)
		}
	})
	return p
}

// ServeHTTP holds each reply back until it is recorded, so that a finished task's calls are all in the record.
func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := p.forward(w, r); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(r.Context(), r.Method, p.target+r.URL.RequestURI(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = r.Header
	request.Close = true // llama-server hangs up after a stream without saying that it will
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	p.mu.Lock()
	p.roundTrips = append(p.roundTrips, roundTrip{path: r.URL.Path, request: string(body), status: response.StatusCode, reply: string(reply)})
	p.mu.Unlock()
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	w.WriteHeader(response.StatusCode)
	_, err = w.Write(reply)
	return err
}

func (p *proxy) seen() []roundTrip {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.roundTrips)
}

func (p *proxy) last() roundTrip {
	seen := p.seen()
	return seen[len(seen)-1]
}

func (p *proxy) refusals() int {
	return len(slices.DeleteFunc(p.seen(), func(e roundTrip) bool { return !e.refused() }))
}

// inputTokens is the sum of the server's counts.
func (p *proxy) inputTokens() (tokens int) {
	for _, e := range p.seen() {
		tokens += e.inputTokens()
	}
	return tokens
}
