// Command eino is what the gateway's tool loop is measured against: Eino's ReAct agent, with its OpenAI
// model and one shared MCP session, behind a handler that stores nothing. It is a module of its own so
// that the gateway does not depend on Eino.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"
)

var (
	address  = flag.String("addr", "127.0.0.1:8080", "where to listen")
	modelURL = flag.String("model", "", "the base URL of an OpenAI-compatible server")
	toolsURL = flag.String("tools", "", "the URL of a streamable HTTP MCP server")
	system   = flag.String("system", "", "the system prompt")
	depth    = flag.Int("depth", 5, "how many model calls a request may make")
)

func main() {
	flag.Parse()
	if err := serve(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(ctx context.Context) error {
	// net/http's default of two idle connections a host would make Eino redial.
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}}
	model, err := openai.NewChatModel(ctx, &openai.ChatModelConfig{BaseURL: *modelURL, Model: "echo", APIKey: "unused", HTTPClient: client})
	if err != nil {
		return err
	}
	tools, err := connect(ctx, *toolsURL, client)
	if err != nil {
		return err
	}
	// Eino counts a model call and its tool calls as a step each.
	agent, err := react.NewAgent(ctx, &react.AgentConfig{ToolCallingModel: model, ToolsConfig: compose.ToolsNodeConfig{Tools: tools}, MaxStep: 2 * *depth})
	if err != nil {
		return err
	}
	return http.ListenAndServe(*address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := answer(w, r, agent); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
}

// answer speaks just enough of A2A's SendMessage for one client to call and check both servers.
func answer(w http.ResponseWriter, r *http.Request, agent *react.Agent) error {
	var request struct {
		Params struct {
			Message struct{ Parts [1]struct{ Text string } }
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return err
	}
	// The gateway always streams from its model, so Eino does too.
	stream, err := agent.Stream(r.Context(), []*schema.Message{schema.SystemMessage(*system), schema.UserMessage(request.Params.Message.Parts[0].Text)})
	if err != nil {
		return err
	}
	message, err := schema.ConcatMessageStream(stream)
	if err != nil {
		return err
	}
	text, err := json.Marshal(message.Content)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, `{"result":{"task":{"status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"artifactId":"final","parts":[{"text":%s}]}]}}}`, text)
	return err
}
