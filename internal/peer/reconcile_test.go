package peer

import (
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"pgregory.net/rapid"
)

// flatten shows parts in a form that does not depend on where text is split.
func flatten(parts a2a.ContentParts) string {
	var flat strings.Builder
	for _, part := range parts {
		flat.WriteString(part.Text())
		if url := part.URL(); url != "" {
			flat.WriteString("<" + string(url) + ">")
		}
	}
	return flat.String()
}

func TestChangesReachTheSnapshotAndThenStop(t *testing.T) {
	t.Parallel()
	parts := rapid.SliceOfN(rapid.SampledFrom(append(textParts("", "a", "b", "ab", "é", "è"),
		a2a.NewFileURLPart("x", ""), a2a.NewFileURLPart("y", ""))), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		sink, before := newRecorder(), a2a.ContentParts(nil)
		for round := range 4 {
			now := parts.Draw(t, "parts")
			if rapid.Bool().Draw(t, "grown") {
				now = append(before[:len(before):len(before)], now...)
			}
			snapshot := []*a2a.Artifact{{ID: "out", Name: "Out", Parts: now}}
			for _, update := range changes(sink.Task().Artifacts, snapshot) {
				if grown := round > 0 && strings.HasPrefix(flatten(now), flatten(before)); update.Append != grown {
					t.Fatalf("from %q to %q: append is %v", flatten(before), flatten(now), update.Append)
				}
				_ = sink.Artifact(update)
			}
			if got := flatten(sink.Task().Artifacts[0].Parts); got != flatten(now) {
				t.Fatalf("got %q, want %q", got, flatten(now))
			}
			if again := changes(sink.Task().Artifacts, snapshot); len(again) > 0 {
				t.Fatalf("an unchanged artifact gave %+v", again[0].Artifact)
			}
			before = now
		}
	})
}

func TestNewMetadataReplacesAnArtifact(t *testing.T) {
	t.Parallel()
	version := func(number any) []*a2a.Artifact {
		return []*a2a.Artifact{{ID: "out", Parts: textParts("a"), Metadata: map[string]any{"n": number}}}
	}
	if got := changes(version(1), version(1.0)); len(got) != 0 {
		t.Errorf("the same JSON gave %+v", got[0])
	}
	if got := changes(version(1), version(2)); len(got) != 1 || got[0].Append {
		t.Errorf("got %+v, want one replacement", got)
	}
}
