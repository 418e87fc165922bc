package report

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// taskDocument is the task that a call has become, as last seen.
type taskDocument struct {
	ID          string           `json:"id"`
	Status      chain.TaskStatus `json:"status"`
	Message     string           `json:"message,omitempty"`
	Polls       int              `json:"polls"`
	CancelAsked bool             `json:"cancel_asked,omitempty"`
}

// newTaskDocument returns nil for an attempt that is nil or has no task.
func newTaskDocument(a *chain.Attempt) *taskDocument {
	if a == nil || a.Task == nil {
		return nil
	}
	return &taskDocument{a.Task.ID, a.Task.Status, a.Task.Message, a.Task.Polls, a.Task.CancelAsked}
}

// TaskFields describes a task. It is not escaped.
func TaskFields(t *chain.Task) parse.Fields {
	course, polls := t.Course(), strconv.Itoa(t.Polls)
	if t.CancelAsked {
		course += "; asked to cancel"
	}
	if t.Interval > 0 {
		polls += ", at least " + t.Interval.String() + " apart"
	}
	return parse.Pairs("taskId", t.ID, "status", course, "statusMessage", t.Message, "polls", polls)
}

// taskNews tells of a task whenever a reply changes its status or its message.
func (p *progress) taskNews(e trace.Event) []string {
	const longestRead = 64 << 10 // A longer reply is a result, which gets its own line.
	var id int
	var events []parse.Event
	switch {
	case e.Message != nil:
		id, events = e.Message.Exchange, []parse.Event{{Data: e.Message.JSON}}
	case len(e.Response.Body) > longestRead:
	case e.Response.IsStream():
		id, events = e.Response.ID, new(parse.Stream).Read(e.Response.Body, true)
	default:
		id, events = e.Response.ID, []parse.Event{{Data: e.Response.Body}}
	}
	x := p.walk.Exchange(id)
	if x == nil || x.Step != trace.StepCall || x.Purpose != trace.ForMCP || len(events) == 0 {
		return nil
	}
	news := describeTask(x.RPC.Method, events[len(events)-1].Data)
	if news == "" || news == p.task {
		return nil
	}
	p.task = news
	return []string{"  " + text.Theme.Faint.Render("… "+text.Clip(news, progressWidth))}
}

func describeTask(method, response string) string {
	switch method {
	case chain.CancelTask:
		if gjson.Get(response, "result").Exists() {
			return "asked the server to cancel the task"
		}
	case chain.GetTask:
		task := gjson.Get(response, "result")
		if task.Get("taskId").Exists() {
			return dotted("task "+task.Get("taskId").String(), task.Get("status").Str, task.Get("statusMessage").Str)
		}
	case "tools/call":
		id := cmp.Or(gjson.Get(response, "result.taskId").Str, gjson.Get(response, "result.task.taskId").Str)
		if id != "" {
			return dotted("task "+id, "created")
		}
	}
	return ""
}

// Caution says how a URL could pass for another site's, or returns "".
func Caution(url string) string {
	parsed := parse.URL(url)
	host := strings.ToLower(parsed.Hostname())
	switch {
	case parsed.User != nil:
		return "What stands before the @ is not the site."
	case strings.Contains("."+host, ".xn--"), strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }):
		return "The site's name has letters beyond ASCII, which can imitate another name."
	}
	return ""
}
