package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

const maxFailedPolls = 3 // in a row

// follower follows a task to its end. It outlasts an attempt, since a token may have to be renewed on the way.
type follower struct {
	*Client
	declared chain.Capabilities // by the call, and so by each request about its task
	patience time.Duration      // for the whole task
	waited   time.Duration      // in earlier attempts
	answered []string           // the keys of the input requests, which later polls may repeat
}

// newFollower waits no longer for a call of mcpwalk's own than for any reply.
func (c *Client) newFollower(leg *wire.Leg, call *chain.Exchange) *follower {
	f := &follower{Client: c, declared: call.Declared(), patience: c.TaskTimeout}
	if !leg.Attempt().IsUsersCall() {
		f.patience = min(f.patience, leg.Timeout)
	}
	return f
}

// follow polls until the record has the call's answer. It returns the exchange that stands for the call.
// A task that mcpwalk gives up of its own accord is cancelled.
func (f *follower) follow(ctx context.Context, leg *wire.Leg) (*chain.Exchange, error) {
	if f.patience == 0 {
		return leg.Exchange(leg.Attempt().Call.Exchange), nil
	}
	began, personBefore := time.Now(), leg.Attempt().Person
	waited := func() time.Duration { return f.waited + time.Since(began) - (leg.Attempt().Person - personBefore) }
	err := f.poll(ctx, leg, func() time.Duration { return f.patience - waited() })
	f.waited = waited()
	if err != nil {
		f.cancelTask(ctx, leg)
	}
	call := leg.Attempt().Call
	if call == nil {
		return nil, err
	}
	return leg.Exchange(call.Exchange), err
}

// poll returns no error when the latest reply says how the call stands, be that a result or a refusal.
func (f *follower) poll(ctx context.Context, leg *wire.Leg, timeLeft func() time.Duration) error {
	var failures int
	var retryAfter time.Duration
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		task := leg.Attempt().Task
		if !task.Status.IsFinal() || failures > 0 {
			wire.Sleep(ctx, min(max(task.Interval, pause, retryAfter), timeLeft()))
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		x, err := f.advance(ctx, leg)
		retryAfter, _ = access.RetryAfter(x)
		switch {
		case err != nil:
			return err
		case leg.Attempt().Task.Settled:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case x.Call.Ending == trace.CallOK, isStillAtWork(leg.Attempt().Task, x):
			failures = 0
		case x.Outage() && failures+1 < maxFailedPolls: // Asking again changes nothing on the server.
			failures++
		default:
			return nil
		}
		if timeLeft() <= 0 {
			return &trace.Halt{Kind: trace.HaltTaskTimeout, Detail: f.patience.String()}
		}
	}
}

// isStillAtWork reports whether tasks/result, which blocks until the task ends, has outlasted the time for one request.
func isStillAtWork(task *chain.Task, x *chain.Exchange) bool {
	isUnanswered := x.Call.Unread != nil && (failedBy(x, trace.FailTimeout) || x.OK())
	return x.RPC.Method == chain.TaskResult && isUnanswered && !task.Status.IsFinal()
}

// advance asks how the task stands, and does what that calls for. It returns the last exchange.
func (f *follower) advance(ctx context.Context, leg *wire.Leg) (*chain.Exchange, error) {
	x, err := f.ask(ctx, leg, chain.GetTask, nil)
	task := leg.Attempt().Task
	switch {
	case err != nil, task.Settled, x.Call.Ending != trace.CallOK, task.Status == chain.TaskWorking:
		return x, err
	case !task.Modern: // The server's questions come on the stream of this request, and then its result.
		return f.ask(ctx, leg, chain.TaskResult, nil)
	}
	open := slices.DeleteFunc(chain.InputRequests(task.JSON), func(r chain.ServerRequest) bool { return slices.Contains(f.answered, r.Key) })
	if len(open) == 0 {
		return x, nil
	}
	if len(f.answered)+len(open) > maxTaskQuestions {
		return x, limitHalt("%d requests for input in one task", maxTaskQuestions)
	}
	responses, err := f.answerAll(ctx, leg, f.declared, open)
	if err != nil {
		return x, err
	}
	x, err = f.ask(ctx, leg, chain.UpdateTask, responses)
	if x.Call.Ending == trace.CallOK {
		for _, request := range open {
			f.answered = append(f.answered, request.Key)
		}
	}
	return x, err
}

// ask sends a request about the task.
func (f *follower) ask(ctx context.Context, leg *wire.Leg, method string, responses map[string]json.RawMessage) (*chain.Exchange, error) {
	params := map[string]json.RawMessage{"taskId": encoded(leg.Attempt().Task.ID)}
	if responses != nil {
		params["inputResponses"] = encoded(responses)
	}
	if f.declared != "" {
		params["_meta"] = encoded(map[string]json.RawMessage{chain.CapabilitiesKey: json.RawMessage(f.declared)})
	}
	x := f.send(ctx, leg, Request{Method: method, Params: wire.Encode(params)})
	return x, f.halt()
}

// cancelTask tells the server that nobody waits for the task, even after an interrupt.
func (f *follower) cancelTask(parent context.Context, leg *wire.Leg) {
	task := leg.Attempt().Task
	isOffered := task.Modern || gjson.Get(leg.State().Session.Capabilities, "tasks.cancel").Exists()
	if task.Status.IsFinal() || !isOffered {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(parent), cancelPatience)
	defer stop()
	_, _ = f.ask(ctx, leg, chain.CancelTask, nil) // The record shows whether it was taken.
}
