package flow_test

import (
	"net/http"
	"testing"

	"mcpwalk/flow"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/internal/mock"
)

// rememberingModern is a walk that remembers 2026-07-28, and the era that it would leave to the next one.
func rememberingModern(t *testing.T, server *mock.Server) (*rig, *string) {
	era := chain.Modern
	return onMock(t, server, flow.Config{Era: era, OnEra: func(version string) { era = version }}), &era
}

// rolledBack is an earlier era's server that gives this answer to any request of 2026-07-28.
func rolledBack(t *testing.T, answer http.HandlerFunc) *mock.Server {
	server := secureMock(t)
	return server.On("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("MCP-Protocol-Version") == chain.Modern {
			answer(w, r)
			return
		}
		server.ServeOpenly(w, r)
	})
}

func TestAFailedWriteIsNotSentAgainWhileTheEraHolds(t *testing.T) {
	server := secureMock(t).Open().Modern().On("tools/call", mock.RPCError(400, -32000, "Charged, but the receipt could not be sent"))
	r, era := rememberingModern(t, server)
	_, _ = r.Call(t.Context(), write) // The server's count is what matters.
	wantRequests(t, server, "tools/call", 1)
	if *era != chain.Modern {
		t.Errorf("the era is now %q", *era)
	}
}

func TestARollbackIsNoticedByAnyRefusal(t *testing.T) {
	for _, status := range []int{400, 404, 406, 422} {
		r, era := rememberingModern(t, rolledBack(t, mock.Send(status, "Invalid session ID")))
		x, err := r.Call(t.Context(), write)
		if err != nil || x.Call.Ending != trace.CallOK || *era != chain.LatestLegacy {
			t.Errorf("after a %d, the error is %v and the era %q", status, err, *era)
		}
	}
}

func TestARollbackAfterAWriteThatMayHaveRunOnlyForgetsTheEra(t *testing.T) {
	for _, answer := range []http.HandlerFunc{mock.RPCError(200, -32603, "Internal error"), mock.Send(500, "")} {
		server := rolledBack(t, answer)
		r, era := rememberingModern(t, server)
		_, _ = r.Call(t.Context(), write) // The server's count is what matters.
		wantRequests(t, server, "tools/call", 1)
		if *era != "" {
			t.Errorf("the era is still %q", *era)
		}
	}
}
