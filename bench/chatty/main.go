// Command chatty is a stdio MCP server with one tool, named by its argument. Before it answers a call it floods
// its output with pings, and reads none of their answers meanwhile.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// The pauses keep a flood from saturating the gateway's core.
const (
	pings, pingsAtOnce = 250_000, 100
	pause              = 5 * time.Millisecond
)

// result serves for every method, since a client ignores the members that it does not expect.
const result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"chatty","version":"1"},` +
	`"tools":[{"name":%q,"inputSchema":{"type":"object"}}],"content":[{"type":"text","text":"done"}]}`

func main() {
	in, out := json.NewDecoder(os.Stdin), bufio.NewWriterSize(os.Stdout, 64<<10)
	for {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if out.Flush() != nil || in.Decode(&request) != nil {
			return
		}
		if request.Method == "tools/call" {
			flood(out)
		}
		if request.ID != nil && request.Method != "" {
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":`+result+"}\n", request.ID, os.Args[1])
		}
	}
}

func flood(out *bufio.Writer) {
	for i := range pings {
		fmt.Fprintf(out, `{"jsonrpc":"2.0","id":"ping-%d","method":"ping"}`+"\n", i)
		if i%pingsAtOnce == 0 {
			_ = out.Flush() // a closed pipe ends the process
			time.Sleep(pause)
		}
	}
}
