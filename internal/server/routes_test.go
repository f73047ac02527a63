package server

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

var public = regexp.MustCompile(`^GET (/health|/ready|/\.well-known/agent(-card)?\.json|/console(/.*)?)$`)

// It walks Gin's own table, so that a route mounted in any way is found.
func TestEveryRouteIsPublicByNameOrRefusesStrangers(t *testing.T) {
	s := everything(t)
	ginParameter := regexp.MustCompile(`/:(\w+)`)
	listed := map[string]bool{}
	for _, route := range s.Routes() {
		withoutVerb := regexp.MustCompile(`}:\w+$`).ReplaceAllString(route.Path, "}")
		listed[route.Method+" "+withoutVerb] = true
		name := route.Method + " " + route.Path
		if route.Public != public.MatchString(name) {
			t.Errorf("%s: public is %v", name, route.Public)
		}
		for _, credential := range []string{"", "a-wrong-key-0123456789"} {
			reply := record(s, newRequest(route.Method, filled(route.Path, "x"), "{}", credential))
			if refused := reply.Code == http.StatusUnauthorized && reply.Header().Get("WWW-Authenticate") != ""; refused == route.Public {
				t.Errorf("%s with credential %q gave %d", name, credential, reply.Code)
			}
		}
	}
	for _, mounted := range s.engine.Routes() {
		if name := mounted.Method + " " + ginParameter.ReplaceAllString(mounted.Path, "/{$1}"); !listed[name] {
			t.Errorf("%s is mounted and not among the routes", name)
		}
	}
	if len(listed) < 50 {
		t.Errorf("only %d routes were walked", len(listed))
	}
}

// No body may cause an internal error, or a reply that is not JSON or a stream of it.
func FuzzBindings(f *testing.F) {
	paths := []string{"/a2a/v1/message:send", "/a2a/v1/rpc", "/", "/agents/demo", "/v1/chat/completions", "/a2a/v1/message:stream"}
	const message = `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"a b"}]},"configuration":{"historyLength":1}}`
	f.Add(uint8(0), message)
	f.Add(uint8(5), message)
	f.Add(uint8(1), `{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":{"pageSize":2,"pageToken":"","status":3}}`)
	f.Add(uint8(2), `{"jsonrpc":"2.0","id":"a","method":"message/stream","params":{"message":{"messageId":"m","role":"user","parts":[{"kind":"text","text":"a"}]}}}`)
	f.Add(uint8(3), `{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{"id":"01234567-89ab-8def-8123-456789abcdef"}}`)
	f.Add(uint8(4), `{"stream":true,"messages":[{"role":"assistant","content":"a"},{"role":"user","content":[{"type":"text","text":"b"}]}]}`)
	s := everything(f)
	f.Fuzz(func(t *testing.T, path uint8, body string) {
		reply := record(s, newRequest(http.MethodPost, paths[int(path)%len(paths)], body, key))
		documents := []string{reply.Body.String()}
		if reply.Header().Get("Content-Type") == "text/event-stream" {
			documents = eventData(reply.Body.String())
		}
		for _, document := range documents {
			if reply.Code >= 500 || strings.Contains(document, `"message":"internal error"`) || !json.Valid([]byte(document)) {
				t.Fatalf("%q gave %d %s", body, reply.Code, document)
			}
		}
	})
}

func eventData(stream string) (documents []string) {
	for line := range strings.Lines(stream) {
		if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" {
			documents = append(documents, data)
		}
	}
	return documents
}
