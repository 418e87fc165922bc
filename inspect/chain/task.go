package chain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// TaskStatus is how far a task has got.
type TaskStatus string

// The statuses of a task, in both of its versions.
const (
	TaskWorking       TaskStatus = "working"
	TaskInputRequired TaskStatus = "input_required"
	TaskCompleted     TaskStatus = "completed"
	TaskFailed        TaskStatus = "failed"
	TaskCancelled     TaskStatus = "cancelled"
)

// IsFinal reports whether the task has stopped for good.
func (s TaskStatus) IsFinal() bool {
	return s == TaskCompleted || s == TaskFailed || s == TaskCancelled
}

// The requests about a task. Only 2025-11-25 has tasks/result, and only the extension has tasks/update.
const (
	GetTask    = "tasks/get"
	TaskResult = "tasks/result"
	UpdateTask = "tasks/update"
	CancelTask = "tasks/cancel"
)

// taskResultType marks a result that is a task's handle.
const taskResultType = "task"

// Why a task gives no result.
var (
	ErrTaskInvalid   = errors.New("the task is invalid")
	ErrTaskCancelled = errors.New("the server cancelled the task")
)

// Task is a call that the server works on by itself, as last seen. It never changes: each reply makes a new one.
type Task struct {
	ID       string
	Status   TaskStatus
	Message  string
	Interval time.Duration // between polls, as the server asks; zero if it does not
	JSON     string        // the server's latest account of it
	Modern   bool          // it is the extension's, and not 2025-11-25's

	Polls       int          // the tasks/get requests that were answered
	History     []TaskStatus // each status that it has moved to
	Settled     bool         // the call has its answer
	Lost        bool         // the server has answered a poll with an error
	CancelAsked bool         // the server has acknowledged tasks/cancel

	handle *Call    // the reply that created it
	sender *Attempt // that made the call
}

// handleOf returns the task that a reply to a tool call creates, if it creates one.
func handleOf(x *Exchange, c *Call) gjson.Result {
	switch {
	case c.Method != "tools/call":
	case x.IsModern() && c.ResultType == taskResultType && x.Declared().HasExtension(TasksExtension):
		return gjson.Parse(c.Reply.Result)
	case !x.IsModern() && gjson.Get(x.RPC.Params, "task").IsObject():
		return gjson.Get(c.Reply.Result, "task")
	}
	return gjson.Result{}
}

// updated returns the task as the server now describes it.
func (t Task) updated(account gjson.Result) *Task {
	const longestInterval = 24 * time.Hour
	interval := account.Get("pollInterval")
	if t.Modern {
		interval = account.Get("pollIntervalMs")
	}
	if interval.Num > 0 {
		t.Interval = time.Duration(min(interval.Num, float64(longestInterval.Milliseconds()))) * time.Millisecond
	}
	status := TaskStatus(account.Get("status").Str)
	if status != t.Status {
		t.History = append(slices.Clip(t.History), status)
	}
	t.Status, t.Message, t.JSON = status, account.Get("statusMessage").Str, account.Raw
	return &t
}

// checkTask says why nobody could follow a task from this account of it.
func checkTask(account gjson.Result) error {
	status := TaskStatus(account.Get("status").Str)
	switch {
	case account.Get("taskId").Str == "":
		return fmt.Errorf("%w: it has no taskId string", ErrTaskInvalid)
	case !status.IsFinal() && status != TaskWorking && status != TaskInputRequired:
		return fmt.Errorf("%w: its status is %s", ErrTaskInvalid, cmp.Or(account.Get("status").Raw, "missing"))
	}
	return nil
}

// IsAbout reports whether a request asks after the task. A nil Task has no such request.
func (t *Task) IsAbout(request parse.Message) bool {
	return t != nil && strings.HasPrefix(request.Method, "tasks/") && gjson.Get(request.Params, "taskId").Str == t.ID
}

// takeCall makes an exchange's reply the attempt's. While a task runs, the call stands as its handle.
// The reply that ends the task, or that fails, becomes the call's own, so that it is judged and shown like any other.
func (w *Walk) takeCall(a *Attempt, x *Exchange) {
	switch {
	case a.Task.IsAbout(x.RPC):
		a.followTask(x)
	case x.Call.IsHandle && a.Step == trace.StepCall:
		account := handleOf(x, x.Call)
		a.Call = x.Call
		a.Task = Task{ID: account.Get("taskId").Str, Modern: x.IsModern(), handle: x.Call, sender: a}.updated(account)
	default:
		a.Call = x.Call
		return
	}
	w.task = a.Task
}

func (a *Attempt) followTask(x *Exchange) {
	task, call := *a.Task, x.Call
	a.Task = &task
	switch {
	case call.Method == CancelTask:
		task.CancelAsked = call.Ending == trace.CallOK
		return
	case call.Ending == trace.CallFailed, call.Challenge != nil && (call.Method != TaskResult || !x.OK()):
	case call.Method == TaskResult: // A challenge in this result is the tool's own, and a new token would not change it.
		task.Settled = true
		a.Task = task.concludedBy(call)
	case call.Ending == trace.CallRPCError:
		task.Settled, task.Lost = true, true
	case call.Method == UpdateTask:
		a.Call = task.handle
		return
	default:
		task.Polls++
		a.Task = task.updated(gjson.Parse(call.Reply.Result))
		a.Task.Settled = a.Task.settle(call)
		if !a.Task.Settled {
			a.Call = task.handle
			return
		}
	}
	call.Method, call.Name, call.Arguments = task.handle.Method, task.handle.Name, task.handle.Arguments
	a.Call = call
}

// concludedBy gives the task the status that its result implies, if no poll has shown its end.
func (t Task) concludedBy(result *Call) *Task {
	if t.Status.IsFinal() {
		return &t
	}
	t.Status, t.Message = TaskFailed, ""
	if result.Ending == trace.CallOK {
		t.Status = TaskCompleted
	}
	t.History = append(slices.Clip(t.History), t.Status)
	return &t
}

// settle puts the task's outcome in place of a poll's reply. It reports whether the poll has brought one.
func (t *Task) settle(poll *Call) bool {
	account := gjson.Parse(t.JSON)
	result, failure := account.Get("result"), parse.ReadError(account.Get("error"))
	invalid := checkTask(account)
	switch {
	case invalid != nil:
	case t.Status == TaskCancelled:
		invalid = ErrTaskCancelled
	case !t.Status.IsFinal() || !t.Modern:
		return false
	case t.Status == TaskCompleted && result.IsObject():
		poll.Reply.Result = result.Raw
		if result.Get("isError").Bool() {
			poll.Ending = trace.CallIsError
		}
		return true
	case t.Status == TaskCompleted:
		invalid = fmt.Errorf("%w: it is completed, but has no result", ErrTaskInvalid)
	case failure != nil:
		poll.Reply.Result, poll.Reply.Error, poll.Ending = "", failure, trace.CallRPCError
		return true
	default:
		invalid = fmt.Errorf("%w: it has failed, but has no JSON-RPC error", ErrTaskInvalid)
	}
	poll.Ending, poll.Invalid, poll.failure = trace.CallFailed, invalid, invalid.Error()
	return true
}

// LatestTask is the last one that a call of this login has become, or nil.
func (s State) LatestTask() *Task { return s.task }

// LastSeen sums up a task that has given no answer.
func (t *Task) LastSeen() string { return "a task, last seen " + string(t.Status) }

// Course lists the statuses that the task has been through, with the middle left out of a long list.
func (t *Task) Course() string {
	const shown = 3 // at each end
	var names []string
	for _, status := range t.History {
		names = append(names, string(status))
	}
	if len(names) > 2*shown {
		names = slices.Concat(names[:shown], []string{"…"}, names[len(names)-shown:])
	}
	return strings.Join(names, " → ")
}

// TakesTasks reports whether a 2025-11-25 server runs tool calls as tasks. A nil Session does not.
func (s *Session) TakesTasks() bool {
	return s != nil && !s.IsModern() && gjson.Get(s.Capabilities, "tasks.requests.tools.call").Exists()
}

// OffersTasks reports whether the server declares tasks, in either era.
func (s *Session) OffersTasks() bool {
	return s.TakesTasks() || s.IsModern() && Capabilities(s.Capabilities).HasExtension(TasksExtension)
}

// NeedsTask reports whether a 2025-11-25 client must ask for a task when it calls the tool.
func (t Tool) NeedsTask() bool { return gjson.Get(t.JSON, "execution.taskSupport").Str == "required" }
