package flow

import (
	"context"
	"net/http"
	"slices"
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
	deletions []deletion
	given     []string // the ids of all clients so far
	lasting   []string // the ids of those that stay in use, or that may be somebody else's too

	pending    int       // the hosts' registrations that are under way
	settled    sync.Cond // tells of each that ends
	walkIsDone bool
}

// deletion is the request that deletes a client.
type deletion struct {
	clientID string
	request  wire.Request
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

// areSpent reports whether even the one in reserve is gone.
func (r *registrations) areSpent() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count+r.pending >= maxRegistrations
}

// add takes note of a reply to a registration. The token for deleting (RFC 7592 §2.3) goes only to the origin that gave it.
func (r *registrations) add(x *chain.Exchange, disposable bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if mayHaveRegistered(x) {
		r.count++
	}
	if !x.OK() {
		return
	}
	reply, _ := chain.OAuthReply(x.Response)
	id := reply.Get("client_id").String()
	isReused := slices.Contains(r.given, id) || predates(reply.Get("client_id_issued_at").Int(), x)
	r.given = append(r.given, id)
	if !disposable || isReused {
		r.lasting = append(r.lasting, id)
		return
	}
	url, token := reply.Get("registration_client_uri").Str, reply.Get("registration_access_token").Str
	if token != "" && parse.Origin(url) == parse.Origin(x.URL) {
		r.deletions = append(r.deletions, deletion{id, wire.Request{
			Purpose: trace.ForUnregister, Method: http.MethodDelete, URL: url, Headers: wire.Bearer(token).Present(wire.Hop{}),
		}})
	}
}

// mayHaveRegistered is false only for a request that was plainly refused, or never arrived.
func mayHaveRegistered(x *chain.Exchange) bool {
	status, failure := x.Response.Status, x.Response.Failure
	if status != 0 || failure == nil {
		return status < http.StatusMultipleChoices || status >= http.StatusInternalServerError
	}
	return slices.Contains([]trace.FailureKind{trace.FailTimeout, trace.FailCut, trace.FailCancelled, trace.FailMalformed, trace.FailTooLarge}, failure.Kind)
}

// predates reports whether a client was issued before its registration was sent, by the server's own clock.
func predates(issuedAt int64, x *chain.Exchange) bool {
	const skew = 10 * time.Second // between the application and whatever writes Date
	answered, err := http.ParseTime(x.Response.Headers.Get("Date"))
	if err != nil {
		answered = time.Now()
	}
	return issuedAt > 0 && issuedAt < answered.Add(-x.Response.Timing.Total-skew).Unix()
}

// takeDeletions spares a client that stays in use, since a server may give the same one again.
// IsKept may be nil, and is asked only about a client that would be deleted.
func (r *registrations) takeDeletions(isKept func(clientID string) bool) (requests []wire.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range r.deletions {
		isInUse := slices.Contains(r.lasting, d.clientID) || isKept != nil && isKept(d.clientID)
		if !isInUse {
			requests = append(requests, d.request)
		}
	}
	r.deletions = nil
	return requests
}

func (l *link) deleteClients() {
	deletions := l.registrations.takeDeletions(l.config.IsKeptClient)
	if len(deletions) == 0 {
		return
	}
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
