package flow

import (
	"context"
	"sync"

	"mcpwalk/flow/oauth"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// overlap saves round trips, by sending at once what does not depend on each other.
type overlap struct {
	*link
	background context.Context // ends with the walk
	cancel     func()
	running    sync.WaitGroup
}

func newOverlap(l *link) *overlap {
	o := &overlap{link: l}
	o.background, o.cancel = context.WithCancel(context.Background())
	return o
}

// mayOverlap is false for a walk that has to send just what a host or an experiment would.
func (l *link) mayOverlap() bool {
	return l.config.Overlap && l.config.As == nil && len(l.changes) == 0 && l.wire.CanOverlap()
}

// overlapsMCP is false for a check too, which has to judge each reply of the handshake.
func (l *link) overlapsMCP() bool { return l.mayOverlap() && l.config.Goal == OnDemand }

// prepare starts what the steps after this attempt are likely to need.
func (o *overlap) prepare(a *attempt) {
	known := a.State()
	if a.step == trace.StepConnect && known.Token == nil && o.mayOverlap() {
		o.running.Go(func() { o.lookAhead(a) })
	}
	nearsCall := a.step == trace.StepConnect || a.step == trace.StepToken
	if nearsCall && o.overlapsMCP() {
		o.running.Go(func() { o.wire.OfferSpare(o.background) }) // for the tool list
	}
}

// lookAhead fetches the metadata where most challenges point. The issuer hears only from a walk that is sure to need it.
func (o *overlap) lookAhead(a *attempt) {
	locations, _ := parse.ResourceLocations(o.config.Endpoint)
	resource := chain.ReadResource(a.GetAhead(o.background, oauth.Gets(trace.ForResource, locations...)[0]))
	if resource == nil || len(resource.Servers) != 1 || o.config.Goal == OnDemand {
		return
	}
	locations, _ = parse.ServerLocations(resource.Servers[0])
	for _, request := range oauth.Gets(trace.ForServer, locations...) {
		if x := a.GetAhead(o.background, request); chain.ReadServer(x) != nil || x.Outage() {
			return
		}
	}
}

// listsBeside reports whether the tool list, which only serves to check this call, can be fetched while the call is out.
// An earlier era's server without sessions may fail on two requests at once, and a call cannot be repeated.
// Where a tool may require a task, the list has to come first.
func (l *link) listsBeside(t task) bool {
	known := l.State()
	needsList := t.step == trace.StepCall && t.request.Checked && t.request.Tool() != "" && known.Tools == nil
	if !needsList || known.Session == nil || known.Session.TakesTasks() || !l.overlapsMCP() {
		return false
	}
	return known.Session.IsModern() || known.Session.ID != "" && !known.Session.OverSSE
}

// listBeside sends for the tools, if the task calls for that. Join records the list. A refusal of it is only an aside, since the call's decides what follows.
func (o *overlap) listBeside(ctx context.Context, t task) (join func()) {
	if !o.listsBeside(t) {
		return func() {}
	}
	a := o.begin(o.record, listForSchemas)
	side := *o.link
	side.record, side.mcp = o.record.Fork(), o.mcp.Sibling()
	var conclusion chain.Conclusion
	var listing sync.WaitGroup
	listing.Go(func() {
		conclusion = (&conversation{link: &side}).listTools(ctx, side.begin(side.record, listForSchemas))
	})
	return func() {
		listing.Wait()
		if conclusion.Halt == nil {
			a.TakeExchanges(side.record)
		} else {
			a.TakeTrial(side.record)
			conclusion = withoutList
		}
		_ = o.end(a, conclusion) // The list is optional.
	}
}

// finish records what was sent in vain.
func (o *overlap) finish() {
	o.cancel()
	o.running.Wait()
	o.wire.DropEarly()
}
