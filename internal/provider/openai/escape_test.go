package openai

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-faster/jx"
)

func FuzzWriteTextAgreesWithTheLibrary(f *testing.F) {
	var everyByte []byte
	for c := range 256 {
		everyByte = append(everyByte, byte(c))
	}
	for _, seed := range []string{"", string(everyByte), strings.Repeat("\x00", 3000), strings.Repeat(`{"é":"\n"}`, 300)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, want := jx.Writer{Buf: []byte("[")}, jx.Writer{Buf: []byte("[")}
		writeText(&got, text)
		want.Str(text)
		if !bytes.Equal(got.Buf, want.Buf) {
			t.Errorf("got %q, want %q", got.Buf, want.Buf)
		}
	})
}
