package gateway_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
	"github.com/aura-gateway/aura/internal/testkit/oidctest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func keyOf(tenant string) string { return "a-key-of-tenant-" + tenant + "-0123456789" }

func tenant(name string, lines ...string) string {
	return fmt.Sprintf("[tenants.%s]\napi_keys = [%q]\n%s\n", name, keyOf(name), strings.Join(lines, "\n"))
}

func withTenants(tenants string, env []string, args ...string) testkit.Options {
	return testkit.Options{Files: map[string]string{"tenants.toml": tenants}, Env: env, Args: append([]string{"--tenants", "tenants.toml"}, args...)}
}

func (f *fixture) as(tenant string) a2atest.Client { return f.With("X-API-Key", keyOf(tenant)) }

func TestNothingCrossesBetweenCallers(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, env []string) {
		// Joined without care, a + "b:c" and ab + ":c" would be one caller.
		f := newModel(t).another(t, withTenants(tenant("a")+tenant("ab"), env, "--user-header", "X-User-Id", "--push-allow", "127.0.0.1"))
		f.Each(t, a2atest.All, func(t *testing.T, c a2atest.Client) {
			const contextID, doneID, heldID = "c:{0}*\n:x", "m:{1}*\n", "m:{2}*\n"
			type caller struct {
				a2atest.Client
				secret     string
				done, held a2a.TaskID
				pageToken  string
			}
			var callers []*caller
			for i, who := range [][2]string{{"a", "b:{*"}, {"a", ":{*"}, {"ab", "b:{*"}, {"ab", ":{*"}} {
				me := &caller{Client: f.as(who[0]).On(c.Binding).With("X-User-Id", who[1]+string(c.Binding)), secret: fmt.Sprint("secret ", i, c.Binding)}
				done, held := a2atest.TextIn(contextID, me.secret), a2atest.TextIn(contextID, "hold "+me.secret)
				done.ID, held.ID = doneID, heldID
				me.done, me.held = me.Send(t, done).ID, me.Start(t, held).ID
				me.pageToken = me.List(t, &a2a.ListTasksRequest{PageSize: 1}).NextPageToken
				callers = append(callers, me)
			}
			for _, me := range callers {
				for _, other := range callers {
					for _, listed := range me.List(t, &a2a.ListTasksRequest{PageToken: other.pageToken}).Tasks {
						testkit.OneOf(t, listed.ID, me.done, me.held)
					}
					if me != other {
						wantUnreachable(t, me.Client, other.done, contextID)
						wantUnreachable(t, me.Client, other.held, contextID)
					}
				}
				for _, request := range []*a2a.ListTasksRequest{{}, {ContextID: contextID}} {
					wantEqual(t, "count", me.List(t, request).TotalSize, 2)
				}
				wantEqual(t, "working", me.List(t, &a2a.ListTasksRequest{Status: a2a.TaskStateWorking}).TotalSize, 1)
			}
			for _, me := range callers {
				close(f.gate("hold " + me.secret))
				a2atest.WantAnswer(t, me.Send(t, a2atest.TextIn(contextID, "recall")),
					fmt.Sprintf("user: %s|assistant: %[1]s|user: hold %[1]s|assistant: one two|user: recall", me.secret))
			}
		})
	})
}

func wantUnreachable(t *testing.T, c a2atest.Client, id a2a.TaskID, contextID string) {
	t.Helper()
	followUp := a2atest.TextIn(contextID, "approve")
	followUp.TaskID = id
	a2atest.Refused(c.TryGet(t, &a2a.GetTaskRequest{ID: id}))(t, -32001)
	a2atest.Refused(c.TryCancel(t, id))(t, -32001)
	a2atest.Refused(c.TrySubscribe(t, id))(t, -32001)
	a2atest.Refused(c.With("Last-Event-ID", "1-1").TrySubscribe(t, id))(t, -32001)
	a2atest.Refused(c.TrySend(t, a2atest.Waiting(followUp)))(t, -32001)
	a2atest.Refused(c.TryStream(t, a2atest.Waiting(followUp)))(t, -32001)
	for _, route := range []string{"POST ", "GET ", "GET /x", "DELETE /x"} {
		method, suffix, _ := strings.Cut(route, " ")
		wantStatus(t, c, method, "/a2a/v1/tasks/"+string(id)+"/pushNotificationConfigs"+suffix, `{"url":"`+c.URL+`"}`, 404)
	}
}

func TestGrants(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(call *modeltest.Call) {
		if results := call.ToolResults(); len(results) > 0 {
			call.Text(results[0])
		} else {
			call.ToolCall("1", "ask", `{"request":"delegated"}`)
		}
	})
	options := withTenants(tenant("sre", `agents = ["sre-*"]`, `default_agent = "sre-triage"`)+tenant("all"), nil, "-c", "d")
	options.Files["d/a.toml"] = demoAgent("sre-triage")
	options.Files["d/b.toml"] = demoAgent("payroll")
	options.Files["d/c.toml"] = model.AgentTOML("sre-lead") + "[external_agents]\nask = { agent = 'payroll' }\n"
	options.Files["d/d.toml"] = "[agent]\nname = 'peer'\n[agent.remote]\nurl = '" + model.URL + "'\n"
	f := start(t, options)
	sre, all := f.as("sre"), f.as("all")

	wantEqual(t, "default agent", sre.Send(t, a2atest.Text("hi")).Metadata["aura_agent"], any("sre-triage"))
	for _, request := range [][4]string{
		{"POST", "/a2a/v1/message:send", hello, "NAME"}, {"POST", "/", rpc("message/send", legacyHello), "NAME"},
		{"POST", "/agents/NAME", rpc("SendMessage", hello)}, {"GET", "/agents/NAME" + cardPath}, {"GET", "/agents/NAME/a2a/v1/tasks"},
		{"GET", "/agents/NAME/a2a/v1/extendedAgentCard"}, {"POST", chatPath, chat("hi", `,"model":"NAME"`)}, {"GET", "/v1/models/NAME"},
	} {
		reply := func(c a2atest.Client, name string) string {
			fill := strings.NewReplacer("NAME", name).Replace
			response, body := c.With("x-aura-model", fill(request[3])).Fetch(t, request[0], fill(request[1]), fill(request[2]))
			return fmt.Sprint(response.StatusCode, strings.ReplaceAll(body, name, "NAME"))
		}
		testkit.Contains(t, reply(sre, "payroll"), `"error"`)
		wantEqual(t, request[1], reply(sre, "payroll"), reply(sre, "nobody"))
		wantEqual(t, request[1], reply(all, "peer"), reply(all, "nobody"))
		wantEqual(t, request[1], reply(f.Client, "payroll"), reply(f.Client, "nobody"))
	}
	testkit.Contains(t, a2atest.ArtifactText(sre.With("x-aura-model", "sre-lead").Send(t, a2atest.Text("go")), "final"), "no agent configuration found")
	a2atest.WantAnswer(t, all.With("x-aura-model", "sre-lead").Send(t, a2atest.Text("go")), "delegated")

	wantFields(t, wantStatus(t, f.Client, "GET", cardPath, "", 200), fields{"name": "Aura Agent", "skills.#": 1, "securitySchemes.apiKey.name": "X-API-Key"})
	wantFields(t, wantStatus(t, sre, "GET", "/a2a/v1/extendedAgentCard", "", 200), fields{"skills.#": 2, "skills.0.id": "sre-triage", "skills.1.id": "sre-lead"})
	wantFields(t, wantStatus(t, all, "GET", "/v1/models", "", 200), fields{"data.#": 3})

	for _, binding := range []a2atest.Binding{a2atest.RPC, a2atest.GRPC} {
		request := a2atest.Waiting(a2atest.Text("hi"))
		request.Tenant = "all"
		a2atest.Refused(sre.On(binding).TrySend(t, request))(t, -31403)
		a2atest.Refused(sre.On(binding).TryList(t, &a2a.ListTasksRequest{Tenant: "all"}))(t, -31403)
		request.Tenant = "sre"
		sent, _ := sre.On(binding).TrySend(t, request)
		a2atest.WantAnswer(t, sent, "hi")
	}
	wantStatus(t, sre, "GET", "/a2a/v1/sre/tasks", "", 200)
	wantStatus(t, sre, "GET", "/a2a/v1/all/tasks", "", 403)
	f.server.AwaitLog(t, regexp.MustCompile(`msg=refused tenant=sre .*method=ListTasks outcome=UNAUTHORIZED`))
}

func TestOIDC(t *testing.T) {
	t.Parallel()
	issuer := oidctest.Start(t)
	f := start(t, withTenants(tenant("acme")+issuer.Table(), nil, "--provider", "demo", "--user-header", "X-User-Id"))
	bearing := func(token string) a2atest.Client { return f.With("Authorization", "Bearer "+token) }
	get := &a2a.GetTaskRequest{ID: bearing(issuer.Token("acme", "alice", nil)).With("X-User-Id", "bob").Send(t, a2atest.Text("hi")).ID}
	bearing(issuer.Token("acme", "alice", nil)).Get(t, get.ID)
	a2atest.Refused(bearing(issuer.Token("acme", "bob", nil)).With("X-User-Id", "alice").TryGet(t, get))(t, -32001)
	a2atest.Refused(f.as("acme").With("X-User-Id", "alice").TryGet(t, get))(t, -32001)
	a2atest.Refused(bearing(issuer.Token("unlisted", "alice", nil)).TryGet(t, get))(t, -31403)
	a2atest.Refused(bearing(issuer.UnsignedToken("acme", "alice")).TryGet(t, get))(t, -31401)
	wantFields(t, wantStatus(t, f.Client, "GET", cardPath, "", 200), fields{"securitySchemes.oidc.type": "openIdConnect"})
}

func TestNoSecretIsShownOrStored(t *testing.T) {
	t.Parallel()
	const canary = "CANARY"
	const key, forwarded, static = "key-" + canary + "-0123456789", "Bearer forwarded-" + canary, "static-" + canary
	redis, tools := redistest.Start(t), mcptest.Start(t, mcptest.Options{})
	model := modeltest.Start(t, func(call *modeltest.Call) {
		if call.Prompt() == "fail" {
			call.Fail(http.StatusUnauthorized, "Incorrect API key provided: "+call.Header.Get("Authorization"))
			return
		}
		mcptest.FollowPrompt(call)
	})
	options := withTenants("[tenants.acme]\napi_keys = ['{{ env.KEY }}']\ntokens_per_day = 1000000", append(redisEnv(redis), "KEY="+key), "--debug", "--verbose")
	options.Files["config.toml"] = strings.Replace(model.AgentTOML("helper"), modeltest.APIKey, "sk-"+canary+"-0123456789", 1) + tools.TOML("notes") +
		"headers = { X-Static = '" + static + "' }\nheaders_from_request = { Authorization = 'Authorization', X-Key = 'X-API-Key' }\n[hitl]\nrequire_approval = ['delete_*']\n"
	f := start(t, options)
	c := f.With("X-API-Key", key).With("Authorization", forwarded)
	a2atest.WantAnswer(t, c.Send(t, a2atest.Text("echo a")), "a")
	a2atest.WantState(t, c.Send(t, a2atest.Text("delete_note a")), a2a.TaskStateInputRequired)
	a2atest.WantState(t, c.Send(t, a2atest.Text("fail")), a2a.TaskStateFailed)
	for _, request := range tools.Requests("tools/call") {
		wantEqual(t, "headers at the tool", []string{request.Header.Get("Authorization"), request.Header.Get("X-Key")}, []string{forwarded, ""})
	}

	places := map[string]string{"refusal": wantStatus(t, f.With("X-API-Key", "wrong-"+canary+"-0123456789"), "GET", "/v1/models", "", 401)}
	for _, path := range []string{cardPath, "/agents/helper" + cardPath, "/a2a/v1/extendedAgentCard", "/a2a/v1/tasks?includeArtifacts=true", "/metrics", "/health", "/v1/usage"} {
		places[path] = wantStatus(t, c, "GET", path, "", 200)
	}
	for _, key := range redis.Keys(t, "*") {
		read := map[any][]any{"hash": {"hgetall", key}, "zset": {"zrange", key, 0, -1}, "string": {"get", key}}[redis.Do(t, "type", key)]
		if read != nil { // a short-lived key may be gone already
			places["Redis"] += key + fmt.Sprint(redis.Do(t, read...))
		}
	}
	testkit.Contains(t, places["Redis"], "delete_note")
	f.server.AwaitLog(t, regexp.MustCompile("UNAUTHENTICATED"))
	places["log"] = f.server.FinalLogs(t)
	for place, text := range places {
		if strings.Contains(text, canary) {
			t.Errorf("a secret is in %s: %s", place, text)
		}
	}
}
