package aura_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"net"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/aura-gateway/aura/pkg/aura"
)

// greet is an executor as the official SDK's server would take it.
func greet(_ context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("Hello, "+call.Message.Parts[0].Text())), nil)
	}
}

// Mount an executor, and call it with the official client.
func Example() {
	server, err := aura.New(aura.Options{
		Agents: []aura.Agent{{ID: "greeter", Executor: a2asrv.AgentExecutorFunc(greet)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer stop()
		fmt.Println(ask(ctx, "http://"+listener.Addr().String(), "Ada"))
	}()
	if err := server.Serve(ctx, listener); err != nil {
		log.Fatal(err)
	}
	// Output: Hello, Ada
}

func ask(ctx context.Context, url, text string) string {
	card, err := agentcard.DefaultResolver.Resolve(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	client, err := a2aclient.NewFromCard(ctx, card)
	if err != nil {
		log.Fatal(err)
	}
	result, err := client.SendMessage(ctx, &a2a.SendMessageRequest{
		Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text)), Config: &a2a.SendMessageConfig{},
	})
	if err != nil {
		log.Fatal(err)
	}
	return result.(*a2a.Task).Artifacts[0].Parts[0].Text()
}

// Args are the flags of aura-web-server, so agents in Go can stand beside configured ones.
func ExampleNew() {
	server, err := aura.New(aura.Options{
		Args:   []string{"--provider", "demo", "--default-agent", "greeter"},
		Agents: []aura.Agent{{ID: "greeter", Description: "Says hello.", Executor: a2asrv.AgentExecutorFunc(greet)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.Agents())
	// Output: [demo greeter]
}
