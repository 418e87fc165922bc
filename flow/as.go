package flow

import (
	"context"
	"slices"

	"mcpwalk/flow/visit"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
)

// asHost settles what the host that the walk is made as decides once, unless the user has.
func (c Config) asHost() Config {
	if c.As == nil {
		return c
	}
	if c.Protocol == "" && !c.As.Handshake.Discovers {
		c.Protocol = c.As.Handshake.Protocol
	}
	if c.Proofs == "" && c.ProofKey == nil {
		c.Proofs = NeverProve
		if c.As.Login.Proves {
			c.Proofs = AlwaysProve
		}
	}
	// A real browser would go on to the host's own callback, so it gets mcpwalk's.
	if c.RedirectURI == "" && c.Mode == Follow {
		c.RedirectURI = c.As.Login.Callback()
	}
	return c
}

// allChanges lists how the requests differ from mcpwalk's own: by the host that it walks as, and then by an experiment.
func (l *link) allChanges() []trace.Change {
	if l.config.As == nil {
		return l.changes
	}
	known := l.State()
	isChosen := func(c trace.Change) bool {
		switch {
		case c.Kind == trace.ChangeHeader:
			return l.config.Headers.Has(c.Name)
		case c.Kind == trace.ChangeAuthMethod, c.Name == "token_endpoint_auth_method":
			return l.config.ClientAuth != ""
		case c.Name == "scope":
			return l.config.Scopes != nil || known.Token != nil // A second login is a step-up, for the scopes that were asked for.
		case c.Name == "resource":
			return l.config.Resource != nil
		}
		return c.In == trace.ForBrowser && l.config.Params.Has(c.Name)
	}
	isVaried := func(c trace.Change) bool {
		return slices.ContainsFunc(l.changes, func(other trace.Change) bool { return other.In == c.In && other.Kind == c.Kind && other.Name == c.Name })
	}
	own := slices.DeleteFunc(l.config.As.Changes(known, l.endpoint()), func(c trace.Change) bool { return isChosen(c) || isVaried(c) })
	return append(own, l.changes...)
}

// judgeAsHost has the attempt fail if the host would not go on from it. The host's own search for metadata is sent as evidence.
func (w *Walker) judgeAsHost(ctx context.Context, a *attempt) {
	if w.config.As == nil || !slices.Contains(trace.ChainSteps, a.step) {
		return
	}
	if w.asTour == nil {
		w.asTour = visit.New(a.Leg, []*hosts.Profile{w.config.As}, w.registrations)
	}
	var seen *hosts.Seen
	var done []trace.Step
	a.Read(func(walk *chain.Walk) {
		seen = hosts.Observe(walk)
		for _, other := range walk.Attempts {
			done = append(done, other.Step)
		}
	})
	v := w.asTour.Judge(ctx, a.Leg, seen)
	if v.Result != trace.Fails || v.Stop.Inherited || !slices.Contains(done, v.Stop.Step) {
		return
	}
	// What a host makes of missing resource metadata shows only in the server metadata.
	if v.Stop.Step != trace.StepResourceMetadata || slices.Contains(done, trace.StepServerMetadata) {
		a.hostStop = new(rules.StopsHost(w.config.As.Name, v.Stop))
	}
}
