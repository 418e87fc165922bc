package access_test

import (
	"slices"
	"testing"
	"time"

	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func TestAccessLastsBetweenTwoCalls(t *testing.T) {
	start := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	results := map[rune]trace.Result{'+': {Outcome: trace.CallOK}, '-': {Outcome: trace.CallIsError}, '?': {Outcome: trace.CallFailed, Status: 502}}
	// A character a second: a success, a refusal, an outage, or the mark.
	for story, want := range map[string]struct {
		least, most  time.Duration
		ended, never bool
	}{
		"+m-":    {0, time.Second, true, false},
		"+m++-+": {2 * time.Second, 3 * time.Second, true, false},
		"+m+??-": {time.Second, 4 * time.Second, true, false},
		"+?m++":  {2 * time.Second, 0, false, false},
		"+--m-":  {0, 0, true, false},
		"--m+-":  {0, 0, false, true},
	} {
		var s access.Survey
		for i, c := range story {
			r, isCall := results[c]
			r.At = start.Add(time.Duration(i) * time.Second)
			if isCall {
				s.Apply(trace.Event{Sample: &trace.Sample{Result: r, Changed: r.Outcome != s.Watch.Last.Outcome, Calls: i + 1}})
			} else {
				s.Apply(trace.Event{At: r.At, Mark: &trace.Mark{}})
			}
		}
		m := s.Watch.Marks[0]
		if least, most := m.Lasted(); least != want.least || most != want.most || m.Ended.IsZero() == want.ended || m.Never != want.never {
			t.Errorf("%s: lasted %s to %s, %+v", story, least, most, m)
		}
	}
}

func TestARequestIDIsNoOtherReason(t *testing.T) {
	kind := func(detail string) string {
		return access.Kind(trace.Result{Outcome: trace.CallIsError, Detail: detail})
	}
	if kind("Denied, request 4f1a") != kind("Denied, request 9bc2") || kind("not_found: no") == kind("not_in_project: no") {
		t.Error("kinds should differ by their words, and only by those")
	}
}

func TestPercentilesAndRoundTrips(t *testing.T) {
	var timing access.Timing
	exchange := func(took time.Duration, reused bool) *chain.Exchange {
		return &chain.Exchange{Response: trace.Response{Timing: trace.Timing{Total: took, Reused: reused}, Peer: trace.Peer{TLS: "TLS 1.3"}}}
	}
	for took := range time.Duration(40) {
		timing.Add(&chain.Attempt{Exchanges: []*chain.Exchange{exchange(40-took, true)}})
	}
	timing.Add(&chain.Attempt{Exchanges: []*chain.Exchange{exchange(100, false), exchange(5, true)}})
	if w := timing.Warm; w.Percentile(0) != 1 || w.Percentile(50) != 20 || w.Percentile(95) != 38 || w.RoundTrips != 1 {
		t.Errorf("warm: %+v", w)
	}
	if c := timing.Cold; c.N() != 1 || c.Percentile(95) != 105 || c.Requests != 2 || c.RoundTrips != 4 {
		t.Errorf("cold: %+v", c)
	}
}

func TestRetryAfterAsADateUsesTheServersClock(t *testing.T) {
	headers := parse.Pairs("Date", "Mon, 04 Jan 2027 12:00:00 GMT", "Retry-After", "Mon, 04 Jan 2027 12:00:07 GMT")
	if wait, asked := access.RetryAfter(&chain.Exchange{Response: trace.Response{Status: 503, Headers: headers}}); !asked || wait != 7*time.Second {
		t.Errorf("got %s, %v", wait, asked)
	}
}

func TestIDs(t *testing.T) {
	for _, typed := range []string{"a, 7,a,", "a\r\n\r\n7\r\n", `["a", 7]`} {
		if ids, err := access.IDs(typed); err != nil || !slices.Equal(ids, []string{"a", "7"}) {
			t.Errorf("%q: got %q, %v", typed, ids, err)
		}
	}
}
