package flow

import (
	"context"
	"net/http"
	"strings"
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
	inspectorOrigin = "http://localhost:6274" // of a browser-based inspector
	foreignOrigin   = "https://mcpwalk-probe.invalid"
	probePatience   = 3 * time.Second // after the walk has stopped needing the time
)

// prober sends the side probes beside the walk. They never decide its path.
type prober struct {
	*link
	round   *probeRound // nil unless probes are under way
	sampler *sampler    // nil unless a check compares replicas
	hushed  bool        // they may have made a step fail, and do not start again with it
}

// probeRound is the probes' attempt. Each group starts as soon as the walk has learned what it needs.
type probeRound struct {
	*link
	attempt *attempt
	sampler *sampler
	ctx     context.Context
	cancel  func()
	running sync.WaitGroup

	endpointGroup, challengeGroup, issuerGroup, preflightGroup, proofGroup sync.Once
}

func (p *prober) startBeside(ctx context.Context, t task) {
	if p.config.Probes && t.step == trace.StepConnect && !p.hushed {
		p.start(ctx)
	}
}

func (p *prober) start(ctx context.Context) {
	p.finish(true)
	r := &probeRound{link: p.link, sampler: p.sampler, attempt: p.begin(p.record, task{step: trace.StepProbe})}
	r.ctx, r.cancel = context.WithCancel(ctx)
	p.round = r
	if url := p.config.ClientMetadataURL; url != "" && p.config.Goal == Discovery { // A login fetches it when it registers.
		r.running.Go(func() { oauth.FetchClientDocument(r.ctx, r.attempt.Leg, url) })
	}
	standard, mistaken := parse.ResourceLocations(p.endpoint())
	for _, request := range oauth.Gets(trace.ProbeResource, append(standard, mistaken...)...) {
		r.running.Go(func() {
			resource := chain.ReadResource(r.attempt.Do(r.ctx, request))
			if resource == nil || len(resource.Servers) == 0 {
				return
			}
			// Asking now also has the lanes, and connections to the issuer, ready when the walk gets there.
			if request.URL == standard[0].URL {
				r.sampler.document(trace.SampleResource, request.URL)
			}
			r.issuerGroup.Do(func() { r.probeIssuer(resource.Servers[0]) })
		})
	}
}

// advance starts the groups that what the walk now knows allows.
func (p *prober) advance() {
	r, known := p.round, p.State()
	if r == nil {
		return
	}
	known.Token = nil
	r.sampler.discovery(known)
	r.endpointGroup.Do(r.probeEndpoint)
	if known.Challenge != nil {
		r.challengeGroup.Do(func() { r.probeGate(known) })
	}
	if p.gotThrough(trace.StepServerMetadata) && known.Server != nil && !known.Server.Guessed {
		r.probePreflights(known.Server)
	}
	if known.RequiresProof() {
		r.proofGroup.Do(func() { r.send(preflight(r.config.Endpoint, "dpop")) })
	}
}

// finish waits for the probes, or with abandon cuts them short, and has them judged.
func (p *prober) finish(abandon bool) {
	r := p.round
	if r == nil {
		return
	}
	p.round = nil
	defer r.cancel()
	conclusion := chain.Passed("")
	if abandon {
		conclusion = chain.Skipped("")
		r.cancel()
	}
	defer time.AfterFunc(probePatience, r.cancel).Stop()
	r.running.Wait()
	_ = p.end(r.attempt, conclusion) // A probe never decides the path.
}

func (r *probeRound) send(requests ...wire.Request) {
	r.running.Go(func() { r.attempt.DoAll(r.ctx, requests...) })
}

// sendMCP leaves no session behind.
func (r *probeRound) sendMCP(request wire.Request) {
	r.running.Go(func() {
		x := r.attempt.Do(r.ctx, request)
		if id := x.Response.Headers.Get("Mcp-Session-Id"); id != "" && x.RPC.Method == "initialize" {
			end := r.mcp.End(chain.State{Session: &chain.Session{ID: id, Version: chain.LatestLegacy}})
			end.Credential = request.Credential
			r.attempt.Do(r.ctx, end)
		}
	})
}

func (r *probeRound) probeEndpoint() {
	endpoint := r.config.Endpoint
	sendFirst := func(purpose trace.Purpose, header, value string) {
		r.send(r.discoverAt(endpoint, purpose, nil).With(parse.Field{Name: header, Value: value}))
	}
	r.send(preflight(endpoint))
	sendFirst(trace.ProbeCORS, "Origin", inspectorOrigin)
	sendFirst(trace.ProbeOrigin, "Origin", foreignOrigin)
	for _, agent := range hosts.Agents() {
		sendFirst(trace.ProbeAgent, "User-Agent", agent.UserAgent)
	}
	if other := parse.URL(endpoint); len(other.Path) > 1 {
		other.Path, other.RawPath = parse.OtherSlash(other.Path), ""
		r.send(r.discoverAt(other.String(), trace.ProbeSlash, nil))
	}
}

// probeGate finds out whether a made-up token passes, and what else is public.
func (r *probeRound) probeGate(known chain.State) {
	initialize := r.mcp.Initialize(chain.LatestLegacy)
	r.sendMCP(withJunkToken(r.harmlessRequest(known)))
	if known.Challenge.Method == "server/discover" { // An earlier era's server would refuse that with any token.
		r.sendMCP(withJunkToken(r.mcp.Build(known, initialize)))
	}
	if pointer := known.Challenge.Pointer(); pointer != "" {
		r.send(crossOrigin(wire.Get(trace.ProbeCORS, pointer))...)
	}
	methods := []mcp.Request{{Method: "resources/list"}, {Method: "prompts/list"}}
	switch {
	case known.Session == nil:
		methods = []mcp.Request{initialize, listTools}
	case known.Session.OverSSE:
		return // The replies would come on the walk's own stream.
	}
	for _, method := range methods {
		r.sendMCP(r.mcp.Build(known, method).For(trace.ProbeMethod))
	}
}

func (r *probeRound) probeIssuer(issuer string) {
	locations, _ := parse.ServerLocations(issuer)
	r.sampler.issuer(issuer)
	for _, x := range r.attempt.DoAll(r.ctx, crossOrigin(oauth.Gets(trace.ProbeCORS, locations...)...)...) {
		if server := chain.ReadServer(x); server.Text("issuer") == issuer {
			r.probePreflights(server)
		}
	}
}

func (r *probeRound) probePreflights(server *trace.Server) {
	r.preflightGroup.Do(func() {
		r.sampler.discovery(chain.State{Server: server})
		for _, name := range []string{"token_endpoint", "registration_endpoint"} {
			if url := server.Text(name); url != "" {
				r.send(preflight(url))
			}
		}
	})
}

func crossOrigin(requests ...wire.Request) []wire.Request {
	for i, r := range requests {
		requests[i] = r.With(parse.Field{Name: "Origin", Value: inspectorOrigin})
	}
	return requests
}

func preflight(url string, furtherHeaders ...string) wire.Request {
	headers := strings.Join(append([]string{"authorization", "content-type"}, furtherHeaders...), ",")
	return wire.Request{Purpose: trace.ProbeCORS, Method: http.MethodOptions, URL: url, Headers: parse.Pairs(
		"Origin", inspectorOrigin, "Access-Control-Request-Method", http.MethodPost, "Access-Control-Request-Headers", headers,
	)}
}
