package files_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// describe answers with all that it was sent.
func describe(call *modeltest.Call) {
	call.Text(strings.Join(append(call.Transcript(), call.Media()...), "\n"))
}

var pointer = regexp.MustCompile(`output saved to '([^']+)'`)

// search looks for the needle in the first file of the scratchpad, if there is one.
func search(call *modeltest.Call) {
	found := pointer.FindStringSubmatch(strings.Join(call.Transcript(), "\n"))
	switch results := call.ToolResults(); {
	case len(results) > 0:
		call.Text(results[0])
	case found != nil:
		call.ToolCall("call_1", "grep", fmt.Sprintf(`{"file":%q,"pattern":"FATAL"}`, found[1]))
	default:
		call.Text("Nothing to search.")
	}
}

func TestFilesReachTheModelOnEveryBinding(t *testing.T) {
	t.Parallel()
	g, image := start(t, modeltest.Start(t, describe).AgentTOML("sre", allModes)), png(100)
	g.Each(t, a2atest.All, func(t *testing.T, c a2atest.Client) {
		task := c.Send(t, message("", "Why?", a2a.NewDataPart(object{"alert": "Disk<Full>"}), file("app.log", "text/plain", "\uFEFFone\r\ntwo"),
			file("graph.png", "", image), file("report.pdf", "application/pdf", pdf)))
		testkit.Same(t, answerOf(t, task), "user: Why?\n\n"+
			"[Attached file (application/json, 22 bytes)]\n{\"alert\":\"Disk<Full>\"}\n[End of file]\n\n"+
			"[Attached file \"app.log\" (text/plain, 8 bytes)]\none\r\ntwo\n[End of file]\n\n"+
			"[Attached file \"graph.png\" (image/png, 108 bytes)]\n\n[Attached file \"report.pdf\" (application/pdf, 25 bytes)]\n"+
			dataURL("image/png", image)+"\n"+dataURL("application/pdf", pdf))
		kept := c.Get(t, task.ID).History[0].Parts
		testkit.Same(t, kept[1].Data(), any(object{"alert": "Disk<Full>"}))
		testkit.Contains(t, asJSON(t, kept[3].Data()), `{"file":{"bytes":108,"mediaType":"image/png","name":"graph.png","sha256":"`)
		testkit.Contains(t, answerOf(t, c.Send(t, message("", "", a2a.NewDataPart(object{"alone": true})))), `{"alone":true}`)
	})
	_, card := g.Fetch(t, http.MethodGet, "/.well-known/agent-card.json", "")
	for _, path := range []string{"defaultInputModes", "skills.0.inputModes"} {
		testkit.Same(t, gjson.Get(card, path+"|@ugly").Raw, `["text/plain","application/json","text/*","image/*","application/pdf"]`)
	}
}

func TestChatTakesFiles(t *testing.T) {
	t.Parallel()
	model, image := modeltest.Start(t, search), png(100)
	g := start(t, model.AgentTOML("sre", allModes))
	imageAt := func(url string) []object { return []object{{"type": "image_url", "image_url": object{"url": url}}} }
	_, body := g.chat(t, object{}, imageAt(dataURL("image/png", image)), "A graph.", []object{
		{"type": "text", "text": "And these?"},
		{"type": "file", "file": object{"filename": "report.pdf", "file_data": dataURL("application/pdf", pdf)}},
		{"type": "file", "file": object{"filename": "app.log", "file_data": dataURL("text/plain", logOf(200_000))}},
	})
	testkit.Contains(t, body, needle)
	testkit.Same(t, model.Await(t, 2).Media(), []string{dataURL("image/png", image), dataURL("application/pdf", pdf)})

	for want, content := range map[string]any{
		"send the file's bytes":   imageAt("https://example.invalid/graph.png"),
		"must be base64":          imageAt("data:image/png;base64,@@@"),
		"data:TYPE;base64,BYTES":  imageAt("data:image/png,abc"),
		"is empty":                imageAt("data:image/png;base64,"),
		"its bytes are image/png": imageAt(dataURL("image/jpeg", image)),
		"keeps no uploads":        []object{{"type": "file", "file": object{"file_id": "file-1"}}},
		"needs the member":        []object{{"type": "image_url"}},
		"is not supported":        []object{{"type": "input_audio"}},
	} {
		status, body := g.chat(t, object{}, content)
		testkit.Same(t, status, http.StatusBadRequest)
		testkit.Contains(t, body, want)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, nil)
	g := startWith(t, map[string]string{
		"agents/sre.toml": model.AgentTOML("sre", `input_modes = ["text/*", "image/*"]`), "agents/plain.toml": model.AgentTOML("plain"),
	}, "--config", "agents", "--default-agent", "sre")
	for _, binding := range a2atest.All {
		for want, c := range map[string]struct {
			part *a2a.Part
			code int
		}{
			`the file "a.log" is empty`: {file("a.log", "text/plain", ""), -32602},
			`the file "a.jpg" is said to be image/jpeg, but its bytes are image/png`: {file("a.jpg", "image/jpeg", png(9)), -32602},
			`does not take "application/pdf"; beside text parts, its input_modes`:    {file("a.pdf", "", pdf), -32005},
			`does not take "application/json"`:                                       {a2a.NewDataPart(object{"a": "b"}), -32005},
			`does not take "image/tiff"`:                                             {file("a.tif", "image/tiff", "II*\x00"), -32005},
			`never fetched; send the file's bytes`:                                   {a2a.NewFileURLPart(a2a.URL(model.URL), "image/png"), -32005},
		} {
			testkit.Contains(t, a2atest.Refused(g.On(binding).TrySend(t, a2atest.Waiting(message("", "Look.", c.part))))(t, c.code).Message, want)
		}
	}
	response, body := g.Fetch(t, http.MethodPost, "/a2a/v1/message:send",
		`{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"raw":"not base64!","mediaType":"image/png"}]}}`)
	testkit.Same(t, response.StatusCode, http.StatusBadRequest)
	testkit.Contains(t, body, "must be base64")

	plain := g.Client
	plain.URL += "/agents/plain"
	testkit.Contains(t, a2atest.Refused(plain.TrySend(t, a2atest.Waiting(message("", "", file("a.log", "text/plain", "x")))))(t, -32005).Message, "input_modes")
	testkit.Same(t, model.Count(), 0)
}

func TestLargeFilesFollowTheirConversationAcrossReplicas(t *testing.T) {
	t.Parallel()
	model, image := modeltest.Start(t, search), png(3_000_000)
	files := map[string]string{"agents/sre.toml": model.AgentTOML("sre", allModes), "agents/plain.toml": model.AgentTOML("plain")}
	args := append(onRedis(t), "--config", "agents", "--default-agent", "sre")
	first, second := startWith(t, files, args...), startWith(t, files, args...)

	withImage := message("c", "Look.", file("graph.png", "image/png", image))
	sent := first.Send(t, withImage)
	testkit.Same(t, second.Send(t, withImage).ID, sent.ID)
	withImage.Parts[1] = file("graph.png", "image/png", png(10))
	a2atest.Refused(second.TrySend(t, a2atest.Waiting(withImage)))(t, -32602)

	testkit.Contains(t, answerOf(t, second.Send(t, message("c", "Why?", file("app 1.log", "text/plain", logOf(3_000_000))))), needle)
	testkit.Contains(t, answerOf(t, first.Send(t, message("c", "Again?"))), needle)
	for _, call := range model.Calls() {
		testkit.Same(t, call.Media(), []string{dataURL("image/png", image)})
		if text := strings.Join(call.Transcript(), ""); len(text) > 10_000 {
			t.Errorf("call %d has %d bytes of text", call.Number, len(text))
		}
	}
	if _, list := second.Fetch(t, http.MethodGet, "/a2a/v1/tasks?includeArtifacts=true", ""); len(list) > 20_000 || !strings.Contains(list, "graph.png") {
		t.Errorf("the list has %d bytes: %.2000s", len(list), list)
	}

	plain := second.Client
	plain.URL += "/agents/plain"
	testkit.Contains(t, answerOf(t, plain.Send(t, message("c", "And you?"))), needle)
	last := model.Await(t, model.Count())
	testkit.Same(t, len(last.Media()), 0)
	testkit.Contains(t, last.Transcript()[0], `"graph.png"`, "You cannot be shown files of this type")
	testkit.Same(t, answerOf(t, first.Send(t, message("another", "Why?"))), "Nothing to search.")
}

func TestAnAcceptedFileOutlivesItsReplica(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(call *modeltest.Call) {
		if call.Number == 1 {
			call.Wait(nil)
		}
		call.Text("Seen: ", strings.Join(call.Media(), " "))
	})
	config, args := model.AgentTOML("sre", allModes), onRedis(t)
	first := start(t, config, args...)
	first.Start(t, message("c", "Hold."))
	model.Await(t, 1)
	queued := first.Start(t, message("c", "Look.", file("graph.png", "image/png", png(100))))
	first.Server.Signal(syscall.SIGKILL)
	testkit.Same(t, answerOf(t, start(t, config, args...).Await(t, queued.ID)), "Seen: "+dataURL("image/png", png(100)))
}

func TestAToolsImageReachesAnAgentThatTakesImages(t *testing.T) {
	t.Parallel()
	tools, image := mcptest.Start(t, mcptest.Options{}), png(5000)
	tools.MCP.AddTool(&mcp.Tool{Name: "chart", InputSchema: object{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{
			&mcp.ImageContent{MIMEType: "image/jpeg", Data: []byte(image)}, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("no image")},
		}}, nil
	})
	for modes, want := range map[string][]string{allModes: {dataURL("image/png", image)}, "": nil} {
		model := modeltest.Start(t, func(call *modeltest.Call) {
			if call.Number == 1 {
				call.ToolCall("call_1", "chart", "{}")
			} else {
				call.Text("Done.")
			}
		})
		g := start(t, model.AgentTOML("sre", modes)+tools.TOML("graphs"))
		for _, prompt := range []string{"Draw.", "Again?"} {
			testkit.Same(t, answerOf(t, g.Send(t, message("c", prompt))), "Done.")
			call := model.Await(t, model.Count())
			testkit.Same(t, call.Media(), want)
			testkit.Contains(t, call.Transcript()[2], "tool: [image: image/jpeg, 5008 bytes]")
		}
	}
}

func TestAFileStaysWithATaskThatWaitsForApproval(t *testing.T) {
	t.Parallel()
	model, image := modeltest.Start(t, mcptest.FollowPrompt), png(100)
	g := start(t, model.AgentTOML("sre", allModes)+mcptest.Start(t, mcptest.Options{}).TOML("tools")+"[hitl]\nrequire_approval = [\"echo\"]\n")
	parked := g.Send(t, message("", "echo a", file("graph.png", "image/png", image)))
	a2atest.WantState(t, parked, a2a.TaskStateInputRequired)

	answer := message("", "approve", file("late.png", "image/png", image))
	answer.TaskID = parked.ID
	testkit.Contains(t, a2atest.Refused(g.TrySend(t, a2atest.Waiting(answer)))(t, -32005).Message, "cannot bring a file")
	answer.Parts = answer.Parts[:1]
	a2atest.WantState(t, g.Send(t, answer), a2a.TaskStateCompleted)
	testkit.Same(t, model.Await(t, 2).Media(), []string{dataURL("image/png", image)})
}

func TestAPeersImageReachesAnAgentThatTakesImages(t *testing.T) {
	t.Parallel()
	image := png(5000)
	peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ ID any }
		_ = json.NewDecoder(r.Body).Decode(&request) // a reply with no id fails the test
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(object{"jsonrpc": "2.0", "id": request.ID, "result": object{
			"message": a2a.NewMessage(a2a.MessageRoleAgent, file("graph.png", "image/png", image)),
		}})
	}))
	t.Cleanup(peer.Close)
	model := modeltest.Start(t, func(call *modeltest.Call) {
		if call.Number == 1 {
			call.ToolCall("call_1", call.ToolNames()[0], `{"request":"Draw."}`)
		} else {
			describe(call)
		}
	})
	g := start(t, model.AgentTOML("sre", allModes)+fmt.Sprintf("[external_agents]\ngraphs = { url = %q, protocol = \"1.0\" }\n", peer.URL))
	testkit.Contains(t, answerOf(t, g.Send(t, message("", "Draw."))), "graph.png", "not words of the user", dataURL("image/png", image))
}
