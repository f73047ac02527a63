package load

import (
	"cmp"
	"strconv"
)

var (
	rpcMethods    = [...]string{Send: "SendMessage", Start: "SendMessage", Stream: "SendStreamingMessage", Get: "GetTask", List: "ListTasks", Cancel: "CancelTask", Subscribe: "SubscribeToTask", SetWebhook: "CreateTaskPushNotificationConfig"}
	legacyMethods = [...]string{Send: "message/send", Start: "message/send", Stream: "message/stream", Get: "tasks/get", List: "tasks/list", Cancel: "tasks/cancel", Subscribe: "tasks/resubscribe"}
)

const mcpRevision = "2026-07-28"

func (c *Call) agent() string { return cmp.Or(c.Agent, "agent-0") }

// AppendRequest appends a call as it travels over HTTP/1.1.
func (b Binding) AppendRequest(to []byte, host string, call Call) []byte {
	var scratch [512]byte
	body := b.appendBody(scratch[:0], call)
	to = put(to, b.route(call), " HTTP/1.1\r\nHost: ", host, "\r\n")
	if b == JSONRPC || b == REST {
		to = put(to, "A2A-Version: 1.0\r\n")
	}
	if b == MCP {
		to = put(to, "Accept: application/json, text/event-stream\r\nMcp-Protocol-Version: ", mcpRevision, "\r\nMcp-Method: tools/call\r\nMcp-Name: ", call.agent(), "\r\n")
	}
	if call.Agent != "" {
		to = put(to, "X-Aura-Model: ", call.Agent, "\r\n")
	}
	if call.Key != "" {
		to = put(to, "Authorization: Bearer ", call.Key, "\r\n")
	}
	if call.User != "" {
		to = put(to, UserHeader, ": ", call.User, "\r\n")
	}
	to = put(to, "Content-Type: application/json\r\nContent-Length: ")
	to = strconv.AppendInt(to, int64(len(body)), 10)
	return append(put(to, "\r\n\r\n"), body...)
}

func (b Binding) route(call Call) string {
	switch b {
	case JSONRPC:
		return "POST /a2a/v1/rpc"
	case Legacy:
		return "POST /"
	case Chat:
		return "POST /v1/chat/completions"
	case MCP:
		return "POST /mcp"
	case Trigger:
		return "POST /agents/" + call.agent() + "/triggers/" + TriggerName
	}
	switch call.Op {
	case Stream:
		return "POST /a2a/v1/message:stream"
	case Get:
		return "GET /a2a/v1/tasks/" + call.Task
	case List:
		return "GET /a2a/v1/tasks?pageSize=" + strconv.Itoa(PageSize)
	case Cancel:
		return "POST /a2a/v1/tasks/" + call.Task + ":cancel"
	case Subscribe:
		return "GET /a2a/v1/tasks/" + call.Task + ":subscribe"
	default:
		return "POST /a2a/v1/message:send"
	}
}

func (b Binding) appendBody(to []byte, call Call) []byte {
	sends := call.Op == Send || call.Op == Start || call.Op == Stream
	switch {
	case b == Chat:
		to = put(to, `{"model":"`, call.agent(), `","stream":`, strconv.FormatBool(call.Op == Stream), `,"messages":[{"role":"user","content":`)
		if call.TextFile == "" {
			return put(append(to, call.Prompt.quoted...), `}]}`)
		}
		to = append(put(to, `[{"type":"text","text":`), call.Prompt.quoted...)
		return put(to, `},{"type":"file","file":{"filename":"app.log","file_data":"data:text/plain;base64,`, call.TextFile, `"}}]}]}`)
	case b == MCP:
		to = put(to, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`, call.agent(), `","arguments":{"message":`)
		return put(append(to, call.Prompt.quoted...), `},"_meta":{"io.modelcontextprotocol/protocolVersion":"`, mcpRevision,
			`","io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},"io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}}}`)
	case b == Trigger: // the id keeps it from being a retry
		to = put(appendMessageID(put(to, `{"id":"`)), `","text":`)
		return put(append(to, call.Prompt.quoted...), `}`)
	case b == REST && sends:
		return b.appendSend(to, call)
	case b == REST:
		return to
	}
	method := rpcMethods[call.Op]
	if b == Legacy {
		method = legacyMethods[call.Op]
	}
	to = put(to, `{"jsonrpc":"2.0","id":1,"method":"`, method, `","params":`)
	switch {
	case sends:
		to = b.appendSend(to, call)
	case call.Op == List:
		to = put(to, `{"pageSize":`, strconv.Itoa(PageSize), `}`)
	case call.Op == SetWebhook: // always the same one, with a new token
		to = put(to, `{"taskId":"`, call.Task, `","id":"only","url":"`, call.Webhook, `","token":"`)
		to = put(appendMessageID(to), `"}`)
	default:
		to = put(to, `{"id":"`, call.Task, `"}`)
	}
	return put(to, `}`)
}

func (b Binding) appendSend(to []byte, call Call) []byte {
	to = put(to, `{"message":{"messageId":"`, call.Message)
	if call.Message == "" {
		to = appendMessageID(to)
	}
	if call.Task != "" {
		to = put(to, `","taskId":"`, call.Task)
	}
	if call.Context != "" {
		to = put(to, `","contextId":"`, call.Context)
	}
	opening, option, value := `","role":"ROLE_USER","parts":[{"text":`, "returnImmediately", call.Op == Start
	if b == Legacy {
		opening, option, value = `","kind":"message","role":"user","parts":[{"kind":"text","text":`, "blocking", call.Op != Start
	}
	to = append(put(to, opening), call.Prompt.quoted...)
	switch {
	case call.TextFile == "":
	case b == Legacy:
		to = put(to, `},{"kind":"file","file":{"name":"app.log","mimeType":"text/plain","bytes":"`, call.TextFile, `"}`)
	default:
		to = put(to, `},{"filename":"app.log","mediaType":"text/plain","raw":"`, call.TextFile, `"`)
	}
	to = put(to, `}]`)
	if call.Attachment != "" {
		to = put(to, `,"metadata":{"attachment":"`, call.Attachment, `"}`)
	}
	to = put(to, `},"configuration":{"`, option, `":`, strconv.FormatBool(value))
	if call.Webhook != "" {
		to = put(to, `,"taskPushNotificationConfig":{"url":"`, call.Webhook, `"}`)
	}
	return put(to, `}}`)
}

func put(to []byte, pieces ...string) []byte {
	for _, piece := range pieces {
		to = append(to, piece...)
	}
	return to
}
