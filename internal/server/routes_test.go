package server

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"
)

var public = regexp.MustCompile(`^GET (/health|/ready|/\.well-known/agent(-card)?\.json|/console(/.*)?)$`)

// It walks Gin's own table, so that a route mounted in any way is found.
func TestEveryRouteIsPublicByNameOrRefusesStrangers(t *testing.T) {
	s := everything(t)
	ginParameter := regexp.MustCompile(`/:(\w+)`)
	listed := map[string]bool{}
	for i, route := range s.Routes() {
		withoutVerb := regexp.MustCompile(`}:\w+$`).ReplaceAllString(route.Path, "}")
		listed[route.Method+" "+withoutVerb] = true
		name := route.Method + " " + route.Path
		if route.Public != public.MatchString(name) {
			t.Errorf("%s: public is %v", name, route.Public)
		}
		for _, credential := range []string{"", wrongKey} {
			request := newRequest(route.Method, filled(route.Path, "x"), "{}", credential)
			request.RemoteAddr = fmt.Sprintf("192.0.2.%d:1", i%256) // one address would meet the limit on failed logins
			reply := record(s, request)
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
