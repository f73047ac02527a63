package testkit

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

// Same reports values that differ, and lets the test go on.
func Same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%.4000s", diff)
	}
}

// Contains reports each phrase that the text lacks, and lets the test go on.
func Contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%.200q is not in %.2000q", phrase, text)
		}
	}
}

// Lacks reports each phrase that the text has, with what surrounds it, and lets the test go on.
func Lacks(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if at := strings.Index(text, phrase); at >= 0 {
			t.Errorf("%.200q is in the text, at %q", phrase, text[max(0, at-200):min(len(text), at+200)])
		}
	}
}

// SameText is Same for texts that are too long to print. It reports where they first differ.
func SameText(t testing.TB, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	t.Errorf("got %d bytes, want %d; from byte %d got %.80q, want %.80q", len(got), len(want), at, got[at:], want[at:])
}

// OneOf reports a value that is not among the wanted ones, and lets the test go on.
func OneOf[T comparable](t testing.TB, got T, wanted ...T) {
	t.Helper()
	if !slices.Contains(wanted, got) {
		t.Errorf("got %v, want one of %v", got, wanted)
	}
}

// Above reports a value that is not greater than the bound, and lets the test go on.
func Above[T cmp.Ordered](t testing.TB, got, bound T) {
	t.Helper()
	if got <= bound {
		t.Errorf("got %v, want more than %v", got, bound)
	}
}

// AtMost reports a value that is greater than the bound, and lets the test go on.
func AtMost[T cmp.Ordered](t testing.TB, got, bound T) {
	t.Helper()
	if got > bound {
		t.Errorf("got %v, want at most %v", got, bound)
	}
}
