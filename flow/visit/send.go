package visit

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	patience       = 12 * time.Second // more than any host's known limit for an OAuth reply
	streamPatience = 3 * time.Second
	slowPace       = 700 * time.Millisecond
)

// sender sends the requests of one visit.
type sender struct {
	*Tour
	ctx context.Context
	Scene
	mcp     mcp.Client
	visitor *hosts.Visitor

	alone      bool // no other request of the tour is out while it sends
	crowded    bool // it got no session, perhaps because the other hosts had them all
	paced      bool
	incomplete string // why a request that should have been sent has no reply that counts
	borrowed   bool   // its client was registered with another host's redirect URI first
}

func (s *sender) send(r hosts.Request) *chain.Exchange {
	switch {
	case r.Purpose == trace.ForEnd:
		s.inBackground(s.build(r))
		return nil
	case !s.allows(r):
		return nil
	case r.Purpose == trace.ForRegister:
		return s.register(r)
	case (r.Purpose == trace.ForBrowser || r.Purpose == trace.ForToken) && !isOneIssuer(s.visitor.Server(), s.Seen.Server):
		s.incomplete = "it finds another authorization server than the walk did, so its login was not tried"
		return nil
	case r.Brief:
		return s.shared(r, s.exchange)
	}
	return s.exchange(r)
}

func (s *sender) allows(r hosts.Request) bool {
	switch r.Purpose {
	case trace.ForRegister:
		return s.MayRegister != nil && s.MayRegister(r.URL)
	case trace.ForToken:
		return s.MayRedeem && r.Method != ""
	case trace.ForMCP, trace.ForStream:
		return r.Brief || s.MayConverse
	}
	return true
}

// isOneIssuer reports whether a host's client and code stay with the issuer that the walk trusts, if it logs in by its own metadata.
// One origin can have several issuers, and a document can name one issuer's registration beside another's token endpoint.
func isOneIssuer(found, trusted *trace.Server) bool {
	if found.Guessed {
		return true // Its endpoints share the origin that has registered the client.
	}
	isSameIssuer := found.Text("issuer") == trusted.Text("issuer")
	for _, name := range []string{"registration_endpoint", "authorization_endpoint", "token_endpoint"} {
		theirs, own := found.Text(name), trusted.Text(name)
		if theirs != own && (!isSameIssuer || parse.Origin(theirs) != parse.Origin(own)) {
			return false
		}
	}
	return true
}

// reply is the answer to a request that several hosts may send.
type reply struct {
	sync.Mutex
	*chain.Exchange
}

// shared sends each distinct request once. A reply that says nothing lasting is not kept.
func (s *sender) shared(r hosts.Request, send func(hosts.Request) *chain.Exchange) *chain.Exchange {
	entry, _ := s.replies.LoadOrStore(keyOf(r), new(reply))
	kept := entry.(*reply)
	kept.Lock()
	defer kept.Unlock()
	if kept.Exchange != nil {
		return kept.Exchange
	}
	x := send(r)
	if x != nil && x.Response.Status != 0 && !x.Throttled() && (!x.Overloaded() || r.Purpose == trace.ForRegister) {
		kept.Exchange = x
	}
	return x
}

func keyOf(r hosts.Request) string { return fmt.Sprint(r) }

// exchange returns nil if what came is the doing of the burst, or of mcpwalk's own limits, and not what the host would get.
func (s *sender) exchange(r hosts.Request) *chain.Exchange {
	if s.paced {
		wire.Sleep(s.ctx, slowPace)
	}
	if s.alone {
		s.Wait()
	}
	if s.ctx.Err() != nil || s.throttled.Load() && !s.paced || !s.traffic.begin(false) {
		s.incomplete = "a limit on requests or on time kept it from being tried"
		return nil
	}
	defer s.traffic.end()
	x := s.do(r)
	id := x.Response.Headers.Get("Mcp-Session-Id")
	opened := r.RPC == "initialize" && id != ""
	if opened {
		s.hasOpened.Store(true)
	}
	if opened && r.Brief {
		end := s.mcp.End(chain.State{Session: &chain.Session{ID: id, Version: r.Params.Get("protocolVersion")}})
		s.inBackground(end.For(trace.ForEnd.InTrial()))
	}
	failure := x.Response.Failure
	// A server may well have no stream to give, so a 503 to that counts as a limit only beside others.
	limited := x.Response.Status == http.StatusTooManyRequests || x.Throttled() && (r.Purpose != trace.ForStream || s.throttled.Load())
	limited = limited && !s.walkIsThrottled()
	switch {
	case limited && !s.alone && r.RPC == "initialize" && x.Response.Status == http.StatusServiceUnavailable:
		s.crowded, s.incomplete = true, "a limit on sessions or requests kept it from being tried"
	case limited:
		s.throttled.Store(true)
		s.incomplete = "a rate limit kept it from being tried"
	case failure != nil && (failure.Kind == trace.FailTimeout || failure.Kind == trace.FailCancelled):
		s.incomplete = "one of its requests got no reply in time"
	case failure != nil && failure.Kind == trace.FailTooLarge:
		// A large reply is read only once, by the walk, and that one stands in.
	case x.Call != nil && x.Call.Unread != nil && x.OK() && (x.Response.Status == http.StatusAccepted || x.Response.IsStream()):
		// The response comes on another stream, so the walk's own has to stand in.
	default:
		return x
	}
	return nil
}

// walkIsThrottled reports whether the walk has failed on a limit or an outage, which is then no doing of the hosts.
func (s *sender) walkIsThrottled() bool {
	for _, x := range s.Seen.Evidence {
		if x.Throttled() {
			return true
		}
	}
	return false
}

func (s *sender) do(r hosts.Request) *chain.Exchange {
	limit := patience
	if r.Purpose == trace.ForStream {
		limit = streamPatience
	}
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	if r.Purpose == trace.ForBrowser {
		return oauth.Navigate(ctx, s.leg, oauth.Visit(r.Purpose.InTrial(), wire.WithQuery(r.URL, r.Params)), false)
	}
	return s.leg.Do(ctx, s.build(r))
}

func (s *sender) build(r hosts.Request) wire.Request {
	request := wire.Request{Method: r.Method, URL: r.URL, MCP: r.Purpose == trace.ForStream || r.Purpose == trace.ForEnd}
	if r.RPC != "" {
		request = s.mcp.Build(chain.State{Session: &chain.Session{Version: chain.LatestLegacy}}, mcp.Request{Method: r.RPC})
	}
	if r.Purpose == trace.ForStream {
		request.OnStream = func(int, string) bool { return true } // Only its head matters.
	}
	if r.Token != "" {
		request.Credential = wire.Bearer(r.Token)
	}
	// The walk's token stands in for the one that the host would have got, so it must go as it was issued.
	if s.Seen.Token != nil && r.Token == s.Seen.Token.Access {
		request.Credential = wire.CredentialFor(s.Seen.Token)
	}
	request.Repeatable = request.Repeatable || r.Method == http.MethodGet
	request.Headers, request.Limit = r.Headers, wire.MaxDocument
	return request.With(parse.Field{Name: "User-Agent", Value: r.Headers.Get("User-Agent")}).WithParams(r.Params).For(r.Purpose.InTrial())
}

// inBackground ends a session, even after an interrupt.
func (s *sender) inBackground(request wire.Request) {
	s.traffic.begin(true)
	go func() {
		defer s.traffic.end()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), 2*time.Second)
		defer cancel()
		s.leg.Do(ctx, request)
	}()
}
