package rules_test

import (
	"net/http"
	"strings"

	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

func probeCases() []row {
	junkGets := func(reply http.HandlerFunc) setup { return challenging(ByToken(reply, Challenge)) }
	anyToken := func(r *rig) { r.mock.On("/mcp", ByToken(r.mock.ServeOpenly, Challenge)) }
	public := func(allowed string) setup {
		return func(r *rig) {
			overTLS(nil)(r)
			asPublic(r)
			allowingOrigin(allowed)(r)
		}
	}
	return []row{
		demoFault("accepts-any-token").fails("challenge accepts-any-token").saying("tools/call"),
		when("any token opens a session", anyToken).fails("challenge accepts-any-token").saying("initialize"),
		when("any token gets as far as an error", junkGets(RPCError(200, -32000, "No such user"))).warns("accepts-any-token"),
		when("only initialize is public", withoutLogin, onlyInitializeIsPublic).without("accepts-any-token"),
		demoFault("expiry-status").fails("challenge bad-token-status").saying("gets 500"),
		when("a bad token gets 403", junkGets(Send(403, ""))).fails("challenge bad-token-status").saying("gets 403"),
		when("a made-up token gets 400", junkGets(Send(400, ""))).warns("bad-token-status"),

		demoQuirk("agent-block").warns("agent-block").on(trace.Proxy).saying("Claude-User"),
		demoQuirk("custom-pointer").warns("pointer-only").saying("/custom/prm"),
		when("the other spelling leaves the origin", on("/mcp/", redirect(307, "http://app.test/mcp"))).warns("slash-downgrade"),
		when("the other spelling stays on it", on("/mcp/", redirect(307, "$/mcp"))),
		demoQuirk("no-cors").remarks("cors-missing").saying("/mcp"),
		when("CORS allows every header of a DPoP login", withoutLogin, proofsWithCORS("Authorization, Content-Type, DPoP")).
			warns("dpop-required").without("cors-missing"),
		when("CORS does not allow the proof", withoutLogin, proofsWithCORS("Authorization, Content-Type")).
			warns("dpop-required").remarks("cors-missing"),

		demoQuirk("no-origin-check").warns("origin-unchecked"),
		when("a public server invites every origin", public("*")).remarks("origin-unchecked"),
		when("a public server invites that origin", public("https://mcpwalk-probe.invalid")).remarks("origin-unchecked"),
		when("a public server invites another origin", public("https://app.test")).warns("origin-unchecked"),
		when("a public server invites none", public("")).warns("origin-unchecked"),
		when("a local server invites every origin", allowingOrigin("*")).warns("origin-unchecked"),
	}
}

// allowingOrigin makes the mock need no login, and serve every origin with this CORS header.
func allowingOrigin(allowed string) setup {
	return func(r *rig) {
		r.mock.Open().On("/mcp", func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Access-Control-Allow-Origin", allowed)
			r.mock.ServeOpenly(w, request)
		})
	}
}

func onlyInitializeIsPublic(r *rig) {
	r.mock.On("/mcp", func(w http.ResponseWriter, request *http.Request) {
		if strings.Contains(BodyOf(request), `"initialize"`) {
			r.mock.ServeOpenly(w, request)
			return
		}
		r.mock.ServeMCP(w, request)
	})
}

// proofsWithCORS requires DPoP, and opens every route to browsers that send only these headers.
func proofsWithCORS(headers string) setup {
	return func(r *rig) {
		r.mock.On(ResourcePath, Send(200, `{"resource":"$/mcp","authorization_servers":["$"],"dpop_bound_access_tokens_required":true}`))
		publishing(`"dpop_signing_alg_values_supported":["ES256"],`)(r)
		for _, route := range []string{"/mcp", ResourcePath, ServerPath, "/register", "/token"} {
			serve := r.mock.Route(route, nil)
			r.mock.On(route, func(w http.ResponseWriter, request *http.Request) {
				w.Header().Set("Access-Control-Allow-Origin", "*")
				w.Header().Set("Access-Control-Allow-Headers", headers)
				w.Header().Set("Access-Control-Expose-Headers", "*")
				serve(w, request)
			})
		}
	}
}
