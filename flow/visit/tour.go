// Package visit sends what each host's profile says that it would, and narrows a refusal down to the field that matters.
package visit

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// secondLooks bounds the repeats and the experiments of all hosts together.
const secondLooks = 15 * time.Second

// Clients is the limit on registrations.
type Clients interface {
	// Spend runs a registration if one more is allowed, and reports whether it has.
	Spend(register func() *chain.Exchange) bool
}

// Scene is what the walk has shown so far, and what it lets the hosts send. Discovery is always allowed.
type Scene struct {
	Seen        *hosts.Seen
	MayRegister func(endpoint string) bool // nil for never
	MayRedeem   bool
	MayConverse bool
	Call        parse.Fields // the params of a harmless tools/call
}

// Tour is the visits of some hosts to one server.
type Tour struct {
	Profiles []*hosts.Profile
	Clients  Clients

	leg       *wire.Leg
	replies   sync.Map
	throttled atomic.Bool
	hasOpened atomic.Bool // some host has got a session
	traffic   traffic
	planned   []hosts.Request // the hosts' registrations
	early     []trace.Visit   // made beside the walk
	cured     []*trace.Obstacle
}

// New prepares a tour whose requests are recorded in the leg.
func New(leg *wire.Leg, profiles []*hosts.Profile, clients Clients) *Tour {
	t := &Tour{Profiles: profiles, Clients: clients, leg: leg}
	t.traffic.ended.L = &t.traffic.mu
	return t
}

// guest is one visit under way.
type guest struct {
	*hosts.Visitor
	sender *sender
}

func (t *Tour) guest(ctx context.Context, p *hosts.Profile, scene Scene) guest {
	s := &sender{Tour: t, ctx: ctx, Scene: scene, mcp: mcp.Client{Endpoint: scene.Seen.Endpoint}}
	s.visitor = &hosts.Visitor{Profile: p, Seen: scene.Seen, Send: s.send, Call: scene.Call}
	return guest{s.visitor, s}
}

// finish takes a guest that has entered to the end.
func (g guest) finish() trace.Visit {
	visit := g.Finish()
	stop := visit.Stop
	switch {
	case g.sender.incomplete == "":
	case visit.Result == trace.Works:
		visit.Result, visit.Why = trace.Unknown, g.sender.incomplete
	case stop != nil && stop.Refused && g.Seen.Passes(stop.Step) && g.sender.leg.Exchange(stop.Exchange) == nil:
		return unknown(visit, g.sender.incomplete) // The refusal is of a request that stood in for the host's own.
	}
	return visit
}

func (g guest) run() trace.Visit {
	g.Enter()
	return g.finish()
}

func (t *Tour) forEach(visit func(i int, p *hosts.Profile)) {
	var all sync.WaitGroup
	for i, p := range t.Profiles {
		all.Go(func() { visit(i, p) })
	}
	all.Wait()
}

// Scout sends the first requests and the discovery of every host, and returns their registrations. The replies are kept for the visits.
func (t *Tour) Scout(ctx context.Context, seen *hosts.Seen) []hosts.Request {
	planned := make([]hosts.Request, len(t.Profiles))
	t.forEach(func(i int, p *hosts.Profile) {
		if g := t.guest(ctx, p, Scene{Seen: seen}); g.Discover() == nil {
			planned[i] = g.RegistrationRequest()
		}
	})
	return slices.DeleteFunc(planned, func(r hosts.Request) bool { return r.URL == "" })
}

// Beside makes the visits while the walk goes on, to save time. Each waits for the later scene before it speaks MCP.
func (t *Tour) Beside(ctx context.Context, scene Scene, later func() Scene) {
	t.planned, t.early = t.Scout(ctx, scene.Seen), make([]trace.Visit, len(t.Profiles))
	t.forEach(func(i int, p *hosts.Profile) {
		g := t.guest(ctx, p, scene)
		g.Enter()
		g.sender.Scene = later()
		g.Seen, g.Call = g.sender.Seen, g.sender.Call
		visit := g.finish()
		// A refusal may come from the crowd, and is judged against replies that the walk has yet to get.
		if isFinal := g.sender.incomplete == "" && !t.mayBeCrowd(visit.Stop) && (visit.Stop == nil || !visit.Stop.Refused); isFinal {
			t.early[i] = visit
		}
	})
}

// Visit gives each host's result, after the walk has ended.
func (t *Tour) Visit(ctx context.Context, scene Scene) []trace.Visit {
	visits := make([]trace.Visit, len(t.Profiles))
	guests := make([]guest, len(t.Profiles))
	t.traffic.setHushed(false)
	t.planned = t.Scout(ctx, scene.Seen)
	t.forEach(func(i int, p *hosts.Profile) {
		if t.early != nil && t.early[i].Host != "" && len(scene.Seen.Errors) == 0 {
			visits[i] = t.early[i]
			return
		}
		guests[i] = t.guest(ctx, p, scene)
		visits[i] = guests[i].run()
	})
	ctx, cancel := context.WithTimeout(ctx, secondLooks)
	defer cancel()
	noneWorks := !slices.ContainsFunc(visits, func(v trace.Visit) bool { return v.Result == trace.Works })
	for i, g := range guests {
		if g.sender == nil || !g.deservesSecondLook(visits[i]) {
			continue
		}
		t.Wait()
		if shared := t.sharedWithWalk(ctx, g, visits[i].Stop, noneWorks); shared != nil {
			visits[i].Stop, visits[i].Why = shared, hosts.Clause(shared.Cause)
			continue
		}
		visits[i] = t.lookAgain(ctx, g.Profile, scene, visits[i])
	}
	return visits
}

// Judge has the tour's one host read what the walk has seen. Only its discovery is sent, and is recorded in the leg.
func (t *Tour) Judge(ctx context.Context, leg *wire.Leg, seen *hosts.Seen) trace.Visit {
	defer t.Wait()
	t.leg = leg
	return t.guest(ctx, t.Profiles[0], Scene{Seen: seen}).run()
}

// Wait returns when every session of the tour has been ended.
func (t *Tour) Wait() { t.traffic.wait() }

// Hush returns when no request is out, and lets none go until Visit. A visit that this cuts short is made again then.
func (t *Tour) Hush() {
	t.traffic.setHushed(true)
	t.Wait()
}

func (g guest) deservesSecondLook(visit trace.Visit) bool {
	if stop := visit.Stop; stop != nil && (stop.Refused || g.sender.mayBeCrowd(stop)) {
		return g.Seen.Passes(stop.Step)
	}
	return visit.Result != trace.Fails && g.sender.incomplete != "" && (g.sender.throttled.Load() || g.sender.crowded)
}

// mayBeCrowd reports whether an obstacle is a reply that the other hosts' requests and sessions may have brought about.
func (t *Tour) mayBeCrowd(stop *trace.Obstacle) bool {
	if stop == nil || stop.Inherited {
		return false
	}
	x := t.leg.Exchange(stop.Exchange)
	return x != nil && x.Overloaded()
}

func unknown(visit trace.Visit, why string) trace.Visit {
	visit.Result, visit.Why, visit.Stop = trace.Unknown, why, nil
	return visit
}

// lookAgain repeats a visit alone, since the crowd may have caused its failure. If that stands, it looks for the cause.
func (t *Tour) lookAgain(ctx context.Context, p *hosts.Profile, scene Scene, first trace.Visit) trace.Visit {
	g := t.guest(ctx, p, scene)
	g.sender.alone, g.sender.paced = true, t.throttled.Load()
	visit := g.run()
	switch {
	case g.sender.incomplete != "" && t.mayBeCrowd(first.Stop):
		return unknown(first, "it failed among the other hosts, and alone "+g.sender.incomplete)
	case g.sender.incomplete != "":
		return first
	case visit.Stop == nil || !visit.Stop.Refused:
		return visit
	case t.hasFilledServer(ctx, g, visit.Stop):
		return unknown(visit, "the sessions of the check itself have left no room for it")
	}
	t.narrow(ctx, g, visit.Stop)
	visit.Why = hosts.Clause(visit.Stop.Cause)
	if g.sender.borrowed && visit.Stop.Step == trace.StepAuthorize && (visit.Stop.Cure == nil || visit.Stop.Cure.Changes[0].Kind == trace.ChangeRedirectURI) {
		visit.Result, visit.Stop.Unsure = trace.Unknown, true
		visit.Why += ", perhaps because it shared a client with other hosts"
	}
	return visit
}
