package detail

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/pane"
)

// Summary is the gist of an attempt: how it ended, what is wrong and what was learned.
func (s *Sheet) Summary(a *chain.Attempt, question string) {
	stopping := s.findings(a, trace.Finding.Stops)
	if answered(a) {
		s.gap()
		s.call(a)
	} else if a.Outcome == trace.Running && question != "" {
		s.marked(text.Outcome(a.Outcome), Name(a)+": waiting for you")
		s.write(nil, "  ", question)
	} else if news := report.Experimenting(s.Walk, a); news != "" {
		s.marked(text.Outcome(a.Outcome), news)
		s.write(nil, "  ", text.Count(len(a.Experiments), "trial")+" so far")
	} else if !stopping {
		s.outcome(a)
	}
	s.remarks(a)
	s.findings(a, func(f trace.Finding) bool { return !f.Stops() && isGrave(f) })
	for _, x := range Redirects(a) {
		s.gap()
		s.write(nil, text.Redirect(x.Response.Redirect).Icon()+" ", report.Decision(x.Response))
	}
	for _, x := range a.Exchanges {
		if x.Response.Resent && !x.Purpose.Aside() {
			s.aside(report.NonceTaken(x.Response))
		}
	}
	s.gap()
	s.learned(a)
	s.task(a.Task)
	s.messages(a)
	s.findings(a, func(f trace.Finding) bool { return !isGrave(f) })
	isNewest, plan := a == s.newest(), s.Plan
	if isNewest && a.Outcome != trace.Running && len(plan.Preview) > 0 && len(plan.Steps) > 0 {
		s.gap()
		s.rule()
		s.preview(plan)
	}
}

// newest is the latest attempt that is not upkeep, or nil.
func (s *Sheet) newest() *chain.Attempt {
	for _, a := range slices.Backward(s.Attempts) {
		if !IsUpkeep(a.Began) {
			return a
		}
	}
	return nil
}

// IsUpkeep reports whether the screen made an attempt by itself, to stay current.
func IsUpkeep(began trace.Began) bool {
	return began.Own && (began.Step == trace.StepUpkeep || began.Step == trace.StepTools)
}

// Planned says what a step will send. That is known only of the next one.
func (s *Sheet) Planned(position int) {
	if position == 0 && len(s.Plan.Preview) > 0 {
		s.preview(s.Plan)
		return
	}
	s.heading(s.Plan.Steps[position].Title())
	s.aside("What this step sends depends on the steps before it. The Why tab explains it.")
}

func (s *Sheet) preview(plan trace.Plan) {
	s.write(&text.Theme.Title, "", "Next: "+report.Title(&chain.Attempt{Step: plan.Steps[0], Why: plan.Why}))
	s.notes(plan.Preview)
}

func (s *Sheet) findings(a *chain.Attempt, wanted func(trace.Finding) bool) (found bool) {
	for _, f := range first(a.Findings, maxFields/10) {
		if wanted(f) {
			s.gap()
			s.Finding(f)
			found = true
		}
	}
	return found
}

// Finding is one finding, with its evidence.
func (s *Sheet) Finding(f trace.Finding) {
	if f.Severity == trace.Error {
		s.rows(report.WithEvidence(s.Walk, f, s.Width)...)
	} else {
		s.rows(report.Finding(f, s.Width)...)
	}
	if intro, command := report.Command(f); command != "" {
		s.write(&text.Theme.Title, "  ", intro)
		s.write(&text.Theme.Accent, "  ", command)
	}
}

func (s *Sheet) outcome(a *chain.Attempt) {
	if a.Interrupted {
		s.write(&text.Theme.Title, Mark(a).Icon()+" ", Name(a)+": Cancelled")
		s.write(nil, "  ", cmp.Or(a.Halt, &trace.Halt{}).Detail)
		return
	}
	mark := text.Outcome(a.Outcome)
	s.marked(mark, Name(a)+": "+cmp.Or(a.Summary, mark.Word))
	if x := Main(a.Exchanges); a.Outcome == trace.Failed && x != nil { // no finding explains it, so the last reply must
		s.gap()
		s.say(report.Gist(x))
		s.aside(text.Clip(cmp.Or(x.Response.Failure, &trace.Failure{Detail: x.Response.Body}).Detail, 4*s.Width))
	}
}

func (s *Sheet) remarks(a *chain.Attempt) {
	var remarks []string
	if a.Edited {
		remarks = append(remarks, "✎ edited by you")
	}
	if a.Superseded {
		remarks = append(remarks, "tried again since")
	}
	if a.Person > 0 && a.Outcome != trace.Running {
		remarks = append(remarks, text.Millis(a.Person)+" waiting for you, counted apart")
	}
	if a.Login != "" {
		remarks = append(remarks, "as "+a.Login)
	}
	s.gap()
	s.aside(strings.Join(remarks, " · "))
}

// learned shows what the attempt added to the chain.
func (s *Sheet) learned(a *chain.Attempt) {
	known := a.State
	own := func(exchange int) bool { x := s.Exchange(exchange); return x != nil && x.Attempt == a.ID }
	switch step, passed := a.Step, a.Outcome == trace.Passed; {
	case step == trace.StepConnect:
		s.connection(a.Last(trace.ForMCP))
	case step == trace.StepChallenge && known.Challenge != nil:
		s.challenge(known.Challenge)
	case step == trace.StepResourceMetadata && known.Resource != nil:
		s.document(a, trace.ForResource, known.Resource.JSON)
	case step == trace.StepServerMetadata && known.Server != nil:
		s.document(a, trace.ForServer, known.Server.JSON)
	case step == trace.StepRegister && passed && known.Client != nil:
		c := known.Client
		s.pairs("identity", string(c.Identity), "client_id", c.ID, "client_secret", c.Secret,
			"redirect_uri", c.RedirectURI, "token_endpoint_auth_method", c.AuthMethod, "issuer", c.Issuer)
	case step == trace.StepAuthorize && known.Authorization != nil:
		s.authorization(a)
	case step == trace.StepExchange && known.Assertion != nil:
		s.pairs("ID-JAG", known.Assertion.Value)
		s.jwt(known.Assertion.JWT)
	case (step == trace.StepToken || step == trace.StepRefresh) && known.Token != nil && (passed || own(known.Token.Exchange)):
		s.token(known.Token, a.At)
	case step == trace.StepToken && known.Assertion != nil:
		s.pairs("assertion", known.Assertion.Value)
		s.jwt(known.Assertion.JWT)
	case step == trace.StepSession && passed && known.Session != nil:
		session := known.Session
		s.pairs("protocolVersion", session.Version, "kind", session.Kind(), "serverInfo", session.Server, "instructions", session.Instructions)
		s.pairs("declared", strings.Join(session.Declared.Extensions(), " "))
		s.heading("Capabilities")
		s.add(pane.JSON(cmp.Or(session.Capabilities, "{}"))...)
	case step == trace.StepTools && passed && known.Tools != nil:
		s.tools(known)
	case step != trace.StepCall && (passed || !slices.Contains(trace.ChainSteps, step)):
		s.requests(a.Exchanges)
	}
}

func (s *Sheet) requests(exchanges []*chain.Exchange) {
	for _, x := range first(exchanges, maxFields) {
		what := x.Method + " " + x.URL
		if x.Purpose.Aside() {
			_, name, _ := strings.Cut(string(x.Purpose), "-")
			what = strings.ReplaceAll(name, "-", " ") + ": " + cmp.Or(x.RPC.Method, x.Method) + " " + parse.URL(x.URL).Path
		}
		s.write(nil, Status(x)+" ", what)
	}
}

func (s *Sheet) connection(x *chain.Exchange) {
	if x == nil {
		return
	}
	peer, expiry := x.Response.Peer, ""
	if !peer.NotAfter.IsZero() {
		expiry = peer.NotAfter.Format(time.DateOnly)
	}
	s.pairs(x.Method, x.URL, "method", x.RPC.Method, "status", report.Status(x), "address", peer.Address, "protocol", x.Response.Proto,
		"TLS", peer.TLS, "certificate", strings.Join(peer.Names, " "), "signed by", peer.SignedBy, "valid until", expiry)
}

func (s *Sheet) challenge(c *chain.Challenge) {
	for _, header := range c.Headers {
		s.pairs("WWW-Authenticate", header)
	}
	for _, parsed := range c.Parsed {
		s.heading("Parsed: " + cmp.Or(parsed.Scheme, "no scheme"))
		s.fields(parsed.Params)
	}
	for _, problem := range c.Problems {
		s.write(nil, text.Severity(trace.Warning).Icon()+" ", problem)
	}
	s.gap()
	if len(c.InMeta) > 0 && slices.Equal(c.InMeta, c.Headers) {
		s.add(pane.Line{Text: `The result's _meta["mcp/www_authenticate"] says the same.`, Style: &text.Theme.Faint, Term: "mcp/www_authenticate"})
		return
	}
	for _, value := range c.InMeta {
		s.pairs("mcp/www_authenticate", value)
	}
}

func (s *Sheet) document(a *chain.Attempt, purpose trace.Purpose, object string) {
	tried := slices.DeleteFunc(slices.Clone(a.Exchanges), func(x *chain.Exchange) bool { return x.Purpose != purpose })
	if len(tried) > 1 || !slices.ContainsFunc(a.Findings, trace.Finding.Stops) { // else it stands above, as the evidence
		s.requests(tried)
	}
	s.gap()
	s.fields(members(object))
}

func (s *Sheet) authorization(a *chain.Attempt) {
	request := a.State.Authorization
	if callback := a.State.Callback; callback != nil {
		s.heading("The browser came back with")
		s.fields(callback.Params())
	}
	s.heading("The authorization URL")
	s.say(parse.Address(request.URL))
	s.notes(withOrigins(parse.Query(request.URL), a.Notes))
	s.heading("Whole")
	s.say(request.URL)
}

func (s *Sheet) token(t *trace.Token, issued time.Time) {
	expiry := "not stated"
	if !t.Expires.IsZero() {
		expiry = t.Expires.Local().Format(time.TimeOnly) + ", after " + Span(t.Expires.Sub(issued).Round(time.Second))
	}
	var tokenType, thumbprint string
	if t.IsBound() {
		tokenType, thumbprint = "DPoP, with "+t.Key.Algorithm+" proofs", t.Key.Thumbprint
	}
	s.pairs("requested", strings.Join(t.Requested, " "), "granted", words(t.Granted), "withheld", strings.Join(chain.Without(t.Requested, t.Granted), " "),
		"expires", expiry, "access_token", t.Access, "refresh_token", t.Refresh, "token_type", tokenType, "jkt", thumbprint)
	s.jwt(t.JWT)
}

func (s *Sheet) jwt(jwt *parse.JWT) {
	if jwt == nil {
		s.gap()
		s.aside("The token is opaque: it has no claims to read.")
		return
	}
	s.heading("JWT claims, not verified")
	claims := members(jwt.Claims)
	for i, claim := range claims {
		if slices.Contains([]string{"exp", "iat", "nbf"}, claim.Name) {
			claims[i].Value += " (" + jwt.Time(claim.Name).Local().Format(time.DateTime) + ")"
		}
	}
	s.fields(claims)
	s.heading("JWT header")
	s.fields(members(jwt.Header))
}

func (s *Sheet) tools(known chain.State) {
	const shown = 50
	list := known.Tools.List
	for _, tool := range first(list, shown) {
		s.rows(ToolRow(tool, "", known.Token, min(s.Width, 64)))
	}
	s.leftOut(len(list)-shown, "tool", " on the Tools page")
}
