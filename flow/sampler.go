package flow

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	calmPace         = 100 * time.Millisecond
	calmPatience     = 20 * time.Second
	maxSampledList   = 256 << 10 // bytes of a tool list
	requestsInABurst = 8 * chain.Samples
)

// sampler repeats cheap requests, each on a connection of its own, to find instances that disagree.
// It works beside a check, and records one attempt at its end. A nil sampler does nothing.
type sampler struct {
	*link
	ctx     context.Context
	cancel  func()
	samples *attempt // in a fork of the record, until finish
	lanes   []*wire.Lane
	started sync.Map // each purpose and URL is sampled once
	running sync.WaitGroup

	mu       sync.Mutex
	doubtful map[string][]func() wire.Request // by address: those whose burst has disagreed
}

func newSampler(ctx context.Context, l *link) *sampler {
	s := &sampler{link: l, samples: l.begin(l.record.Fork(), task{step: trace.StepReplicas}), doubtful: map[string][]func() wire.Request{}}
	s.ctx, s.cancel = context.WithCancel(ctx)
	for range chain.Samples {
		s.lanes = append(s.lanes, l.wire.NewLane())
	}
	return s
}

// document samples a URL, which may be empty.
func (s *sampler) document(purpose trace.Purpose, url string) {
	if s != nil && url != "" {
		s.sample(func() wire.Request { return wire.Get(purpose, url) })
	}
}

// discovery samples what the walk has met so far.
func (s *sampler) discovery(known chain.State) {
	if s == nil {
		return
	}
	if known.Challenge != nil && known.Challenge.Method != "" && !overSSE(known) {
		known.Token = nil
		s.sample(func() wire.Request { return s.harmlessRequest(known).For(trace.SampleChallenge) })
	}
	s.document(trace.SampleResource, known.Challenge.Pointer())
	if known.Resource != nil {
		s.document(trace.SampleResource, known.Resource.URL)
	}
	if known.Server != nil {
		s.document(trace.SampleServer, known.Server.URL)
		s.document(trace.SampleKeys, known.Server.Text("jwks_uri"))
	} else if known.Issuer != nil {
		s.issuer(known.Issuer.URL)
	}
	if s.config.Goal == Discovery && known.Tools != nil {
		s.session(known)
	}
}

// issuer samples the first place for an issuer's metadata, before it is known to be there.
func (s *sampler) issuer(url string) {
	if locations, _ := parse.ServerLocations(url); len(locations) > 0 {
		s.document(trace.SampleServer, locations[0].URL)
	}
}

// refusedOpening samples the first request, if the walk has got no further than an answer to it.
func (s *sampler) refusedOpening(known chain.State) {
	answered := false
	s.record.Read(func(walk *chain.Walk) {
		answered = slices.ContainsFunc(walk.Exchanges, func(x *chain.Exchange) bool { return x.Purpose == trace.ForMCP && x.Response.Status >= 400 })
	})
	if answered && known.Challenge == nil && known.Session == nil {
		s.sample(func() wire.Request { return s.discoverAt(s.config.Endpoint, trace.SampleChallenge, nil) })
	}
}

// client samples the authorization endpoint, as far as its first answer.
func (s *sampler) client(known chain.State) {
	if known.Authorization == nil || known.Client == nil || !parse.Secure(known.Authorization.URL) {
		return
	}
	// The resource may have moved to another issuer, which must not see this client.
	if parse.Address(known.Authorization.URL) == parse.Address(known.Server.Text("authorization_endpoint")) {
		params := parse.Query(known.Authorization.URL).With(parse.Pairs("state", "", "code_challenge", "")...)
		s.sample(func() wire.Request {
			visit := oauth.Visit(trace.SampleClient, oauth.NewAuthorization(known, params).URL)
			visit.FirstHopOnly = true
			return visit
		})
	}
}

// session samples the session, the token and the tool list.
func (s *sampler) session(known chain.State) {
	if known.Session == nil || overSSE(known) {
		return
	}
	if s.listIsCheap() {
		s.sample(func() wire.Request { return s.mcp.Build(known, listTools).For(trace.SampleTools) })
	}
	if known.Token != nil && (gatesOnlyCalls(known) || !s.listIsCheap()) {
		s.sample(func() wire.Request { return s.mcp.Build(known, readOnlyCall(known).Request).For(trace.SampleCall) })
	}
}

func overSSE(known chain.State) bool { return known.Session != nil && known.Session.OverSSE }

func gatesOnlyCalls(known chain.State) bool {
	return known.Gates("tools/call") && !known.Gates("tools/list") && !known.Gates("initialize")
}

// gatedRequest changes nothing, opens no session, and needs the token.
func gatedRequest(known chain.State) mcp.Request {
	if gatesOnlyCalls(known) {
		return readOnlyCall(known).Request
	}
	return listTools
}

func (s *sampler) listIsCheap() (cheap bool) {
	s.record.Read(func(walk *chain.Walk) {
		cheap = !slices.ContainsFunc(walk.Exchanges, func(x *chain.Exchange) bool {
			return x.RPC.Method == "tools/list" && len(x.Response.Body) > maxSampledList
		})
	})
	return cheap
}

// sample sends a request on every lane at once. A burst can make a sound server stumble,
// so a disagreement counts only if it comes again when the requests are sent one by one.
func (s *sampler) sample(build func() wire.Request) {
	first := build()
	_, started := s.started.LoadOrStore(string(first.Purpose)+parse.Address(first.URL), true)
	if started || s.nearLimit() {
		return
	}
	s.running.Go(func() {
		var requests []wire.Request
		for _, lane := range s.lanes {
			requests = append(requests, build().Via(lane))
		}
		if rules.Disagree(s.samples.DoAll(s.ctx, requests...)) {
			s.mu.Lock()
			defer s.mu.Unlock()
			address := parse.Address(first.URL)
			s.doubtful[address] = append(s.doubtful[address], build)
		}
	})
}

// wait returns when no sample is out.
func (s *sampler) wait() {
	if s != nil {
		defer time.AfterFunc(2*probePatience, s.cancel).Stop()
		s.running.Wait()
	}
}

// resample sends the doubtful requests again, with never two at one address at once.
func (s *sampler) resample() {
	for _, builds := range s.doubtful {
		s.running.Go(func() {
			for _, build := range builds {
				for _, lane := range s.lanes {
					if !wire.Sleep(s.ctx, calmPace) {
						return
					}
					s.samples.Do(s.ctx, build().Via(lane))
				}
			}
		})
	}
	defer time.AfterFunc(calmPatience, s.cancel).Stop()
	s.running.Wait()
}

// nearLimit reports whether a rate limit has been met, or has said that it has no room for the samples.
func (s *sampler) nearLimit() (near bool) {
	look := func(walk *chain.Walk) { near = near || slices.ContainsFunc(walk.Exchanges, leavesNoRoom) }
	s.record.Read(look)
	s.samples.Read(look)
	return near
}

func leavesNoRoom(x *chain.Exchange) bool {
	if x.Purpose.Plain() == trace.ForRegister || x.Purpose.Plain() == trace.ForToken { // These often have a small limit of their own.
		return false
	}
	for _, name := range []string{"RateLimit-Remaining", "X-RateLimit-Remaining"} {
		if left, err := strconv.Atoi(x.Response.Headers.Get(name)); err == nil && left < requestsInABurst {
			return true
		}
	}
	return x.Throttled()
}

// finish takes the last samples, waits for all of them and has them judged. Hush has to stop all other requests.
func (s *sampler) finish(hush func()) error {
	defer s.close()
	if s.ctx.Err() != nil {
		return nil
	}
	known := s.State()
	s.discovery(known)
	s.refusedOpening(known)
	s.client(known)
	s.session(known)
	s.wait()
	if len(s.doubtful) > 0 {
		hush()
		s.resample()
	}
	sent := 0
	s.samples.Read(func(walk *chain.Walk) { sent = len(walk.Exchanges) })
	if sent == 0 {
		return nil
	}
	return s.aside(trace.StepReplicas, func(a *attempt) chain.Conclusion {
		a.TakeExchanges(s.samples.Recorder)
		if s.nearLimit() {
			return chain.Skipped("cut short for a rate limit")
		}
		return chain.Passed(fmt.Sprintf("compared %d replies on %d connections", sent, len(s.lanes)))
	})
}

func (s *sampler) close() {
	s.cancel()
	s.running.Wait()
	for _, lane := range s.lanes {
		lane.Close()
	}
}

// awaitRoom waits until a limit that the samples have met allows requests again.
func (s *sampler) awaitRoom(ctx context.Context) {
	var pause time.Duration
	s.samples.Read(func(walk *chain.Walk) {
		for _, x := range walk.Exchanges {
			if x.Throttled() {
				asked, _ := access.RetryAfter(x)
				pause = max(pause, asked, shortestPause)
			}
		}
	})
	wire.Sleep(ctx, min(pause, access.MaxRetryAfter))
}
