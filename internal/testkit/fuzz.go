package testkit

import (
	"flag"
	"testing"
)

// SkipMinimizing is for a fuzz target whose coverage depends on scheduling or on map order. The fuzzer
// would spend a minute trying to shrink each input that seemed to reach new code, and hardly search at all.
func SkipMinimizing(f *testing.F) {
	if err := flag.Set("test.fuzzminimizetime", "1x"); err != nil {
		f.Fatal(err)
	}
}
