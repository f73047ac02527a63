package aura

import (
	"runtime/debug"
	"slices"
)

const modulePath = "github.com/aura-gateway/aura"

// version is set by the linker in release builds.
var version string

// Version is the gateway's version, or "devel" for a build from a working tree.
func Version() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range slices.Concat(build.Deps, []*debug.Module{&build.Main}) {
			if module.Path == modulePath && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "devel"
}
