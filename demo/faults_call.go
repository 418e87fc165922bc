package demo

import (
	"net/http"
	"sync"
)

func listsNotes(v *visit) bool { return v.tool == "list_notes" }

func afterHandshake(v *visit) bool {
	return v.Header.Get(sessionHeader) != "" && v.rpc.Method != "notifications/initialized"
}

// holdStream sends the head of an event stream and keeps the rest.
func holdStream(v *visit) {
	send(v.w, http.StatusOK, "text/event-stream", "")
	if err := http.NewResponseController(v.w).Flush(); err == nil {
		<-v.Context().Done()
	}
}

// trustAnyToken serves whoever the real check turns down, as a guest.
func trustAnyToken(d *deployment) {
	guest := sync.OnceValue(func() *access {
		return d.openAccess(&grant{connection: d.notes.connect("guest", workspaces()[0])}, noteScopes(), "")
	})
	d.verify = func(token, origin string) (*access, error) {
		if a, err := d.verifyToken(token, origin); err == nil {
			return a, nil
		}
		return guest(), nil
	}
}

func callFaults() []twist {
	return []twist{
		def("header-stripped", "A proxy drops the Authorization header.", func(d *deployment) {
			d.tamper(atEndpoint, func(_ http.ResponseWriter, r *http.Request) { r.Header.Del("Authorization") })
		}),
		def("host-check", "Past the login, a DNS-rebinding guard refuses the host name.",
			diverting(loggedIn, with(replyText(http.StatusMisdirectedRequest, "Invalid Host header")))),
		def("buffered-stream", "A proxy holds back the events of every reply.", func(d *deployment) {
			d.divert(func(v *visit) bool { return !d.needsLogin(v) && v.rpc.IsCall() }, holdStream)
		}).in(Modern, Sessions, March),
		def("expiry-status", "A bad or expired token gets 500, not 401.", diverting(func(v *visit) bool { return v.tokenErr != nil },
			with(replyJSON(http.StatusInternalServerError, `{"error":"server_error","error_description":"Internal Server Error"}`)))),
		def("accepts-any-token", "Any text passes as a token.", trustAnyToken),
		def("step-up-stuck", "A tool demands a scope that is never granted.", func(d *deployment) {
			d.tool("list_notes").scope = scopeAdmin
			d.authorizing.add(func(a *authorization) *oauthError { a.scopes = without(a.scopes, scopeAdmin); return nil })
		}),
		def("denial-as-403", "A per-note denial is sent as HTTP 403, not as a tool result.",
			diverting(listsNotes, with(replyText(http.StatusForbidden, "not_in_project")))),
		def("session-expired", "Every session is gone straight after its handshake.",
			diverting(afterHandshake, (*visit).sessionNotFound)).in(Sessions, March),
		def("session-lost", "A lost session gets 400, so the client is not told to start again.",
			diverting(afterHandshake, (*visit).sessionRequired)).in(Sessions, March),
		def("session-cap", "The server has no room for another session.",
			diverting(func(v *visit) bool { return v.rpc.Method == methodInitialize }, (*visit).tooManySessions)).in(Sessions, March),
		def("refresh-broken", "The refresh token that was just issued is refused.", func(d *deployment) {
			d.exchanging.refuseIf(asksFor(grantRefresh), badRefreshToken())
		}),
	}
}
