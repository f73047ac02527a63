// Package wire reads and writes the official A2A types as JSON, in both versions' spellings.
//
// The SDK's own marshalers pass each nested value through encoding/json again and do not accept
// all of ProtoJSON, so requests, replies and stored logs share this one codec instead. Tests hold
// it to the SDK's output.
package wire

import (
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Dialect is a version of the protocol's JSON.
type Dialect int

const (
	// V1 is A2A 1.0: ProtoJSON.
	V1 Dialect = iota
	// V03 is A2A 0.3 over JSON-RPC.
	V03
)

// enum holds the spellings of each value of a proto enum, by number and then by Dialect.
type enum [][2]string

var (
	roles = enum{
		{"ROLE_UNSPECIFIED", ""},
		{string(a2a.MessageRoleUser), "user"},
		{string(a2a.MessageRoleAgent), "agent"},
	}
	states = enum{
		{"TASK_STATE_UNSPECIFIED", "unknown"},
		{string(a2a.TaskStateSubmitted), "submitted"},
		{string(a2a.TaskStateWorking), "working"},
		{string(a2a.TaskStateCompleted), "completed"},
		{string(a2a.TaskStateFailed), "failed"},
		{string(a2a.TaskStateCanceled), "canceled"},
		{string(a2a.TaskStateInputRequired), "input-required"},
		{string(a2a.TaskStateRejected), "rejected"},
		{string(a2a.TaskStateAuthRequired), "auth-required"},
	}
)

// number finds a spelling, or returns -1.
func (e enum) number(dialect Dialect, name string) int {
	return slices.IndexFunc(e, func(names [2]string) bool { return names[dialect] == name })
}

// spell takes a value as the SDK holds it, where unspecified is the empty string.
func (e enum) spell(dialect Dialect, value string) string {
	return e[max(e.number(V1, value), 0)][dialect]
}

// wrappedDataFlag marks a 0.3 data part whose value was wrapped because it is not an object.
const wrappedDataFlag = "data_part_compat"
