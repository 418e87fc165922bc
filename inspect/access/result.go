// Package access holds what repeated calls show about who may do what: a scenario's
// rows, a grid's cells, a watch's changes and the statistics of timings. It does no I/O.
package access

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

const maxDetail = 8 << 10

// Read finds a call's result in the events that making it added to the log.
// It also returns the whole detail as the server gave it.
func Read(events []trace.Event) (r trace.Result, given string) {
	walk := chain.Reduce(events)
	if len(walk.Attempts) == 0 {
		return trace.Result{Outcome: trace.CallFailed, Detail: "nothing was sent"}, ""
	}
	a := walk.Attempts[len(walk.Attempts)-1]
	r = trace.Result{At: a.At, Took: WireTime(a), Outcome: trace.CallFailed, Attempt: a.ID, Detail: "stopped at the " + string(a.Step) + " step"}
	if call := answerOf(a); call != nil {
		r.Outcome, r.Status, r.Detail, r.Exchange = call.Ending, call.Status, a.Call.Detail(), call.Exchange
		given = call.Detail()
	} else if verdict := walk.Verdict(); verdict != nil {
		r.Detail, r.Exchange = r.Detail+": "+verdict.Cause, verdict.Exchange
	}
	r.Detail = strings.Clone(r.Detail[:min(len(r.Detail), maxDetail)]) // A slice would keep the whole reply in memory.
	return r, given
}

// answerOf is the server's answer to a call, or nil. A challenge at an earlier step, such as a new handshake, counts as one.
func answerOf(a *chain.Attempt) *chain.Call {
	call := a.Result()
	if call == nil || call.Challenge != nil {
		return call
	}
	if unfinished := a.Halt != nil && call.Ending == trace.CallOK; unfinished || a.Step != trace.StepCall {
		return nil
	}
	return call
}

// WireTime is how long an attempt's own requests took, without mcpwalk's work on them.
func WireTime(a *chain.Attempt) (total time.Duration) {
	for _, x := range a.Exchanges {
		if x.Call != nil && x.Response.Status == http.StatusAccepted {
			return a.Elapsed // the response came on a stream
		}
		if !x.Purpose.Aside() {
			total += x.Response.Timing.Total
		}
	}
	return total
}

// Denied reports whether the server said no. An outage or a rate limit says nothing about access.
func Denied(r trace.Result) bool {
	if r.Outcome == trace.CallFailed {
		return r.Status == http.StatusForbidden || r.Status == http.StatusNotFound || r.Status == http.StatusGone
	}
	return r.Outcome != trace.CallOK
}

// Unanswered reports whether a call failed without showing if it is allowed.
func Unanswered(r trace.Result) bool { return r.Outcome == trace.CallFailed && !Denied(r) }

// Reason is the detail in short: a refusal's leading code, such as not_in_project, or else the first line.
func Reason(r trace.Result) string {
	line, _, _ := strings.Cut(strings.TrimSpace(r.Detail), "\n")
	if code, _, _ := strings.Cut(line, ": "); r.Outcome != trace.CallOK && strings.Contains(code, "_") && !strings.ContainsAny(code, ` "`) {
		return code
	}
	return line
}

// Kind is the same for two results that mean the same. Words with digits in
// them do not count, since refusals often carry a time or a request id.
func Kind(r trace.Result) string {
	kind := []string{string(r.Outcome), strconv.Itoa(r.Status)}
	if r.Outcome == trace.CallIsError || r.Outcome == trace.CallRPCError {
		reason := Reason(r)
		for word := range strings.FieldsSeq(reason[:min(len(reason), 200)]) {
			if !strings.ContainsFunc(word, unicode.IsDigit) {
				kind = append(kind, word)
			}
		}
	}
	return strings.Join(kind, " ")
}

// RetryAfter is how long a 429 or a 503 asks to be left alone (RFC 9110 §10.2.3). A bare 429 gets a second.
func RetryAfter(x *chain.Exchange) (wait time.Duration, asked bool) {
	if x == nil || !x.Throttled() {
		return 0, false
	}
	headers := x.Response.Headers
	if seconds, err := strconv.ParseUint(headers.Get("Retry-After"), 10, 64); err == nil {
		return time.Duration(min(seconds, 1<<31)) * time.Second, true
	}
	if until, err := http.ParseTime(headers.Get("Retry-After")); err == nil {
		now, _ := http.ParseTime(headers.Get("Date")) // the server's own clock, if it tells
		return max(0, until.Sub(cmp.Or(now, x.At))), true
	}
	return time.Second, x.Response.Status == http.StatusTooManyRequests
}

// MaxRetryAfter is the longest Retry-After that a grid or a timing sits out. A longer one ends it.
const MaxRetryAfter = time.Minute
