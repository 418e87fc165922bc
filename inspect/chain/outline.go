package chain

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// outliner writes a reply anew from the parts that belong to the protocol, so that no content stays by oversight.
// It keeps the framing and the failures, because the rules judge those.
type outliner struct {
	isOwn func(message gjson.Result) bool // any other message is kept whole
}

func (o outliner) body(r trace.Response) string {
	trimmed := strings.TrimSpace(strings.TrimPrefix(r.Body, "\uFEFF"))
	if trimmed == "" || trimmed[0] == '<' { // A page comes from a gateway, and not from the tool.
		return r.Body
	}
	// The text decides how it is read, since the media type may be wrong.
	var stream parse.Stream
	events := stream.Read(r.Body, true)
	isJSON := trimmed[0] == '{' || trimmed[0] == '['
	if len(events) == 0 && (isJSON || !r.IsStream()) {
		return o.data(parse.Event{Data: trimmed})
	}
	var out strings.Builder
	if stream.Retry > 0 {
		fmt.Fprintf(&out, "retry: %d\n\n", stream.Retry.Milliseconds())
	}
	if stream.LastID != "" {
		fmt.Fprintf(&out, "id: %s\n\n", stream.LastID)
	}
	for _, event := range events {
		if event.Type != "" {
			fmt.Fprintf(&out, "event: %s\n", event.Type)
		}
		fmt.Fprintf(&out, "data: %s\n", strings.ReplaceAll(o.data(event), "\n", "\ndata: "))
		if !event.Unfinished {
			out.WriteString("\n")
		}
	}
	return out.String()
}

func (o outliner) data(event parse.Event) string {
	if event.Type == "endpoint" { // HTTP+SSE names the URL for requests in this way.
		return event.Data
	}
	var messages []string
	batched := false
	for text, framing := range event.Messages() {
		messages, batched = append(messages, o.message(text)), framing.Batched
	}
	if batched {
		return "[" + strings.Join(messages, ",") + "]"
	}
	return messages[0]
}

func (o outliner) message(text string) string {
	message, err := parse.Object(text)
	if err != nil {
		return notKept(text)
	}
	result, params := message.Get("result"), message.Get("params")
	failed := message.Get("error").Type != gjson.Null && result.Type == gjson.Null
	if failed || !o.isOwn(message) {
		return text
	}
	members := membersOf(message, "jsonrpc", "id", "method", "error")
	if params.Exists() {
		kept := append(membersOf(params, "level", "progressToken", "progress", "total"), fmt.Sprintf(`"message":%q`, notKept(params.Raw)))
		members = append(members, `"params":`+objectOf(kept))
	}
	if result.Type != gjson.Null {
		members = append(members, `"result":`+outlineOf(result))
	}
	return objectOf(members)
}

// outlineOf keeps only the protocol's members of a successful result.
func outlineOf(result gjson.Result) string {
	if result.Get("isError").Bool() || result.Get("resultType").Str == InputRequired {
		return result.Raw
	}
	if result.Get("taskId").Exists() {
		return outlineOfTask(result)
	}
	if result.Get("task.taskId").Exists() {
		return `{"task":` + outlineOfTask(result.Get("task")) + "}"
	}
	members := []string{fmt.Sprintf(`"content":[{"type":"text","text":%q}]`, notKept(result.Raw))}
	members = append(members, membersOf(result, "resultType", "isError")...)
	if challenge := membersOf(result.Get("_meta"), "mcp/www_authenticate"); challenge != nil {
		members = append(members, `"_meta":`+objectOf(challenge))
	}
	return objectOf(members)
}

func outlineOfTask(task gjson.Result) string {
	members := membersOf(task, "resultType", "taskId", "status", "createdAt", "lastUpdatedAt",
		"ttl", "ttlMs", "pollInterval", "pollIntervalMs", "inputRequests", "error")
	result := task.Get("result")
	if result.IsObject() {
		members = append(members, `"result":`+outlineOf(result))
	}
	return objectOf(members)
}

// HasContent reports whether a result is the tool's whole answer, and not a question, a task or a record's outline of one.
func (c *Call) HasContent() bool {
	const longestOutline = 4096
	result := c.Reply.Result
	isOutline := len(result) < longestOutline && strings.Contains(result, ` bytes, not kept]"}]`)
	return !isOutline && c.ResultType != InputRequired && !c.IsHandle && !gjson.Get(result, "task.taskId").Exists()
}

func membersOf(object gjson.Result, names ...string) (members []string) {
	for _, name := range names {
		if member := object.Get(name); member.Exists() {
			members = append(members, fmt.Sprintf("%q:%s", name, member.Raw))
		}
	}
	return members
}

func objectOf(members []string) string { return "{" + strings.Join(members, ",") + "}" }

func notKept(content string) string { return fmt.Sprintf("[%d bytes, not kept]", len(content)) }
