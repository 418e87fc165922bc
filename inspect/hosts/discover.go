package hosts

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Discover takes the host from its first request to the server metadata.
func (v *Visitor) Discover() *trace.Obstacle {
	if stop := v.connect(); stop != nil || v.open || v.blind {
		return stop
	}
	if stop := v.findResource(); stop != nil || v.blind {
		return stop
	}
	if stop := v.findServer(); stop != nil || v.blind {
		return stop
	}
	return v.checkServer()
}

// connect finds the challenge that the host would act on.
func (v *Visitor) connect() *trace.Obstacle {
	const step = trace.StepConnect
	seen := v.Seen
	challengedOnGet := seen.Challenge != nil && seen.Challenge.Method == ""
	overSSE := seen.Session != nil && seen.Session.OverSSE || seen.found(OldTransport.Rule) || challengedOnGet
	x := v.ask(step, v.firstRequest(), seen.first)
	if x == nil {
		v.blind = true
		return nil
	}
	// Before the walk has got an answer, the documents are fetched in case they are needed.
	v.open = seen.Session != nil && seen.Challenge == nil && seen.Resource == nil && !asksForLogin(x)
	stop := cmp.Or(
		v.meet(step, OldTransport, overSSE, x),
		v.meet(step, EndpointRedirect, seen.redirected, x),
		v.meet(step, SlowConnect, x.Response.Timing.Total > 30*time.Second, x))
	switch {
	case stop != nil:
		return stop
	case x.Response.Status == 0, x.Response.Redirect != nil && !seen.found("login-redirect"):
		return refused(step, "The first request", x)
	case asksForLogin(x):
		return v.takeChallenge(x)
	case v.Handshake.Scout != "":
		return nil
	case isStatus(x, http.StatusForbidden) && seen.first != nil && isStatus(seen.first, http.StatusForbidden):
		return cmp.Or(v.meet(step, ChallengeAs403, true, x), v.takeChallenge(x))
	case v.sent() && !served(x) && !overSSE && x.RPC.Method == "server/discover":
		return v.connectInOldEra()
	case v.sent() && !served(x) && !overSSE:
		return v.refusedHandshake(step, x)
	}
	return v.awaitChallenge(overSSE)
}

func (v *Visitor) connectInOldEra() *trace.Obstacle {
	r := v.initialize()
	r.Brief = true
	x := v.ask(trace.StepConnect, r, v.Seen.first)
	switch {
	case x == nil || served(x):
		return v.awaitChallenge(false)
	case asksForLogin(x):
		return v.takeChallenge(x)
	}
	return v.refusedHandshake(trace.StepConnect, x)
}

func (v *Visitor) firstRequest() Request {
	r := v.initialize()
	switch {
	case v.Handshake.Scout != "":
		r = Request{Purpose: trace.ForStream, Method: v.Handshake.Scout, URL: v.Seen.Endpoint, Headers: v.Search.Headers}
	case v.Handshake.Discovers:
		r = v.rpc(&chain.Session{Version: chain.Modern}, "server/discover", nil)
	}
	r.Brief = true
	return r
}

// awaitChallenge is for a public handshake. The walk has found out where the 401 comes.
func (v *Visitor) awaitChallenge(overSSE bool) *trace.Obstacle {
	const step = trace.StepChallenge
	x := v.Seen.refusal
	if x == nil {
		v.blind = !v.Seen.Passes(step) // Nothing would make it log in.
		return nil
	}
	challenge := x.Call.Challenge
	inResult := x.OK()
	declares := func(tool chain.Tool) bool { return slices.Contains(tool.Schemes, "oauth2") }
	complete := v.Seen.Tools != nil && slices.ContainsFunc(v.Seen.Tools.List, declares) && challenge.Param("error") != "" && challenge.Param("error_description") != ""
	return cmp.Or(
		v.meet(step, ChallengeInResult, inResult, x),
		v.meet(step, BareChallengeInResult, inResult && !complete, x),
		v.meet(step, LateChallenge, !inResult && x.RPC.Method == "tools/call", x),
		v.meet(step, LateOldTransport, overSSE && x.RPC.Method == "tools/call", x),
		v.takeChallenge(x))
}

func (v *Visitor) takeChallenge(x *chain.Exchange) *trace.Obstacle {
	const step = trace.StepChallenge
	v.known.Challenge = chain.ReadChallenge(x)
	pointer, header := v.known.Challenge.Pointer(), x.Response.Headers.Get("WWW-Authenticate")
	bearerFirst := x.OK() || strings.HasPrefix(strings.ToLower(header), "bearer ")
	if unread := v.meet(step, OtherSchemeFirst, pointer != "" && !bearerFirst, x); unread != nil {
		v.known.Challenge, v.misled = nil, unread
	}
	isForeign := parse.URL(pointer).Host != "" && parse.Origin(pointer) != parse.Origin(v.Seen.Endpoint)
	return cmp.Or(v.meet(step, NoPointer, pointer == "", x), v.meet(step, ForeignPointer, isForeign, x))
}

func (v *Visitor) fetch(step trace.Step, purpose trace.Purpose, url string) *chain.Exchange {
	return v.ask(step, Request{Purpose: purpose, Method: http.MethodGet, URL: url, Headers: v.Search.Headers, Brief: true}, v.Seen.documents[url])
}

func urls(locations []parse.Location) (all []string) {
	for _, location := range locations {
		all = append(all, location.URL)
	}
	return all
}

func (v *Visitor) resourceURLs() []string {
	standard, appended := parse.ResourceLocations(v.Seen.Endpoint)
	if v.Search.Widely {
		standard = slices.Insert(standard, len(standard)-1, appended...)
	}
	pointer := v.known.Challenge.Pointer()
	switch {
	case parse.URL(pointer).Host == "":
		return urls(standard)
	case v.Search.OnlyPointer:
		return []string{pointer}
	}
	return append([]string{pointer}, chain.Without(urls(standard), []string{pointer})...)
}

func (v *Visitor) findResource() *trace.Obstacle {
	const step = trace.StepResourceMetadata
	var missed *trace.Obstacle
	unseen := false
	for _, url := range v.resourceURLs() {
		x := v.fetch(step, trace.ForResource, url)
		if x == nil {
			unseen = true
			continue
		}
		resource := chain.ReadResource(x)
		if resource == nil {
			missed = cmp.Or(missed, v.missing(step, "resource", x))
			continue
		}
		unreadable := cmp.Or(v.checkOAuth(step, url, x), v.read(step, "the resource metadata", x, gjson.Parse(resource.JSON), func(s Shapes) Shape { return s.Resource }))
		mismatch := v.matchResource(resource, x)
		maySkip := v.Search.SkipsMismatch && (!v.Search.HoldsToPointer || url != v.known.Challenge.Pointer())
		switch {
		case unreadable != nil && v.Search.FirstDocument:
			v.misled = unreadable
			return nil
		case unreadable != nil, mismatch != nil && maySkip:
			v.misled = cmp.Or(v.misled, unreadable, mismatch)
		case mismatch != nil:
			return mismatch
		default:
			v.known.Resource, v.misled = resource, nil
			return cmp.Or(
				v.meet(step, PointerOnly, v.Seen.found(PointerOnly.Rule), x),
				v.meet(step, ResourceIsPrefix, !parse.SamePlace(resource.Resource, v.Seen.Endpoint), x))
		}
	}
	v.blind = unseen && v.misled == nil && v.Seen.Resource != nil
	if v.Seen.Resource != nil {
		v.misled = cmp.Or(v.misled, missed)
	}
	wasLookedFor := missed != nil || !unseen
	return v.meet(step, NoResourceMetadata, v.Seen.Resource == nil && wasLookedFor, nil)
}

// missing is the obstacle of a place that holds no document.
func (v *Visitor) missing(step trace.Step, kind string, x *chain.Exchange) *trace.Obstacle {
	o := refused(step, "The request for the "+kind+" metadata at "+parse.URL(x.URL).Path, x)
	if own := v.Seen.documents[x.URL]; own == nil || chain.ReadServer(own) == nil {
		o.Refused, o.Fix = false, "Serve the document at that URL too."
	}
	if step == trace.StepResourceMetadata && v.Seen.found(PointerOnly.Rule) && !o.Refused {
		o.Cause, o.Rule = PointerOnly.Cause, PointerOnly.Rule
	}
	return o
}

func (v *Visitor) matchResource(resource *chain.Resource, x *chain.Exchange) *trace.Obstacle {
	// A list of one URL reads as that URL in JavaScript.
	if listed := gjson.Get(resource.JSON, "resource").Array(); len(listed) == 1 {
		resource.Resource = listed[0].String()
	}
	named, wanted := resource.Resource, v.Seen.Endpoint
	atRoot, pointedTo := parse.URL(x.URL).Path == parse.ResourcePath, x.URL == v.known.Challenge.Pointer()
	if v.Search.Match == ByLocation && atRoot && (!pointedTo || samePath(named, "/")) {
		wanted = parse.Origin(wanted)
	}
	matches := samePath(named, wanted)
	if v.Search.Match == Prefix {
		path, prefix := parse.URL(wanted).Path, parse.URL(named).Path
		matches = strings.HasPrefix(strings.TrimSuffix(path, "/")+"/", strings.TrimSuffix(prefix, "/")+"/") &&
			(v.Search.IgnoresSlash || len(prefix) <= max(1, len(path)))
	}
	if matches && parse.Origin(named) == parse.Origin(wanted) {
		return nil
	}
	o := obstacle(trace.StepResourceMetadata, x, "The resource in the metadata at "+parse.URL(x.URL).Path+" is "+named+", not "+wanted+".",
		"Name the endpoint's exact URL, in a document at the path-inserted well-known URL.")
	o.Sees = "that the protected resource does not match"
	return o
}

func samePath(a, b string) bool {
	return cmp.Or(parse.URL(a).Path, "/") == cmp.Or(parse.URL(b).Path, "/")
}

// issuers lists where the host looks for server metadata.
func (v *Visitor) issuers() []string {
	if resource := v.known.Resource; resource != nil && len(resource.Servers) > 0 {
		return resource.Servers[:1]
	}
	origin := parse.Origin(v.Seen.Endpoint)
	if v.Search.UnderEndpoint {
		return slices.Compact([]string{strings.TrimSuffix(parse.Address(v.Seen.Endpoint), "/"), origin})
	}
	return []string{origin}
}

func (v *Visitor) findServer() *trace.Obstacle {
	const step = trace.StepServerMetadata
	var missed *trace.Obstacle
	unseen := false
	for _, issuer := range v.issuers() {
		v.known.Issuer = &trace.Issuer{URL: issuer}
		standard, others := parse.ServerLocations(issuer)
		if v.Search.Widely && others != nil {
			standard = append(standard, others[0])
		}
		for _, url := range urls(standard) {
			x := v.fetch(step, trace.ForServer, url)
			if x == nil {
				unseen = true
				continue
			}
			server := chain.ReadServer(x)
			if server == nil && !x.OK() && !x.Outage() {
				missed = cmp.Or(missed, v.missing(step, "server", x))
				continue
			}
			unreadable := v.readServer(url, x, server)
			switch {
			case unreadable == nil:
				v.known.Server = server
				return nil
			case !v.Search.SkipsUnreadable:
				return v.blame(unreadable)
			}
			v.misled = cmp.Or(v.misled, unreadable)
		}
	}
	if unseen && v.misled == nil {
		v.blind = true
		return nil
	}
	v.misled = cmp.Or(v.misled, missed)
	return v.guess()
}

func (v *Visitor) readServer(url string, x *chain.Exchange, server *trace.Server) *trace.Obstacle {
	const step = trace.StepServerMetadata
	if server == nil {
		return v.missing(step, "server", x)
	}
	shapeOf := func(s Shapes) Shape { return s.Server }
	isOpenID := strings.Contains(url, parse.OpenIDPath)
	if isOpenID {
		shapeOf = func(s Shapes) Shape { return s.OpenID }
	}
	flaw := v.read(step, "the server metadata", x, gjson.Parse(server.JSON), shapeOf)
	if flaw != nil && isOpenID {
		flaw.Rule = "oidc-fields"
	}
	return cmp.Or(v.checkOAuth(step, url, x), flaw)
}

// guess assumes the default endpoints of 2025-03-26, if the host does that.
func (v *Visitor) guess() *trace.Obstacle {
	base := parse.Origin(v.Seen.Endpoint)
	switch guess := v.Search.Guess; {
	case guess == NoGuess, guess == LegacyOrigin && v.known.Resource != nil:
		return v.misled
	case guess == IssuerOrigin:
		base = parse.Origin(v.known.Issuer.URL)
	case guess == UnderIssuer:
		base = v.known.Issuer.URL
	}
	v.known.Server = chain.DefaultServer(base)
	return nil
}

// blame names the missed document as the cause of what went wrong afterwards, which is all that the user sees.
func (v *Visitor) blame(symptom *trace.Obstacle) *trace.Obstacle {
	if v.misled == nil || symptom == nil {
		return symptom
	}
	cause := *v.misled
	cause.Sees = strings.TrimSpace(strings.TrimSuffix(symptom.Cause, ".") + ": " + symptom.Sees)
	return &cause
}

func (v *Visitor) checkServer() *trace.Obstacle {
	const step = trace.StepServerMetadata
	server := v.known.Server
	if server.Guessed {
		return nil
	}
	x := &chain.Exchange{ID: server.Exchange}
	named, wanted := server.Text("issuer"), v.known.Issuer.URL
	if v.known.Resource == nil && v.Search.Widely && parse.URL(server.URL).Path == parse.ServerPath {
		wanted = parse.Origin(wanted)
	}
	isOther := strings.TrimSuffix(named, "/") != strings.TrimSuffix(wanted, "/")
	hasExtraSlash := named == wanted+"/" && v.known.Resource != nil
	isElsewhere := func(name string) bool {
		return server.Text(name) != "" && parse.Origin(server.Text(name)) != parse.Origin(named)
	}
	methods, responses := server.List("code_challenge_methods_supported"), server.List("response_types_supported")
	return cmp.Or(
		v.blame(v.meet(step, OtherIssuer, isOther, x)),
		v.meet(step, IssuerWithSlash, hasExtraSlash, x),
		v.meet(step, SplitOrigins, slices.ContainsFunc([]string{"authorization_endpoint", "token_endpoint", "registration_endpoint"}, isElsewhere), x),
		v.meet(step, PKCEWithoutS256, len(methods) > 0 && !slices.Contains(methods, "S256"), x),
		v.meet(step, PKCEUnlisted, len(methods) == 0, x),
		v.meet(step, NoCodeResponse, !slices.Contains(responses, "code"), x))
}
