package rules

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const mcpTasks = "MCP Tasks extension (SEP-2663); MCP 2025-11-25 Tasks"

// taskRules cover a call that the server runs as a task.
func taskRules() []Rule {
	return family(Rule{Step: trace.StepCall, Owner: trace.MCPServer, Source: mcpTasks}, []Rule{{
		ID:      "task-invalid",
		Summary: "The server describes a task so that no client can follow it, or get its result.",
		Fix:     "Send a taskId and one of the five statuses. From 2026-07-28 on, a completed task holds its result, and a failed one its JSON-RPC error.",
		Needs:   needs{haltedOnReply, invalidResult(chain.ErrTaskInvalid)},
		Check: func(e *evidence) *match {
			reason := strings.TrimPrefix(e.Call.Invalid.Error(), chain.ErrTaskInvalid.Error())
			return &match{Cause: "The task of " + e.Call.Name + " cannot be followed" + reason + ". The call was not sent again."}
		},
	}, {
		ID:      "task-cancelled",
		Summary: "A task ends as cancelled, so the call has no result.",
		Fix:     "Look for the task's id in the server's log. Its work may be partly done, so the call was not sent again.",
		Needs:   needs{haltedOnReply, invalidResult(chain.ErrTaskCancelled), not(cancelAsked)},
		Check: func(e *evidence) *match {
			return &match{Cause: "Task " + e.Attempt.Task.ID + " was cancelled, and not by this client.", Seen: e.Attempt.Task.Message}
		},
	}, {
		ID:      "task-lost",
		Summary: "The server gives out a task, and then answers a request about it with an error.",
		Fix:     "Store a task where every replica finds it, before its id is sent, and keep it until its time to live is over.",
		Needs:   needs{finished, ranAsTask, func(e *evidence) bool { return e.Attempt.Task.Lost }}, Explains: ids{"internal-error", "own-call-failed"},
		Harmless: always, Check: taskLost,
	}, {
		ID: "task-timeout", Owner: trace.Settings, Source: ownLimits,
		Summary: "A task does not end within --task-timeout.",
		Fix:     "Allow more time with --task-timeout. If the task should be done by now, look for its id in the server's log.",
		Needs:   needs{haltedBy(trace.HaltTaskTimeout), ranAsTask},
		Check: func(e *evidence) *match {
			task := e.Attempt.Task
			m := &match{Cause: "Task " + task.ID + " was still " + string(task.Status) + " after " + e.Halt.Detail + ".", Seen: task.Message}
			if task.CancelAsked {
				m.Cause += " The server was asked to cancel it."
			}
			return m
		},
	}, {
		ID: "task-left-running", Severity: trace.Warning, Owner: trace.Settings,
		Summary: "The call has stopped, but its task has neither ended nor been cancelled.",
		Fix:     "Ask how the task stands before you repeat the call, or its work may be done twice.",
		Needs:   needs{halted, ranAsTask, not(cancelAsked)},
		Check: func(e *evidence) *match {
			task := e.Attempt.Task
			if task.Settled || task.Status.IsFinal() {
				return nil
			}
			return &match{Cause: describeLeftTask(task)}
		},
	}, {
		ID: "task-fields-invalid", Severity: trace.Warning,
		Summary: "A task can be followed, but lacks a required member or has one of the wrong type, so strict clients will refuse it.",
		Fix:     "Send createdAt and lastUpdatedAt as ISO 8601 times, and ttlMs as a number or null. In 2025-11-25, its name is ttl.",
		Needs:   needs{ranAsTask, not(invalidResult(chain.ErrTaskInvalid))},
		Check: func(e *evidence) *match {
			return listing("Strict clients will refuse the task: %s.", taskProblems(e.Attempt.Task))
		},
	}, {
		ID: "tasks-undeclared", Severity: trace.Warning, At: steps{trace.StepTools, trace.StepCall},
		Summary: "The server runs a tool as a task, or requires that, without declaring tasks in its capabilities.",
		Fix:     `Add "extensions": {"` + chain.TasksExtension + `": {}} to its capabilities, or in 2025-11-25 "tasks": {"requests": {"tools": {"call": {}}}}.`,
		Needs:   needs{sessionOpen, func(e *evidence) bool { return !e.Session.Presumed() && !e.Session.OffersTasks() }},
		Check: func(e *evidence) *match {
			switch {
			case ranAsTask(e):
				return &match{Cause: "The server answers with a task, but its capabilities do not declare tasks."}
			case e.Step == trace.StepTools && e.Session.Version == chain.LatestLegacy:
				m := toolsThat(e, "Requiring a task, which no client may ask of a server that does not declare tasks: %s.", chain.Tool.NeedsTask)
				if m != nil {
					m.Step = trace.StepTools
				}
				return m
			}
			return nil
		},
	}})
}

// TaskLeftRunning is the finding for a task that nobody follows any more.
func TaskLeftRunning(task *chain.Task) trace.Finding {
	return Reported("task-left-running", describeLeftTask(task), 0)
}

func describeLeftTask(task *chain.Task) string {
	params, _ := json.Marshal(map[string]string{"taskId": task.ID}) // Any string encodes.
	return "Task " + task.ID + " may still be running. A tasks/get request with " + string(params) + " says how it stands."
}

func ranAsTask(e *evidence) bool { return e.Attempt.Task != nil }

func cancelAsked(e *evidence) bool { return ranAsTask(e) && e.Attempt.Task.CancelAsked }

func taskLost(e *evidence) *match {
	m := &match{
		Cause: "The server gave out task " + e.Attempt.Task.ID + ", and answers " + e.RPC.Method + " for it with an error. Its work may have been done.",
		Seen:  e.Answer, Expected: "the task's status",
	}
	switch {
	case e.Call.FailedWith(parse.CodeMethodNotFound):
		m.Fix = "Implement " + e.RPC.Method + ", or answer the call with its result."
	case e.RPC.Method != chain.GetTask || !e.Call.FailedWith(parse.CodeInvalidParams):
		m.Fix = readLog
	default:
		m.Basis, m.Suspects = trace.Suspected, []trace.Suspect{{
			Cause: "Tasks are kept in the memory of one process or session, and the poll reached another.",
			Fix:   "Keep tasks in a store that all replicas share, or route by the Mcp-Name header, which holds the task's id.",
			Check: "Make the call on a single instance, without a restart.",
		}, {
			Cause: "The task was deleted when its time to live ran out.",
			Fix:   "Give it a time to live that outlasts the work.",
			Check: "Add the task's time to live to its createdAt, and compare that with the time of the poll.",
		}}
	}
	return m
}

// taskProblems lists the lesser faults in the latest account of a task.
func taskProblems(task *chain.Task) (problems []string) {
	account := gjson.Parse(task.JSON)
	ttl, interval := "ttl", "pollInterval"
	if task.Modern {
		ttl, interval = "ttlMs", "pollIntervalMs"
	}
	for _, name := range []string{"createdAt", "lastUpdatedAt"} {
		if !startsWithDate(account.Get(name).Str) {
			problems = append(problems, name+" is "+asGiven(account.Get(name)))
		}
	}
	if !isMilliseconds(account.Get(ttl)) && account.Get(ttl).Raw != "null" {
		problems = append(problems, ttl+" is "+asGiven(account.Get(ttl)))
	}
	if account.Get(interval).Exists() && !isMilliseconds(account.Get(interval)) {
		problems = append(problems, interval+" is "+asGiven(account.Get(interval)))
	}
	return problems
}

// startsWithDate leaves the rest unchecked, since ISO 8601 has many ways to write a time of day.
func startsWithDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	return err == nil
}

// asGiven quotes a member's JSON, or says that there is none.
func asGiven(value gjson.Result) string {
	if !value.Exists() {
		return "missing"
	}
	return diagnose.Clip(value.Raw, 60)
}
