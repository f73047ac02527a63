package task_test

import (
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func started() *task.Log {
	log := task.NewLog("t")
	log.AddLease(7)
	log.AddPrompt(&task.Prompt{Message: &a2a.Message{ID: "m", Role: a2a.MessageRoleUser, Parts: text("hi")}, ContextID: "c", Agent: "a", At: epoch})
	return log
}

func text(content string) a2a.ContentParts { return a2a.ContentParts{a2a.NewTextPart(content)} }

func status(state a2a.TaskState) *task.Status {
	return &task.Status{TaskStatus: a2a.TaskStatus{State: state, Timestamp: &epoch}}
}

func chunk(id a2a.ArtifactID, appended, last bool, parts a2a.ContentParts) *a2a.TaskArtifactUpdateEvent {
	return &a2a.TaskArtifactUpdateEvent{Artifact: &a2a.Artifact{ID: id, Parts: parts}, Append: appended, LastChunk: last}
}

type failer interface{ Fatalf(string, ...any) }

func same[T any](t failer, got, want T) {
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func wantHonoured(t failer, log *task.Log, cursor task.Cursor, want bool) {
	if got := log.Honours(cursor); got != want {
		t.Fatalf("a log that ends at %v honours %v: got %t, want %t", log.End(), cursor, got, want)
	}
}

func working(chunks ...[]byte) task.Stored {
	return task.Stored{ID: "t", Agent: "a", State: a2a.TaskStateWorking, At: epoch, Chunks: chunks}
}

func decode(t failer, chunks ...[]byte) *task.Log {
	log := task.Decode(working(chunks...))
	if err := log.Damage(); err != nil {
		t.Fatalf("%v", err)
	}
	return log
}

func TestAppendExtendsAndNoAppendReplaces(t *testing.T) {
	log, data := started(), a2a.NewDataPart(map[string]any{"a": "b"})
	log.AddArtifact(chunk("a", true, false, text("never ")))
	log.AddArtifact(chunk("b", false, false, text("one ")))
	log.AddArtifact(chunk("a", false, false, text("new")))
	before := log.Task()
	log.AddArtifact(chunk("b", true, false, text("two")))
	log.AddArtifact(chunk("b", true, false, a2a.ContentParts{data}))
	log.AddArtifact(chunk("b", true, true, text("three")))
	same(t, log.Task().Artifacts, []*a2a.Artifact{
		{ID: "a", Parts: text("new")},
		{ID: "b", Parts: a2a.ContentParts{a2a.NewTextPart("one two"), data, a2a.NewTextPart("three")}},
	})
	same(t, before.Artifacts[1].Parts, text("one "))
}

// reader assembles texts as a client would.
type reader struct {
	cursor task.Cursor
	texts  map[a2a.ArtifactID]string
}

func textsOf(log *task.Log) map[a2a.ArtifactID]string {
	texts := map[a2a.ArtifactID]string{}
	for _, artifact := range log.Task().Artifacts {
		texts[artifact.ID] = task.ArtifactText(artifact)
	}
	return texts
}

func (r *reader) read(t failer, log *task.Log, maxBytes int) {
	// The cursor goes through its text form, as it does in Last-Event-ID.
	r.cursor = task.ParseCursor(string(r.cursor.Append(nil)))
	if !log.Honours(r.cursor) {
		if !log.Trails(r.cursor) {
			t.Fatalf("a log that ends at %v neither honours nor trails %v", log.End(), r.cursor)
		}
		return
	}
	for _, entry := range log.Since(nil, r.cursor.Position, maxBytes) {
		r.cursor = entry.Cursor()
		if update, ok := entry.Event(log.Info()).(*a2a.TaskArtifactUpdateEvent); ok {
			if !update.Append {
				r.texts[update.Artifact.ID] = ""
			}
			r.texts[update.Artifact.ID] += task.ArtifactText(update.Artifact)
		}
	}
}

// However output is batched into the store, and whenever readers join, stall, or move between the live
// log and the stored one, each assembles what the stored task holds.
func TestEveryReaderAssemblesTheStoredTask(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		live, want := started(), map[a2a.ArtifactID]string{}
		chunks, mark := [][]byte{live.Encode(task.Mark{}, nil)}, live.Mark()
		readers := []*reader{{live.TurnStart(), map[a2a.ArtifactID]string{}}}
		ids, deltas := rapid.SampledFrom([]a2a.ArtifactID{"a", "a", "b"}), rapid.StringOfN(rapid.RuneFrom([]rune("a \"\n\\é世🙂")), 1, 6, -1)
		t.Repeat(map[string]func(*rapid.T){
			"delta": func(t *rapid.T) {
				id, delta := ids.Draw(t, "id"), deltas.Draw(t, "delta")
				live.AddText(id, "", delta)
				want[id] += delta
			},
			"replace": func(t *rapid.T) {
				id := ids.Draw(t, "id")
				want[id] = deltas.Draw(t, "text")
				live.AddArtifact(chunk(id, false, false, text(want[id])))
			},
			"step":     func(t *rapid.T) { same(t, live.AddStep(task.Step{Handover: true}), nil) },
			"progress": func(*rapid.T) { live.AddStatus(status(a2a.TaskStateWorking)) },
			"flush":    func(*rapid.T) { chunks, mark = append(chunks, live.Encode(mark, nil)), live.Mark() },
			"join":     func(*rapid.T) { readers = append(readers, &reader{live.End(), textsOf(live)}) },
			"read": func(t *rapid.T) {
				log := live
				if rapid.Bool().Draw(t, "from the store") {
					log = decode(t, chunks...)
				}
				readers[rapid.IntRange(0, len(readers)-1).Draw(t, "reader")].read(t, log, rapid.IntRange(4, 200).Draw(t, "bytes"))
			},
		})
		compacted := live.Encode(task.Mark{}, status(a2a.TaskStateCompleted))
		stored := decode(t, compacted)
		same(t, textsOf(stored), want)
		for _, r := range readers {
			for r.cursor != stored.End() {
				r.read(t, stored, 100)
			}
			same(t, r.texts, want)
		}
	})
}

func TestSnapshotsShareTextThatWasJoined(t *testing.T) {
	log := started()
	answer := func() string { return log.Task().Artifacts[0].Parts[0].Text() }
	log.AddText("a", "", "one ")
	log.AddStatus(status(a2a.TaskStateWorking))
	log.AddText("a", "", "two")
	early := answer()
	log.AddText("a", "", " three")
	log.AddStatus(status(a2a.TaskStateWorking))
	log.AddText("a", "", " four")
	late, again := answer(), answer()
	log.AddArtifact(chunk("a", false, false, text("other ")))
	log.AddText("a", "", "words")
	same(t, []string{early, late, answer()}, []string{"one two", "one two three four", "other words"})
	if a, b := unsafe.StringData(late), unsafe.StringData(again); a != b {
		t.Errorf("the text is at %p and then at %p, want one copy", a, b)
	}
}

func TestACursorIntoLostTextIsNotHonoured(t *testing.T) {
	live := started()
	live.AddText("a", "", "kept ")
	stored, atKept := live.Encode(task.Mark{}, nil), live.End()
	live.AddText("a", "", "lost é")
	successor := decode(t, stored)
	successor.AddLease(8)
	successor.AddText("a", "", "other text altogether")
	wantHonoured(t, successor, atKept, true)
	wantHonoured(t, successor, live.End(), false)
	wantHonoured(t, live, task.Cursor{Token: 7, Position: live.End().Position - 1}, false) // inside é
}

func TestWhatALaterReleaseAddsIsSkippedAndKept(t *testing.T) {
	live := started()
	live.AddText("a", "", "text")
	const unknown = `{"hologram":{"x":1}}` + "\n"
	stored := strings.Replace(string(live.Encode(task.Mark{}, nil)), `"contextId"`, `"later":[1],"contextId"`, 1)
	log := decode(t, []byte(stored), []byte(unknown))
	same(t, log.Task(), live.Task())
	same(t, log.End(), live.End())
	if encoded := string(log.Encode(task.Mark{}, nil)); !strings.HasSuffix(encoded, unknown) {
		t.Errorf("%q does not end in %q", encoded, unknown)
	}
}

func TestEveryListInAFollowUpCountsTowardsTheSize(t *testing.T) {
	long := strings.Repeat("x", 1000)
	for _, prompt := range []*task.Prompt{
		{Message: &a2a.Message{Extensions: []string{long}}},
		{Message: &a2a.Message{ReferenceTasks: []a2a.TaskID{a2a.TaskID(long)}}},
		{Message: &a2a.Message{}, AcceptedOutputModes: []string{long}},
	} {
		log := started()
		log.AddPrompt(prompt)
		testkit.Above(t, log.Size(), len(long))
	}
}

func TestMilestones(t *testing.T) {
	log := started()
	log.AddText(task.ResponseID, "", "to")
	log.AddArtifact(chunk("file", false, false, text("a")))
	log.AddStatus(status(a2a.TaskStateWorking))
	log.AddArtifact(chunk("file", true, true, text("b")))
	log.AddArtifact(chunk("note", false, false, text("n")))
	log.AddArtifact(chunk(task.FinalID, false, true, text("token")))
	log.AddStatus(status(a2a.TaskStateCompleted))
	describe := func(after task.Cursor) (lines []string) {
		for _, milestone := range log.Milestones(after) {
			for _, event := range milestone.Events {
				if update, ok := event.(*a2a.TaskArtifactUpdateEvent); ok {
					lines = append(lines, fmt.Sprint(update.Artifact.ID, "=", task.ArtifactText(update.Artifact)))
				} else {
					lines = append(lines, string(event.(*a2a.TaskStatusUpdateEvent).Status.State))
				}
			}
		}
		return lines
	}
	all := []string{"TASK_STATE_WORKING", "file=ab", "final=token", "note=n", "TASK_STATE_COMPLETED"}
	same(t, describe(task.Cursor{}), all)
	same(t, describe(log.Milestones(task.Cursor{})[1].Cursor), all[2:])
	same(t, describe(log.End()), nil)
}

// Any stored bytes, damaged or not, can be read, followed from any event id and written again.
func FuzzStoredLogs(f *testing.F) {
	testkit.SkipMinimizing(f)
	log := started()
	log.AddText("a", "n", "some é text")
	log.AddArtifact(chunk("a", true, true, text("end")))
	f.Add(log.Encode(task.Mark{}, status(a2a.TaskStateInputRequired)), []byte(oneRound), "7-3")
	f.Add([]byte(format1(`{"checkpoint":`+strings.SplitN(oneRound, "\n", 4)[2]+`}`, `{"checkpoint":{"start":[0]}}`)), []byte(`{"result":{"call":0}}`), "")
	f.Add([]byte(`{"lease":7}`+"\n"+`{"checkpoint":{"result":{"call":1}}}`), []byte(`{"run":[3]}`), "")
	log.AddLease(8)
	log.AddPrompt(&task.Prompt{Message: &a2a.Message{ID: "n"}, Metadata: map[string]any{"n": 1.5}, AcceptedOutputModes: []string{"a/b"}, Hops: 1, Pinned: true, Sealed: "c2VhbGVk"})
	log.AddArtifact(chunk("b", false, false, a2a.ContentParts{a2a.NewDataPart([]any{"x"}), a2a.NewRawPart([]byte{1})}))
	log.AddText("b", "", "more")
	f.Add(log.Encode(task.Mark{}, &task.Status{TaskStatus: status(a2a.TaskStateFailed).TaskStatus, Interruption: task.InDoubt}), []byte{}, "8-16")
	f.Fuzz(func(t *testing.T, chunk, steps []byte, eventID string) {
		stored := working(chunk)
		stored.Steps = steps
		log := task.Decode(stored)
		cursor := task.ParseCursor(eventID)
		log.Milestones(cursor)
		for log.Honours(cursor) && cursor != log.End() {
			batch := log.Since(nil, cursor.Position, 8)
			cursor = batch[len(batch)-1].Cursor()
			wantHonoured(t, log, cursor, true)
		}
		rewritten := working(log.Encode(task.Mark{}, nil))
		rewritten.Steps = log.EncodeSteps(task.Mark{})
		again := task.Decode(rewritten)
		same(t, again.End(), log.End())
		if utf8.Valid(chunk) { // the writer replaces an artifact's stray bytes
			same(t, textsOf(again), textsOf(log))
		}
		same(t, len(again.Steps()), len(log.Steps()))
		if log.Damage() == nil {
			same(t, again.Damage(), nil)
			exchange := testkit.Must(task.ReadExchange(stored, math.MaxInt, true))(t)
			same(t, exchange.State, log.Status().State)
			wantCallsInRange(t, log.Steps())
			wantCallsInRange(t, exchange.Steps)
			same(t, testkit.Must(task.View(stored, task.ViewOptions{NoArtifacts: true}))(t).Status, log.Task().Status)
		}
	})
}

// An event id is honoured only if it is one that a reader could have been given, and then leads to the rest of the text.
func FuzzEventIDs(f *testing.F) {
	log, rest := started(), "één 世界 🙂 end"
	remaining := map[task.Cursor]string{log.End(): rest}
	for i, character := range rest {
		if character == '界' {
			log.AddLease(8)
		}
		log.AddText("a", "", string(character))
		remaining[log.End()] = rest[i+len(string(character)):]
		f.Add(string(log.End().Append(nil)))
	}
	f.Fuzz(func(t *testing.T, eventID string) {
		cursor := task.ParseCursor(eventID)
		want, given := remaining[cursor]
		wantHonoured(t, log, cursor, given)
		if !given {
			return
		}
		r := reader{cursor, map[a2a.ArtifactID]string{}}
		for r.cursor != log.End() {
			r.read(t, log, 5)
		}
		same(t, r.texts["a"], want)
	})
}
