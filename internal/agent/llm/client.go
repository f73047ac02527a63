package llm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/schema"
	"github.com/aura-gateway/aura/internal/structured"
	"github.com/aura-gateway/aura/internal/task"
)

// clientSource stands for a chat client in the reference to one of its tools.
const clientSource = "(client)"

// What the model is told of a chat client's tools.
const (
	mustCallNote = "\n\nReply with a call of a tool, and not with text."
	oneCallNote  = "\n\nCall one tool at a time."
	forgetsNote  = "\n\nThese tools run at the caller: %s. After a call of one, you no longer see the calls and results of your other tools. " +
		"So first write down what you did with those and what you still need of their results, and do not repeat it."
	callReminder = "[That reply called no tool. Call one now.]"
)

// noChat is the options of a turn that is not a chat client's.
var noChat task.Chat

// clientToolFilter is as agent.Info's TakesClientTool.
func clientToolFilter(cfg *config.Agent) func(name string) bool {
	if !cfg.ClientTools {
		return nil
	}
	return func(name string) bool { return len(cfg.ClientToolFilter) == 0 || cfg.ClientToolFilter.Match(name) }
}

// followChat adds a chat client's tools and settings to the turn. If the client demands a call, its tools are the only ones.
func (r *run) followChat() error {
	r.input.Sampling, r.input.MustCall = r.chat.Sampling, r.chat.MustCall
	if len(r.chat.Tools) == 0 {
		return nil
	}
	own, set := r.tools.toolSet, &toolSet{byName: map[string]task.ToolRef{}}
	if !r.chat.MustCall {
		set.offered, set.places, set.size, set.guarded = slices.Clone(own.offered), own.places, own.size, own.guarded
		maps.Copy(set.byName, own.byName)
	}
	var names []string
	for _, tool := range r.chat.Tools {
		if err := r.addClientTool(set, tool); err != nil {
			return &content.Failure{Field: "tools", Reason: fmt.Sprintf("The tool %q cannot be offered: %v.", tool.Name, err)}
		}
		names = append(names, tool.Name)
	}
	switch {
	case r.chat.MustCall:
		r.system, r.input.Schema = r.system+mustCallNote, nil
	case len(own.offered) > 0:
		r.system += fmt.Sprintf(forgetsNote, strings.Join(names, ", "))
	}
	if r.chat.OneCall {
		r.system += oneCallNote
	}
	if r.cfg.Scratchpad.Enabled && !r.chat.MustCall {
		set.addScratchpad()
	}
	r.tools.toolSet = set
	return nil
}

// addClientTool refuses the name of one of the agent's tools, or the client would get the calls that the prompt meant for that.
func (r *run) addClientTool(set *toolSet, tool task.ClientTool) error {
	if _, taken := r.tools.byName[tool.Name]; taken {
		return errors.New("the agent has a tool of that name, so rename it")
	}
	cleaned, err := schema.Clean(tool.Schema, r.cfg.SanitizeSchemas)
	if err != nil {
		return err
	}
	if tool.Strict && tool.Schema != nil {
		// It is compiled again for a call, since a short schema can compile to megabytes that no budget counts.
		if _, err := structured.Compile(string(tool.Schema)); err != nil {
			return fmt.Errorf("its schema %w", err)
		}
	}
	set.offered = append(set.offered, provider.Tool{
		Name: tool.Name, Description: tool.Description, Schema: cleaned, Verbatim: !r.cfg.SanitizeSchemas, FromCaller: true,
	})
	set.byName[tool.Name] = task.ToolRef{Source: clientSource, Tool: tool.Name}
	set.size += len(tool.Name) + len(tool.Description) + len(cleaned)
	return nil
}

// withInstructions puts the client's instructions before whichever message is first, so that no compaction removes them.
func (r *run) withInstructions(messages []content.Message) []content.Message {
	if r.chat.Instructions == "" {
		return messages
	}
	messages = slices.Clone(messages)
	messages[0].Text = strings.TrimSpace(r.chat.Instructions) + "\n\n" + messages[0].Text
	return messages
}

func (r *run) isClients(c *call) bool { return len(r.chat.Tools) > 0 && c.Source == clientSource }

// clientRefusal is what the model is told of a call that is not fit for the client, and empty for one that is.
func (r *run) clientRefusal(c *call) string {
	if c.made.Malformed {
		return malformedNote
	}
	for _, tool := range r.chat.Tools {
		if tool.Name != c.Tool || !tool.Strict || tool.Schema == nil {
			continue
		}
		strict, _ := structured.Compile(string(tool.Schema)) // it was checked when the tool was offered
		if _, problem := structured.Check(string(c.made.Arguments), strict); problem != nil {
			return fmt.Sprintf("The arguments do not satisfy the tool's schema, so it did not run: %v.", problem)
		}
	}
	return ""
}

// leaveToClient ends the turn with the open calls. They get new ids, since a client may keep a whole conversation's
// calls by id, and some models number each reply's from 0.
func (r *run) leaveToClient() task.Outcome {
	var calls []content.Call
	for _, c := range r.open() {
		if r.isClients(c) && (len(calls) == 0 || !r.chat.OneCall) {
			calls = append(calls, content.Call{ID: provider.NewCallID(), Name: c.Tool, Arguments: c.made.Arguments})
		}
	}
	return task.LeaveToClient(calls)
}

// askForCall is call for a client that may demand a tool call. Some APIs cannot be made to give one, and Claude
// cannot while it thinks, so the demand is also in words and is checked.
func (r *run) askForCall(ctx context.Context, m *model, size int) (*provider.Reply, error) {
	reply, err := r.call(ctx, m, &r.input, size, r.showText)
	if failure, known := errors.AsType[*content.Failure](err); known && r.input.MustCall && failure.Kind == content.Rejected && failure.Field == "" {
		r.input.MustCall = false
		return r.call(ctx, m, &r.input, size, r.showText)
	}
	return reply, err
}

// demandCall sends back the first reply that lacks the call that the client demands.
func (r *run) demandCall(reply *provider.Reply) error {
	if r.reminded || r.toolsOff() || r.spent() != "" {
		return &content.Failure{Reason: "The model did not make the tool call that tool_choice demands."}
	}
	r.reminded = true
	return r.record(task.Step{Repair: &task.Repair{Answer: reply.Message.Text, Request: callReminder}})
}
