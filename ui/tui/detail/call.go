package detail

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// maxResult is how much of a result can be decoded between two frames. The Wire tab has the rest.
const maxResult = 1 << 20

// call shows which of the six ways a call ended, what that means, and what came back.
func (s *Sheet) call(a *chain.Attempt) {
	c := a.Result()
	mark := text.Ending(c.Ending)
	aside, name := text.Millis(a.Elapsed), text.ClipMiddle(cmp.Or(c.Name, c.Method), s.Width)
	if status := strconv.Itoa(c.Status); c.Status != 0 && !strings.Contains(mark.Word, status) {
		aside = "HTTP " + status + " · " + aside
	}
	s.rows(mark.Style.Bold(true).Reverse(true).Render(" "+mark.Symbol+" "+mark.Word+" ")+"  "+faint(aside),
		text.Theme.Title.Render(name)+" "+faint(text.Clip(strings.TrimPrefix(a.Call.Arguments, "{}"), s.Width-text.Width(name)-1)))
	s.gap()
	if c.Ending == trace.CallOK || c.Ending == trace.CallIsError {
		s.result(c)
		s.gap()
	}
	if c.Ending == trace.CallOK {
		return
	}
	for _, row := range report.Ending(c, a.State.Tools, s.Width+2)[1:] { // without its label and its indent
		s.rows(strings.TrimPrefix(row, "  "))
	}
	if c.Reply.Error != nil {
		s.add(pane.JSON(c.Reply.Error.Data)...)
	}
	s.gap()
	if a.Outcome == trace.Deferred {
		s.write(new(Mark(a).Style), "", remedy(a))
		s.gap()
	}
	for _, header := range cmp.Or(c.Challenge, &chain.Challenge{}).Headers {
		s.pairs("WWW-Authenticate", header)
	}
}

// remedy says what is planned for a call that was turned down.
func remedy(a *chain.Attempt) string {
	switch {
	case a.Task != nil:
		return "The task runs on, but a poll was turned down. Once that is remedied, the polling goes on. The call is not sent again."
	case a.Call.Ending == trace.CallNeedsScope:
		return "The token is good, but too narrow. A step-up will help: a new login, for the old scopes and the missing ones."
	case a.Call.Ending == trace.CallUnauthorized:
		return "The server wants a token that it accepts. A refresh or a login comes next, and then the call again."
	case a.Call.Status == http.StatusNotFound:
		return "The MCP session has expired, or the request reached another worker. A new session comes next, and then the call again."
	}
	return "The call will be repeated: " + a.Summary + "."
}

func (s *Sheet) result(c *chain.Call) {
	raw := c.Reply.Result
	if !slices.Contains([]string{"tools/call", "resources/read", "prompts/get"}, c.Method) {
		s.add(pane.JSON(raw)...)
		return
	}
	if len(raw) > maxResult {
		s.aside(fmt.Sprintf("The first %s of %s. The Wire tab has all of it.", text.Bytes(maxResult), text.Bytes(len(raw))))
		raw = strings.TrimRight(text.Head(raw, maxResult), `\`) + `"}]}` // ends the string that the cut has left open
	}
	switch {
	case c.Method == "resources/read" && gjson.Get(raw, "contents").IsArray():
		s.contents(gjson.Get(raw, "contents").Array())
	case c.Method == "prompts/get" && gjson.Get(raw, "messages").IsArray():
		s.conversation(gjson.Get(raw, "messages").Array())
	default:
		s.toolResult(raw)
	}
}

func (s *Sheet) toolResult(raw string) {
	content, structured, items := gjson.Get(raw, "content"), gjson.Get(raw, "structuredContent"), 0
	for _, item := range content.ForEach {
		if !content.IsArray() {
			break
		}
		items++
		if items > maxFields {
			s.aside("The Wire tab has the further items.")
			break
		}
		s.gap()
		s.item(item)
	}
	switch {
	case structured.Exists():
		s.gap()
		s.add(pane.Line{Label: faint("structuredContent"), Term: "structuredContent"})
		s.add(pane.JSON(structured.Raw)...)
	case !content.IsArray():
		s.add(pane.JSON(raw)...)
	case items == 0:
		s.aside("The result has no content.")
	}
}

func (s *Sheet) item(item gjson.Result) {
	if item.Get("type").Str == "text" {
		s.add(pane.JSON(item.Get("text").Str)...)
		return
	}
	s.write(&text.Theme.Literal, "", report.Item(item))
	if embedded := item.Get("resource.text").Str; embedded != "" {
		s.add(pane.JSON(embedded)...)
	}
	s.write(nil, "  ", strings.TrimSpace(item.Get("name").Str+" "+item.Get("description").Str))
	if item.Get("type").Str == "image" {
		s.rows(thumbnail(item.Get("data").Str, s.Width)...)
	}
}

// messages shows the latest progress as a bar, and the last of the server's other messages.
func (s *Sheet) messages(a *chain.Attempt) {
	const shown = 20
	var progress gjson.Result
	var others []string
	for _, message := range a.Messages[max(0, len(a.Messages)-shown):] {
		method, params := gjson.Get(message.JSON, "method").Str, gjson.Get(text.Head(message.JSON, 2000), "params")
		switch method {
		case "notifications/progress":
			progress = params
		case "notifications/message":
			others = append(others, params.Get("level").Str+": "+params.Get("data").String())
		default:
			others = append(others, method+" "+params.Raw)
		}
	}
	if progress.Exists() {
		s.gap()
		s.progress(progress)
	}
	if others != nil {
		s.heading("From the server, meanwhile")
		s.aside(strings.Join(others, "\n"))
	}
}

func (s *Sheet) progress(params gjson.Result) {
	done, total := params.Get("progress").Float(), params.Get("total").Float()
	bar, count := "", fmt.Sprintf("progress %g", done)
	if cells := min(s.Width/2, 30); total > 0 {
		full := max(0, min(cells, int(done/total*float64(cells))))
		bar = text.Theme.Accent.Render(strings.Repeat("█", full)) + faint(strings.Repeat("░", cells-full)) + " "
		count = fmt.Sprintf("%g/%g", done, total)
	}
	s.rows(bar + count)
	s.aside(params.Get("message").Str)
}

// task shows how far the task that a call has become has got.
func (s *Sheet) task(t *chain.Task) {
	if t == nil {
		return
	}
	s.heading("Run as a task")
	s.fields(report.TaskFields(t))
}
