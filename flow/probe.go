package flow

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	inspectorOrigin = "http://localhost:6274" // of a browser-based inspector
	foreignOrigin   = "https://mcpwalk-probe.invalid"
	probePatience   = 3 * time.Second // after the walk has stopped needing the time
)

// probing is the side probes' attempt. Each group starts as soon as the walk has learned what it needs.
type probing struct {
	ctx     context.Context
	cancel  func()
	leg     *wire.Leg
	running sync.WaitGroup

	connected, challenged bool // the groups that have started
	preflighted           sync.Once
}

// Probe runs every side probe that what is known allows.
func (w *Walker) Probe(ctx context.Context) {
	w.startProbes(ctx)
	w.advanceProbes()
	w.finishProbes(false)
}

func (w *Walker) startProbes(ctx context.Context) {
	w.finishProbes(true)
	p := &probing{leg: w.begin(w.record, task{step: trace.StepProbe})}
	p.ctx, p.cancel = context.WithCancel(ctx)
	w.probing = p
	standard, mistaken := parse.ResourceLocations(w.endpoint())
	// Asking the issuer now also has connections to it ready when the walk gets there.
	var issuerAsked sync.Once
	for _, request := range oauth.Gets(trace.ProbeResource, append(standard, mistaken...)...) {
		p.running.Go(func() {
			if resource := chain.ReadResource(p.leg.Do(p.ctx, request)); resource != nil && len(resource.Servers) > 0 {
				issuerAsked.Do(func() { p.probeIssuer(resource.Servers[0]) })
			}
		})
	}
}

func (p *probing) probeIssuer(issuer string) {
	locations, _ := parse.ServerLocations(issuer)
	for _, x := range p.leg.DoAll(p.ctx, crossOrigin(oauth.Gets(trace.ProbeCORS, locations...)...)...) {
		if server := chain.ReadServer(x); server.Text("issuer") == issuer {
			p.probeEndpoints(server)
		}
	}
}

func (p *probing) probeEndpoints(server *trace.Server) {
	p.preflighted.Do(func() {
		for _, name := range []string{"token_endpoint", "registration_endpoint"} {
			if url := server.Text(name); url != "" {
				p.send(preflight(url))
			}
		}
	})
}

func (p *probing) send(requests ...wire.Request) {
	p.running.Go(func() { p.leg.DoAll(p.ctx, requests...) })
}

func (w *Walker) advanceProbes() {
	p, known, endpoint := w.probing, w.State(), w.config.Endpoint
	if p == nil {
		return
	}
	if known.Token = nil; spend(&p.connected) {
		first := func(purpose trace.Purpose, headers ...string) wire.Request {
			return w.firstAs(purpose, chain.State{}, endpoint).With(parse.Pairs(headers...)...)
		}
		p.send(preflight(endpoint), first(trace.ProbeCORS, "Origin", inspectorOrigin), first(trace.ProbeOrigin, "Origin", foreignOrigin))
		for _, agent := range hosts.Agents() {
			p.send(first(trace.ProbeAgent, "User-Agent", agent.UserAgent))
		}
		if other := parse.URL(endpoint); len(other.Path) > 1 {
			other.Path, other.RawPath = otherSlash(other.Path), ""
			p.send(w.firstAs(trace.ProbeSlash, chain.State{}, other.String()))
		}
	}
	if known.Challenge != nil && spend(&p.challenged) {
		w.probeMCP(p, w.withJunkToken(known))
		if known.Challenge.Method == "server/discover" { // an earlier era's server would refuse that with any token
			w.probeMCP(p, asJunk(w.mcp.Build(known, w.mcp.Initialize(chain.LatestLegacy))))
		}
		if pointer := known.Challenge.Pointer(); pointer != "" {
			p.send(crossOrigin(wire.Get(trace.ProbeCORS, pointer))...)
		}
		w.probeMethods(p, known)
	}
	if known.Server != nil && known.Server == w.trusted && !known.Server.Guessed {
		p.probeEndpoints(known.Server)
	}
}

// probeMethods finds out what else is public.
func (w *Walker) probeMethods(p *probing, known chain.State) {
	if known.Session != nil && known.Session.OverSSE {
		return // the replies would come on the walk's own stream
	}
	requests := []mcp.Request{{Method: "resources/list"}, {Method: "prompts/list"}}
	if known.Session == nil {
		requests = []mcp.Request{w.mcp.Initialize(chain.LatestLegacy), {Method: "tools/list"}}
	}
	for _, r := range requests {
		request := w.mcp.Build(known, r)
		request.Purpose = trace.ProbeMethod
		w.probeMCP(p, request)
	}
}

// probeMCP leaves no session behind.
func (w *Walker) probeMCP(p *probing, request wire.Request) {
	p.running.Go(func() {
		x := p.leg.Do(p.ctx, request)
		if id := x.Response.Headers.Get("Mcp-Session-Id"); id != "" && x.RPC.Method == "initialize" {
			p.leg.Do(p.ctx, w.mcp.End(chain.State{Session: &chain.Session{ID: id, Version: chain.LatestLegacy}, Token: &trace.Token{Access: request.Token}}))
		}
	})
}

// outwaitProbes plans a rate-limited step again, after a pause without probes, since their burst may be what tripped the limit.
func (w *Walker) outwaitProbes(ctx context.Context, leg *wire.Leg, t task) bool {
	const shortest, longest = 2 * time.Second, 5 * time.Second
	if t.step == trace.StepCall && !changesNothing(t.request.Method, t.request.Tool(), w.State().Tools) {
		return false // the limit may have met a stream of the call, or something behind the tool, after it ran
	}
	var limited *chain.Exchange
	leg.Read(func(walk *chain.Walk) {
		// A 503 may be an outage, and at the token endpoint may have spent the code.
		limiter := !t.bringsToken() &&
			slices.ContainsFunc(walk.Exchanges, func(x *chain.Exchange) bool { return x.Step == trace.StepProbe && x.Throttled() })
		for _, x := range walk.Attempt(leg.ID).Exchanges {
			if !x.Purpose.Aside() && (x.Response.Status == http.StatusTooManyRequests || limiter && x.Throttled()) {
				limited = x
			}
		}
	})
	asked, _ := access.RetryAfter(limited)
	if limited == nil || asked > longest || !spend(&w.paused) {
		return false
	}
	w.finishProbes(false)
	if !Sleep(ctx, max(asked, shortest)) {
		return false
	}
	t.why = "after a pause"
	w.first(t)
	return true
}

// finishProbes waits for the probes, or with abandon cuts them short, and has them judged.
func (w *Walker) finishProbes(abandon bool) {
	p := w.probing
	if w.probing = nil; p == nil {
		return
	}
	defer p.cancel()
	ended := trace.Ended{Outcome: trace.Passed}
	if abandon {
		ended.Outcome = trace.Skipped
		p.cancel()
	}
	defer time.AfterFunc(probePatience, p.cancel).Stop()
	p.running.Wait()
	_ = w.end(p.leg, ended, nil) // a probe never decides the path
}

func crossOrigin(requests ...wire.Request) []wire.Request {
	for i, r := range requests {
		requests[i] = r.With(parse.Field{Name: "Origin", Value: inspectorOrigin})
	}
	return requests
}

func preflight(url string) wire.Request {
	return wire.Request{Purpose: trace.ProbeCORS, Method: http.MethodOptions, URL: url, Headers: parse.Pairs(
		"Origin", inspectorOrigin, "Access-Control-Request-Method", http.MethodPost, "Access-Control-Request-Headers", "authorization,content-type",
	)}
}
