package flow

import (
	"context"
	"net/http"
	"sync"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const maxRegistrations = 10

// registrations counts the clients that a walk and its forks have registered, and knows how to delete those that nobody will use again.
type registrations struct {
	mu        sync.Mutex
	count     int
	deletions []wire.Request
}

// mayAddAnother keeps one in reserve for the walk itself.
func (r *registrations) mayAddAnother() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count < maxRegistrations-1
}

// add takes note of a reply to a registration. The token for deleting (RFC 7592 §2.3) goes only to the origin that gave it.
func (r *registrations) add(x *chain.Exchange, disposable bool) {
	if !x.OK() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count++
	reply, _ := chain.OAuthReply(x.Response)
	url, token := reply.Get("registration_client_uri").Str, reply.Get("registration_access_token").Str
	if disposable && token != "" && parse.Origin(url) == parse.Origin(x.URL) {
		r.deletions = append(r.deletions, wire.Request{
			Purpose: trace.ForUnregister, Method: http.MethodDelete, URL: url, Headers: wire.Bearer(token).Present(http.MethodDelete, url),
		})
	}
}

func (l *link) deleteClients() {
	deletions := l.registrations.deletions
	if len(deletions) == 0 {
		return
	}
	l.registrations.deletions = nil
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = l.aside(trace.StepDisconnect, func(a *attempt) chain.Conclusion { // Nothing follows that it could stop.
		for _, x := range a.DoAll(ctx, deletions...) {
			if !x.OK() {
				return chain.Skipped("the server keeps a client")
			}
		}
		return chain.Passed("clients deleted")
	})
}
