package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	tasksExtension = "io.modelcontextprotocol/tasks"
	exportTool     = "export_notes"
	exportStage    = 700 * time.Millisecond
	taskLifetime   = time.Hour
)

func exportStages() []string { return []string{"collecting", "formatting", "packing"} }

// An export is a task of the tasks extension, which the SDK lacks. The clock alone moves it on.
type export struct {
	id          string
	owner       *connection
	created     time.Time
	result      *mcp.CallToolResult
	cancelledAt atomic.Pointer[time.Time]
}

// taskState is a task as the extension describes it.
type taskState struct {
	ResultType   string              `json:"resultType"`
	ID           string              `json:"taskId"`
	Status       string              `json:"status"`
	Message      string              `json:"statusMessage,omitempty"`
	Created      time.Time           `json:"createdAt"`
	Updated      time.Time           `json:"lastUpdatedAt"`
	TTL          int64               `json:"ttlMs"`
	PollInterval int64               `json:"pollIntervalMs"`
	Result       *mcp.CallToolResult `json:"result,omitempty"`
}

func (e *export) state(resultType string) taskState {
	stages := exportStages()
	done := min(int(time.Since(e.created)/exportStage), len(stages))
	state := taskState{
		ResultType: resultType, ID: e.id, Created: e.created, Updated: e.created.Add(time.Duration(done) * exportStage),
		TTL: taskLifetime.Milliseconds(), PollInterval: exportStage.Milliseconds() / 2,
	}
	cancelledAt := e.cancelledAt.Load()
	switch {
	case cancelledAt != nil:
		state.Status, state.Updated = "cancelled", *cancelledAt
	case done == len(stages):
		state.Status, state.Result = "completed", e.result
	default:
		state.Status, state.Message = "working", stages[done]
	}
	return state
}

// exportNotes answers at once, for a client that does not take tasks.
func (b *notebook) exportNotes(_ context.Context, c call[struct{}]) (*mcp.CallToolResult, error) {
	return b.exported(c.access), nil
}

func (b *notebook) exported(caller *access) *mcp.CallToolResult {
	ids, err := b.list(caller)
	if err != nil {
		result := textResult(err.Error())
		result.IsError = true
		return result
	}
	return textResult(fmt.Sprintf("export done; notes within reach: %d", len(ids)))
}

func (v *visit) isAboutTask() bool { return strings.HasPrefix(v.rpc.Method, "tasks/") }

// takesAsTask reports whether a request is one of the extension's, or a call that becomes a task.
func (s *Server) takesAsTask(v *visit) bool {
	declared := v.member("_meta", mcp.MetaKeyClientCapabilities, "extensions", tasksExtension) != nil
	return s.opts.Era == Modern && declared && (v.tool == exportTool || v.isAboutTask())
}

func (s *Server) serveTask(v *visit) {
	if v.tool == exportTool {
		e := &export{id: strings.ToLower(rand.Text()), owner: v.access.grant.connection, created: time.Now().UTC(), result: s.notes.exported(v.access)}
		s.exports.put(e.id, e)
		time.AfterFunc(taskLifetime, func() { s.exports.take(e.id) })
		v.reply(e.state("task"))
		return
	}
	e := s.exports.get(v.param("taskId"))
	if e == nil || e.owner != v.access.grant.connection {
		v.fail(http.StatusOK, jsonrpc.CodeInvalidParams, "Task not found")
		return
	}
	acknowledgement := map[string]string{"resultType": "complete"}
	switch v.rpc.Method {
	case "tasks/get":
		v.reply(e.state("complete"))
	case "tasks/update": // An export asks nothing, and answers to what was not asked are ignored.
		v.reply(acknowledgement)
	case "tasks/cancel":
		if e.state("").Status == "working" {
			e.cancelledAt.Store(new(time.Now().UTC()))
		}
		v.reply(acknowledgement)
	default:
		v.fail(http.StatusNotFound, jsonrpc.CodeMethodNotFound, "Method not found")
	}
}

func (v *visit) reply(result any) {
	sendJSON(v.w, http.StatusOK, rpcReply{Version: "2.0", ID: v.rpc.ID.Raw(), Result: result})
}
