package rules_test

import (
	"net/http"
	"time"

	. "mcpwalk/internal/mock"
)

func withTasks(r *rig)       { r.mock.WithTasks() }
func withLegacyTasks(r *rig) { r.mock.WithLegacyTasks() }

func taskCases() []row {
	once := posts("tools/call", 1)
	polled := func(name string, polls ...http.HandlerFunc) row {
		return when(name, open, withTasks, calling("write", ""), on("tasks/get", InTurn(polls...))).and(once)
	}
	legacy := func(name string, setups ...setup) row {
		return when(name, append([]setup{open, withLegacyTasks, calling("t", "")}, setups...)...).and(once)
	}
	working, badGateway := Task("working", ""), Send(502, "")
	briefly := func(r *rig) { r.config.TaskTimeout = new(time.Millisecond) }
	return []row{
		polled("a task that completes", working, TaskDone()).and(posts("tasks/get", 2)).and(posts("tasks/cancel", 0)),
		polled("a task that outlasts an outage", badGateway, working, badGateway, badGateway, TaskDone()),
		polled("a task that fails", Task("failed", `"error":{"code":-32000,"message":"disk full"},`)),
		polled("a completed task without a result", Task("completed", "")).fails("call task-invalid").saying("has no result").alsoInItsHAR(),
		polled("a failed task without an error", Task("failed", "")).fails("call task-invalid").saying("no JSON-RPC error"),
		polled("a task with an unknown status", Task("running", "")).fails("call task-invalid").saying(`"running"`),
		polled("a task that the server cancels", Task("cancelled", `"statusMessage":"shutting down",`)).
			fails("call task-cancelled").saying(TaskID, "shutting down").alsoInItsHAR(),
		polled("a task that is not found", working, RPCError(200, -32602, "Task not found")).fails("call task-lost").saying("Task not found", "replicas").alsoInItsHAR(),
		polled("a server without tasks/get", RPCError(404, -32601, "Method not found")).fails("call task-lost").saying("Implement tasks/get"),
		polled("a task behind a dead gateway", badGateway).fails("call bad-gateway").warns("task-left-running").and(posts("tasks/get", 3)),
		polled("a task with sloppy members", Task("completed", `"result":`+Done+`,"createdAt":1767323045,"ttlMs":"60",`)).
			warns("task-fields-invalid").saying("createdAt is 1767323045", `ttlMs is "60"`),
		polled("a task that asks for sampling", Task("input_required", `"inputRequests":{"q":{"method":"sampling/createMessage"}},`)).
			fails("call capability-undeclared").and(posts("tasks/cancel", 1)),
		when("a handle without an id", open, withTasks, calling("write", ""), on("tools/call", Answer(`{"resultType":"task"}`))).
			fails("call task-invalid").saying("no taskId").and(once),
		when("a task that takes too long", open, withTasks, briefly, calling("write", ""), on("tasks/get", working)).
			fails("call task-timeout").saying("still working after 1ms", "asked to cancel").without("task-left-running").and(once).and(posts("tasks/cancel", 1)),
		when("a task from a server that declares none", open, withTasks, modern, calling("write", "")).warns("tasks-undeclared"),
		when("a task for check's own call", withTasks).and(posts("tasks/get", 2)),

		legacy("an earlier era's task").and(posts("tasks/result", 1)),
		legacy("an earlier era's task that takes too long", briefly, on("tasks/get", Answer(LegacyTask("working")))).
			fails("call task-timeout").and(posts("tasks/cancel", 1)).and(posts("notifications/cancelled", 0)),
		legacy("an earlier era's task whose result asks for a login", on("tasks/result", Answer(`{"isError":true,"content":[],"_meta":{"mcp/www_authenticate":["Bearer"]}}`))).
			warns("call-not-resent").and(posts("tasks/result", 1)),
		when("a tool that requires a task of a server that declares none", withLegacyTasks, withSessions).warns("tasks-undeclared").saying(": t."),
	}
}
