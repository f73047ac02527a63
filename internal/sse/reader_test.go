package sse_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/sse"
)

// readAll renders each event as name|id|data.
func readAll(source io.Reader, limit int) ([]string, error) {
	var events []string
	reader := sse.NewReader(source, limit)
	for {
		event, err := reader.Next()
		if err == nil || errors.Is(err, sse.ErrUnfinished) {
			events = append(events, fmt.Sprintf("%s|%s|%s", event.Name, event.ID, event.Data))
		}
		if err != nil {
			return events, err
		}
	}
}

func TestEventsAreTheSameHoweverTheBytesArrive(t *testing.T) {
	const limit = 2000
	full := strings.Repeat("x", limit)
	for name, test := range map[string]struct {
		stream string
		want   []string
		end    error
	}{
		"empty":                 {"", nil, io.EOF},
		"line endings":          {"data: a\n\ndata: b\r\rdata: c\r\n\r\ndata: d\r\n\n", []string{"||a", "||b", "||c", "||d"}, io.EOF},
		"several data lines":    {"data: a\r\ndata\r\ndata:b\r\n\r\n", []string{"||a\n\nb"}, io.EOF},
		"one space is dropped":  {"data:  a: b \n\n", []string{"|| a: b "}, io.EOF},
		"empty data":            {"data:\n\n", []string{"||"}, io.EOF},
		"comments, other names": {": hi\n\nretry: 5\nData: no\ndata: a\n:x\n\n: bye", []string{"||a"}, io.EOF},
		"name resets, id stays": {"event: e\nid: 7\ndata: a\n\ndata: b\n\nid\ndata: c\n\n", []string{"e|7|a", "|7|b", "||c"}, io.EOF},
		"id holding NUL":        {"id: 1\nid: 2\x00\ndata: a\n\n", []string{"|1|a"}, io.EOF},
		"event with no data":    {"event: ping\n\ndata: a\n\n", []string{"||a"}, io.EOF},
		"only the first BOM":    {"\uFEFFdata: a\n\n\uFEFFdata: b\n\n", []string{"||a"}, io.EOF},
		"no closing line":       {"data: a\n\ndata: b\n", []string{"||a", "||b"}, sse.ErrUnfinished},
		"cut within a line":     {"data: a\r\n\r\ndata: b", []string{"||a", "||b"}, sse.ErrUnfinished},
		"at the cap":            {"data: " + full + "\r\n\r\ndata: " + full + "\r\n\r\n", []string{"||" + full, "||" + full}, io.EOF},
		"past the cap":          {"data: " + full + "x\n\n", nil, sse.ErrTooLarge},
		"lines past the cap":    {strings.Repeat("data: x\n", limit) + "\n", nil, sse.ErrTooLarge},
		"endless comment":       {":" + full + full, nil, sse.ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			for _, source := range []io.Reader{
				strings.NewReader(test.stream),
				iotest.OneByteReader(strings.NewReader(test.stream)),
				iotest.DataErrReader(strings.NewReader(test.stream)),
			} {
				got, err := readAll(source, limit)
				if diff := cmp.Diff(test.want, got); diff != "" || !errors.Is(err, test.end) {
					t.Errorf("ended with %v, want %v; events (-want +got):\n%s", err, test.end, diff)
				}
			}
		})
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestAnEventDoesNotWaitForTheByteAfterIt(t *testing.T) {
	source := io.MultiReader(strings.NewReader("data: a\r\r"), readerFunc(func([]byte) (int, error) {
		t.Error("read past the event")
		return 0, io.EOF
	}))
	if event, err := sse.NewReader(source, 100).Next(); err != nil || string(event.Data) != "a" {
		t.Errorf("got %q, %v", event.Data, err)
	}
}

func TestAReadErrorIsPassedOn(t *testing.T) {
	broken := errors.New("broken")
	got, err := readAll(io.MultiReader(strings.NewReader("data: a\n\ndata: b"), iotest.ErrReader(broken)), 100)
	if len(got) != 1 || !errors.Is(err, broken) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEventsDoNotAllocate(t *testing.T) {
	reader := sse.NewReader(strings.NewReader(strings.Repeat("event: delta\nid: 1\ndata: some words\n\n", 1000)), 100)
	allocations := testing.AllocsPerRun(900, func() {
		if _, err := reader.Next(); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations an event", allocations)
	}
}
