package rules_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

// soaking applies the changes as the soak begins.
func soaking(duration time.Duration, changes ...setup) setup {
	return soakingWith(nil, duration, changes...)
}

func soakingWith(longCall *mcp.Request, duration time.Duration, changes ...setup) setup {
	return checking(flow.Whole, func(r *rig, walker *flow.Walker) {
		for _, change := range changes {
			change(r)
		}
		_ = walker.Soak(r.ctx, duration, longCall, func(flow.SoakProgress) {})
	})
}

// shortLived issues numbered tokens that live a second, and accepts them all.
func shortLived(r *rig) {
	var issued atomic.Int32
	r.mock.On("/token", func(w http.ResponseWriter, request *http.Request) {
		const reply = `{"access_token":"numbered-access-%[1]d","refresh_token":"numbered-refresh-%[1]d","token_type":"Bearer","expires_in":1}`
		if request.Method == http.MethodPost {
			Send(200, fmt.Sprintf(reply, issued.Add(1)), "Cache-Control", "no-store")(w, request)
		}
	})
	r.mock.On("/mcp", r.mock.ServeOpenly)
	refuseIf("/mcp", func(request *http.Request) bool {
		return !strings.Contains(request.Header.Get("Authorization"), "numbered")
	}, Challenge)(r)
}

// expiredGets answers the first request of the soak, which has the expired token.
func expiredGets(reply http.HandlerFunc) setup { return refuseIf("/mcp", onlyAtFirst(), reply) }

func refreshes(want int) func(*rig) { return soakSays(fmt.Sprint("refreshes: ", want)) }

func soakSays(want string) func(*rig) {
	return func(r *rig) {
		if summary := r.walk.Latest(trace.StepSoak).Summary; !strings.Contains(summary, want) {
			r.t.Errorf("the soak says %q, want %q", summary, want)
		}
	}
}

func soakCases() []row {
	const moment = time.Second
	expiring := expiredGets(Challenge)
	longCall := new(mcp.ToolCall("write", "{}"))
	cutAtOnce := func(w http.ResponseWriter, r *http.Request) {
		Send(200, ": open\n\n", "Content-Type", "text/event-stream")(w, r)
		_ = http.NewResponseController(w).Flush()
		HangUp(w, r)
	}
	cutStream := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			cutAtOnce(w, r)
		}
	}
	interrupted := checking(flow.Whole, func(r *rig, walker *flow.Walker) {
		ctx, cancel := context.WithCancel(r.ctx)
		_ = walker.Soak(ctx, time.Hour, nil, func(flow.SoakProgress) { cancel() })
	})
	cases := []row{
		when("the demo comes through two expiries", onDemo(demo.Options{Era: demo.Sessions, TokenLifetime: 2 * time.Second}), soaking(7*time.Second)).
			without("soak-incomplete").and(refreshes(2)),
		when("a soak is too short", onDemo(demo.Options{}), soaking(moment)).remarks("soak-incomplete").saying("--soak 1h1m"),
		when("a soak is interrupted", interrupted).remarks("soak-incomplete").saying("does not say"),
		when("an expired token is accepted", shortLived, soaking(moment)).warns("expired-token-accepted").saying("after it has expired"),
		when("an expired token is refused after some leeway", shortLived, soaking(5*time.Second, on("tools/list", InTurn(Answer(Tools), Answer(Tools), Challenge, Answer(Tools))))),
		when("an expired token gets 500", shortLived, soaking(moment, expiredGets(Send(500, "")))).fails("call expired-token-status").saying("s into the soak"),
		when("the refresh token dies first", shortLived, soaking(moment, expiring, on("/token", Send(400, `{"error":"invalid_grant"}`)))).
			fails("refresh refresh-dies-first").withErrors("refresh-dies-first").saying("access token (1s)"),
		when("the client is forgotten", shortLived, soaking(moment, expiring, on("/token", Send(401, `{"error":"invalid_client"}`)))).fails("refresh client-forgotten"),
		when("the token endpoint breaks", shortLived, soaking(moment, expiring, on("/token", Send(500, "")))).fails("refresh soak-changed").on(trace.AuthServer),
		when("a token dies early", on("/token", Granting(`"expires_in":3600`)), soaking(moment, on("/mcp", Challenge))).fails("call soak-changed").saying("before it has expired"),
		when("an idle session gets 400", withSessions, soaking(moment, on("tools/list", RPCError(400, -32000, "No such session")))).
			fails("session session-forgotten").saying("after 1s without a request"),
		when("an idle session gets 404", withSessions, soaking(moment, on("tools/list", Send(404, "")))).warns("session-forgotten"),
		when("an idle connection is dropped", impatient, soaking(2*time.Second, on("tools/list", InTurn(Answer(Tools), Stall, Answer(Tools))))).
			warns("idle-connection-dropped").timingOut(),
		when("a modern stream is cut", modern, soaking(moment, on("subscriptions/listen", cutAtOnce))).warns("idle-stream-cut", "result-fields-missing"),
		when("a soak has no stream to hold", soaking(moment)).remarks("long-call-untried").saying("nothing is known"),
		when("a soak holds the demo's stream", onDemo(demo.Options{}), soaking(moment)).remarks("long-call-untried").saying("stood in"),
		when("a long call outlasts the timeout", impatient, withSessions, soakingWith(longCall, 3*time.Second, on("tools/call", Stall))).
			without("long-call-untried").and(soakSays("long call: still out")).timingOut(),
		when("a gateway ends a long call", soakingWith(longCall, 3*time.Second, on("tools/call", Send(504, "")))).fails("call long-call-failed").saying("504"),
		when("a quiet stream is cut", withSessions, soaking(moment, on("", cutStream))).warns("idle-stream-cut"),
	}
	for i := range cases {
		cases[i].wave = cmp.Or(cases[i].wave, waitingWave)
	}
	return cases
}
