package transcript

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

var smallWindow = Window{Tokens: 8000, Margin: 0.2}

// texts has the text of each message, or of its results.
func (c *conversation) texts() (texts []string) {
	for _, message := range c.Messages() {
		for _, result := range message.Results {
			message.Text += result.Text
		}
		texts = append(texts, message.Text)
	}
	return texts
}

func (c *conversation) refuse(kind content.Kind) {
	c.record(task.Step{Usage: &task.ModelUsage{Failure: kind}})
	c.end(a2a.TaskStateFailed, "")
}

// talk has so many exchanges of 1 KB, and returns how many summaries they needed.
func (c *conversation) talk(exchanges int) (summaries int) {
	for range exchanges {
		c.ask(fmt.Sprintf("%500d", len(c.earlier)))
		if plan := c.compact("We talked."); plan != nil && plan.Compaction("").Summary != "" {
			summaries++
		}
		c.end(a2a.TaskStateCompleted, strings.Repeat("a", 500))
	}
	return summaries
}

func TestWhatIsShownOfAnEarlierTask(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		happen func(*conversation)
		want   []string
	}{
		"canceled": {func(c *conversation) {
			c.round("Looking.", "node-17")
			c.end(a2a.TaskStateCanceled, "Looking.\n\nIt is")
		}, []string{"first", "Looking.", "node-17", "It is" + canceledNote}},
		"waiting": {func(c *conversation) {
			c.record(task.Step{Reply: &task.Reply{Message: content.Message{Calls: make([]content.Call, 1)}, Targets: make([]task.Target, 1)}})
			c.end(a2a.TaskStateInputRequired, "")
		}, []string{"first", "", waitingNote, unfinishedNote}},
		"failed by an outage": {func(c *conversation) { c.refuse(content.Unavailable) }, []string{"first", unfinishedNote}},
		"refused at once":     {func(c *conversation) { c.refuse(content.Filtered) }, nil},
		"refused for a result": {func(c *conversation) {
			c.round("One.", "harmless")
			c.round("Two.", "purple badger")
			c.refuse(content.Filtered)
		}, []string{"first", "One.", "harmless", "Two.", withheldNote, unfinishedNote}},
		"with a result that is no longer kept": {func(c *conversation) {
			c.round("Looking.", strings.Repeat("x", 1000))
			c.end(a2a.TaskStateCompleted, "Done.")
			clear(c.blobs)
		}, []string{"first", "Looking.", goneNote, "Done."}},
	} {
		talk := newConversation(t, smallWindow)
		talk.ask("first")
		c.happen(talk)
		talk.ask("second")
		if diff := cmp.Diff(append(c.want, "second"), talk.texts()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLongConversationIsSummarizedRarely(t *testing.T) {
	t.Parallel()
	c := newConversation(t, smallWindow)
	if summaries := c.talk(300); summaries < 20 || summaries > 35 {
		t.Errorf("300 KB in a room of 16 KB took %d summaries", summaries)
	}
}

func TestRefusedPromptCostsNoHistory(t *testing.T) {
	t.Parallel()
	c := newConversation(t, smallWindow)
	c.talk(5)
	c.ask("next")
	want := c.texts()
	c.ask(strings.Repeat("x", 100_000))
	c.compact("")
	c.record(task.Step{Compaction: c.Lower(c.window, c.Size(), &content.Failure{})})
	c.record(task.Step{Compaction: c.DropHistory()})
	c.refuse(content.Overflow)
	c.ask("next")
	if diff := cmp.Diff(want, c.texts()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCeilingLastsUntilItsTaskIsSummarized(t *testing.T) {
	t.Parallel()
	c := newConversation(t, smallWindow)
	c.ask("first")
	whole := c.Room(c.window)
	c.record(task.Step{Compaction: c.Lower(c.window, 6000, &content.Failure{})})
	lowered := c.Room(c.window)
	c.end(a2a.TaskStateCompleted, "Done.")
	c.talk(1)
	rooms := []int{c.Room(c.window)}
	c.talk(5)
	rooms = append(rooms, c.Room(c.window))
	if !slices.Equal(rooms, []int{lowered, whole}) || lowered > 4500 {
		t.Errorf("the room was %v, want %d and then %d", rooms, lowered, whole)
	}
}

func TestChatHistoryIsDroppedInBatches(t *testing.T) {
	t.Parallel()
	c := newConversation(t, smallWindow)
	c.request.Unstored = true
	starts := map[string]bool{}
	for i := range 100 {
		c.ask(fmt.Sprintf("%500d", i))
		if plan := c.compact(""); plan != nil && plan.Prompt != "" {
			t.Fatal("a summary was asked for")
		}
		if size, room := c.Size(), c.Room(c.window); size > room || i > 20 && size < room/2 {
			t.Fatalf("the request has %d bytes, with room for %d", size, room)
		}
		starts[c.texts()[0]] = true
		c.steps = nil
		c.end(a2a.TaskStateCompleted, strings.Repeat("a", 500))
	}
	if len(starts) > 25 {
		t.Errorf("100 requests started in %d ways", len(starts))
	}
}

func TestAChatClientsRoundsOutlastItsHistory(t *testing.T) {
	t.Parallel()
	c := newConversation(t, smallWindow)
	c.request.Unstored = true
	for i := range 40 {
		c.ask(fmt.Sprintf("%500d", i))
		c.end(a2a.TaskStateCompleted, strings.Repeat("a", 500))
	}
	c.request.Chat = &task.Chat{Rounds: []task.Step{
		{Reply: &task.Reply{Message: content.Message{Text: "Looking.", Calls: make([]content.Call, 1)}, Targets: make([]task.Target, 1)}},
		{Result: &task.ToolResult{Text: "rain"}},
	}}
	c.ask("Oslo?")
	if plan := c.compact(""); plan == nil || plan.Prompt != "" {
		t.Fatalf("the plan is %+v, want one that needs no summary", plan)
	}
	texts := c.texts()
	if got, want := texts[len(texts)-3:], []string{"Oslo?", "Looking.", "rain"}; !slices.Equal(got, want) || c.Size() > c.Room(c.window) {
		t.Errorf("%d bytes end with %q, want at most %d that end with %q", c.Size(), got, c.Room(c.window), want)
	}
}
