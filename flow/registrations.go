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

	pending    int       // the hosts' registrations that are under way
	settled    sync.Cond // tells of each that ends
	walkIsDone bool
}

func newRegistrations() *registrations {
	r := new(registrations)
	r.settled.L = &r.mu
	return r
}

// mayAddAnother keeps one in reserve for the walk itself.
func (r *registrations) mayAddAnother() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count+r.pending < maxRegistrations-1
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

// releaseReserve lets the hosts have the registration that was kept for the walk.
func (r *registrations) releaseReserve() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.walkIsDone = true
}

// Spend runs a registration for the hosts, if one more is allowed. The registration may give nil.
func (r *registrations) Spend(register func() *chain.Exchange) bool {
	if !r.reserve() {
		return false
	}
	if x := register(); x != nil {
		r.add(x, true)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending--
	r.settled.Broadcast()
	return true
}

// reserve waits for those under way if they might use up the limit, since a refused one does not count.
func (r *registrations) reserve() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	limit := maxRegistrations - 1
	if r.walkIsDone {
		limit = maxRegistrations
	}
	for r.count+r.pending >= limit {
		if r.pending == 0 {
			return false
		}
		r.settled.Wait()
	}
	r.pending++
	return true
}
