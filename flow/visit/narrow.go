package visit

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/flow/experiment"
	"mcpwalk/flow/oauth"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// narrow makes a refused host more like the walk, one field at a time, and words the obstacle by the field that gets it through.
func (t *Tour) narrow(ctx context.Context, refused guest, stop *trace.Obstacle) {
	var variations []experiment.Variation
	for _, purpose := range suspects(stop.Step, refused) {
		changes := differences(refused.Requests[purpose], refused.Seen)
		for _, change := range changes {
			variations = append(variations, experiment.Variation{change})
		}
		if len(changes) > 1 {
			variations = append(variations, changes)
		}
	}
	// What has cured another host is the likeliest.
	slices.SortStableFunc(variations, func(a, b experiment.Variation) int { return t.novelty(a) - t.novelty(b) })
	b := &bench{refused: refused, stop: stop}
	if cure := experiment.Run(ctx, b, experiment.Plan{Control: t.leg.Exchange(stop.Exchange), Variations: variations}); cure != nil {
		stop.Cause, stop.Fix = describe(cure, stop.Step)
		t.cured = append(t.cured, stop)
		return
	}
	if b.cutShort || ctx.Err() != nil { // The same answer as another host's does not show the same cause.
		stop.Fix = "The search for the field that matters was cut short. mcpwalk check --login --as HOST searches for one host alone."
	}
}

// cures reports whether a variation changes the same fields as the cure of an obstacle.
func cures(v experiment.Variation, cured *trace.Obstacle) bool {
	return slices.EqualFunc(v, cured.Cure.Changes, func(a, b trace.Change) bool { return a.Kind == b.Kind && a.In == b.In && a.Name == b.Name })
}

func (t *Tour) novelty(v experiment.Variation) int {
	if slices.ContainsFunc(t.cured, func(other *trace.Obstacle) bool { return cures(v, other) }) {
		return 0
	}
	return 1
}

// suspects lists the requests that may be behind a refusal at a step, the nearest first.
func suspects(step trace.Step, g guest) []trace.Purpose {
	purposes := []trace.Purpose{trace.ForMCP, trace.ForBrowser, trace.ForToken}
	switch step {
	case trace.StepResourceMetadata:
		purposes = []trace.Purpose{trace.ForResource}
	case trace.StepServerMetadata:
		purposes = []trace.Purpose{trace.ForServer}
	case trace.StepRegister:
		purposes = []trace.Purpose{trace.ForRegister}
	case trace.StepAuthorize:
		purposes = []trace.Purpose{trace.ForBrowser, trace.ForRegister}
	case trace.StepToken:
		purposes = []trace.Purpose{trace.ForToken, trace.ForBrowser, trace.ForRegister}
	}
	return slices.DeleteFunc(purposes, func(p trace.Purpose) bool { return g.Requests[p].URL == "" })
}

// differences lists the changes that would make a host's request like the walk's own.
func differences(r hosts.Request, seen *hosts.Seen) (changes []trace.Change) {
	own := seen.Counterpart(r)
	if own == nil {
		return nil
	}
	add := func(kind trace.ChangeKind, name, from, to string) {
		if from != to {
			changes = append(changes, trace.Change{Kind: kind, In: r.Purpose, Name: name, From: from, To: to})
		}
	}
	ownParams := paramsOf(r, own, seen)
	var names []string
	for _, param := range slices.Concat(ownParams, r.Params) {
		names = chain.Union(names, []string{param.Name})
	}
	perClient := []string{
		"client_name", "client_id", "client_secret", "client_assertion", "client_assertion_type",
		"code", "code_verifier", "code_challenge", "dpop_jkt", "redirect_uri", "redirect_uris",
	}
	if ownParams != nil {
		for _, name := range chain.Without(names, perClient) {
			add(trace.ChangeParameter, name, r.Params.Get(name), ownParams.Get(name))
		}
	}
	switch r.Purpose {
	case trace.ForBrowser:
		return changes
	case trace.ForRegister:
		add(trace.ChangeRedirectURI, "redirect URI", strings.Join(redirectURIs(r), " "), gjson.Get(own.Body, "redirect_uris.0").Str)
	case trace.ForToken:
		add(trace.ChangeAuthMethod, "client authentication", authMethodOf(r), oauth.AuthPost)
		add(trace.ChangeAuthMethod, "client authentication", authMethodOf(r), oauth.AuthBasic)
	}
	for _, name := range []string{"User-Agent", "Accept"} {
		add(trace.ChangeHeader, name, r.Headers.Get(name), own.Headers.Get(name))
	}
	if r.RPC == own.RPC.Method && own.IsModern() == (r.Headers.Get("MCP-Protocol-Version") >= chain.Modern) {
		add(trace.ChangeHeader, "MCP-Protocol-Version", r.Headers.Get("MCP-Protocol-Version"), own.Headers.Get("MCP-Protocol-Version"))
	}
	return changes
}

func paramsOf(r hosts.Request, own *chain.Exchange, seen *hosts.Seen) parse.Fields {
	object := own.Body
	switch {
	case r.Purpose == trace.ForBrowser && seen.Authorization != nil:
		return parse.Query(seen.Authorization.URL)
	case r.Purpose == trace.ForToken:
		return parse.Form(own.Body)
	case r.RPC == "initialize" && own.RPC.Method == r.RPC:
		object = own.RPC.Params
	case r.Purpose != trace.ForRegister:
		return nil
	}
	return members(object)
}

func authMethodOf(r hosts.Request) string {
	switch {
	case r.Headers.Has("Authorization"):
		return oauth.AuthBasic
	case r.Params.Has("client_secret"):
		return oauth.AuthPost
	}
	return oauth.AuthNone
}

// describe leaves out what each host sent, so that all which one cause stops get the same words.
func describe(cure []trace.Change, step trace.Step) (cause, fix string) {
	subject := map[trace.Purpose]string{
		trace.ForRegister: "registration", trace.ForBrowser: "authorization request", trace.ForToken: "token request",
		trace.ForResource: "request for metadata", trace.ForServer: "request for metadata", trace.ForMCP: "MCP request",
	}[cure[0].In]
	opening := "The " + string(step) + " step fails"
	_, after := trace.Sides(cure)
	switch change := cure[0]; {
	case len(cure) > 1:
	case change.Kind == trace.ChangeRedirectURI:
		return opening + " for these hosts' redirect URIs.", "Allow them: mcpwalk hosts HOST lists them. On loopback, allow localhost and 127.0.0.1 with any port and path."
	case change.Kind == trace.ChangeAuthMethod:
		return opening + " unless the client authenticates by " + change.To + ".", "Take a client's secret both by Basic and in the body."
	case change.Name == "User-Agent":
		return "A filter refuses the " + subject + " for its User-Agent, or for having none.", "Exempt the MCP, metadata and OAuth paths from the filter."
	case change.Name == "state":
		return opening + " for a state of this length or alphabet.", "Take any state of up to 2,000 characters, and return it unchanged."
	case change.Name == "scope":
		return opening + " for the scope in these hosts' " + subject + ".", "Accept every scope that the metadata lists, ignore others, and have a default for none."
	case change.To == "":
		return opening + " when the " + subject + " has " + change.Name + ".", "Accept " + change.Name + ", or ignore it."
	}
	return opening + " unless the " + subject + " is sent " + after + ".", "Accept it with another " + cure[0].Name + " too, or with none."
}

// bench repeats a refused visit with changes.
type bench struct {
	refused  guest
	stop     *trace.Obstacle
	cutShort bool // a trial could not be sent
}

func (b *bench) CanTry([]trace.Change) bool { return true }

func (b *bench) Try(ctx context.Context, changes []trace.Change) (trial experiment.Trial) {
	former := b.refused.sender
	g := former.guest(ctx, b.refused.Profile, former.Scene)
	g.Changes, g.sender.alone, g.sender.paced = changes, true, former.paced
	g.sender.MayConverse = former.MayConverse && !slices.Contains(trace.ChainSteps[:slices.Index(trace.ChainSteps, trace.StepSession)], b.stop.Step)
	visit := g.run()
	i := slices.IndexFunc(visit.Stages, func(s trace.Stage) bool { return s.Step == b.stop.Step && s.Sent })
	b.cutShort = b.cutShort || g.sender.incomplete != ""
	if i < 0 || g.sender.incomplete != "" {
		return trial
	}
	trial.Exchange = former.leg.Exchange(visit.Stages[i].Exchange)
	trial.Passed = visit.Stop == nil || visit.Stop.Step != b.stop.Step || !visit.Stop.Refused
	return trial
}

func (b *bench) Record(experiment trace.Experiment) {
	if experiment.Cure && experiment.Changes[0].Kind != trace.ChangeNothing {
		experiment.Flags = nil
		b.stop.Cure = &experiment
	}
}
