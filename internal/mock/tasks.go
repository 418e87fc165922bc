package mock

import (
	"net/http"

	"github.com/tidwall/gjson"
)

// TaskID is the id of the mock's one task.
const TaskID = "task-51"

const taskMembers = `"taskId":"` + TaskID + `","createdAt":"2026-01-02T03:04:05Z","lastUpdatedAt":"2026-01-02T03:04:05Z"`

// Task describes a task of the 2026-07-28 extension. Its further members come first, where they win. Each ends in a comma.
func Task(status, members string) http.HandlerFunc {
	return Answer(`{` + members + `"resultType":"complete","status":"` + status + `","ttlMs":null,` + taskMembers + `}`)
}

// TaskHandle answers a call with a new task.
func TaskHandle() http.HandlerFunc {
	return Answer(`{"resultType":"task","status":"working","ttlMs":null,` + taskMembers + `}`)
}

// TaskDone describes a task that has its result.
func TaskDone() http.HandlerFunc { return Task("completed", `"result":`+Done+`,`) }

// WithTasks makes the server speak 2026-07-28, and answer every call with a task that is done at the second poll.
func (s *Server) WithTasks() *Server {
	const capabilities = `{"tools":{},"extensions":{"io.modelcontextprotocol/tasks":{}}}`
	s.On("server/discover", Answer(`{`+Cacheable+`,"supportedVersions":["2026-07-28"],"capabilities":`+capabilities+`}`))
	s.On("tools/list", Answer(`{`+Cacheable+`,`+Tools[1:]))
	s.On("tools/call", TaskHandle())
	s.On("tasks/get", InTurn(Task("working", ""), TaskDone()))
	s.On("tasks/update", Answer(`{"resultType":"complete"}`))
	return s.On("tasks/cancel", Answer(`{"resultType":"complete"}`))
}

// LegacyTask is the JSON of a 2025-11-25 task.
func LegacyTask(status string) string {
	return `{"status":"` + status + `","ttl":null,` + taskMembers + `}`
}

// WithLegacyTasks gives the server a session, and one tool, t, that requires a 2025-11-25 task. That is done at the second poll.
func (s *Server) WithLegacyTasks() *Server {
	const capabilities = `{"tools":{},"tasks":{"cancel":{},"requests":{"tools":{"call":{}}}}}`
	s.On("initialize", Answer(`{"protocolVersion":"2025-11-25","capabilities":`+capabilities+`}`, "Mcp-Session-Id", "session-0123456789"))
	s.On("tools/list", OneTool(`"inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}`))
	s.On("tools/call", func(w http.ResponseWriter, r *http.Request) {
		if !gjson.Get(BodyOf(r), "params.task").IsObject() {
			RPCError(200, -32601, "This tool requires a task")(w, r)
			return
		}
		Answer(`{"task":`+LegacyTask("working")+`}`)(w, r)
	})
	s.On("tasks/get", InTurn(Answer(LegacyTask("working")), Answer(LegacyTask("completed"))))
	s.On("tasks/result", Answer(Done))
	return s.On("tasks/cancel", Answer(LegacyTask("cancelled")))
}

// PageRequest is the params of a URL elicitation.
func PageRequest(url string) string {
	return `{"mode":"url","message":"Link your account.","elicitationId":"e1","url":"` + url + `"}`
}

// Asking sends an input_required result with one request, whose key is q.
func Asking(method, params string) http.HandlerFunc {
	return Answer(`{"resultType":"input_required","inputRequests":{"q":{"method":"` + method + `","params":` + params + `}}}`)
}

// AskingOnStream sends a request of the server's own, as before 2026-07-28, and then the result.
func AskingOnStream(method, params string) http.HandlerFunc {
	return Streaming(`data: {"jsonrpc":"2.0","id":"q","method":"`+method+`","params":`+params+"}\n\ndata: @\n\n", Done)
}

// RequiringVisit sends 2025-11-25's error for a page that must be visited first.
func RequiringVisit(url string) http.HandlerFunc {
	return Send(200, `{"jsonrpc":"2.0","id":null,"error":{"code":-32042,"message":"Visit first","data":{"elicitations":[`+PageRequest(url)+`]}}}`)
}
