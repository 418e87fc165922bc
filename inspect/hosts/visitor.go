package hosts

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Request is what a host would send.
type Request struct {
	Purpose trace.Purpose
	Method  string
	URL     string
	Headers parse.Fields
	RPC     string       // the JSON-RPC method, if it has one
	Params  parse.Fields // of the JSON-RPC request, the registration, the form or the query
	Token   string
	// Brief says that only the reply matters, so it can be shared and its session ended.
	Brief bool
}

// Sender sends a request and returns its last exchange. It returns nil for one that it may not send.
type Sender func(Request) *chain.Exchange

// Visitor plays one profile against one server, once.
type Visitor struct {
	*Profile
	Seen    *Seen
	Send    Sender         // nil leaves only what was seen
	Changes []trace.Change // of an experiment
	Call    parse.Fields   // the params of a harmless tools/call, if one may be made

	// Requests has the latest for each purpose.
	Requests map[trace.Purpose]Request

	known             chain.State
	stages            []trace.Stage
	stop              *trace.Obstacle
	doubt             *trace.Obstacle // the first
	misled            *trace.Obstacle // why it has missed a document, which is the cause if its fallback fails
	open              bool            // the server asks for no login
	inBorrowedSession bool            // the walk's own handshake stands in, so nothing can be sent in it
	tokenRefused      bool            // a request with its token has got 401
	blind             bool            // a reply was needed that nobody has got
}

// Run takes the host as far as it gets.
func (v *Visitor) Run() trace.Visit {
	v.Enter()
	return v.Finish()
}

// Enter is the first half of Run: up to the token.
func (v *Visitor) Enter() {
	v.stop = v.Discover()
	if v.stop == nil && !v.open && !v.blind {
		v.stop = v.logIn()
	}
}

// Finish is the second half of Run.
func (v *Visitor) Finish() trace.Visit {
	if v.stop == nil && !v.blind {
		v.stop = v.converse()
	}
	return v.conclude(v.withProofDemand(v.stop))
}

// ask sends a request as the host, or else takes the stand-in. If there is neither, it returns nil.
func (v *Visitor) ask(step trace.Step, r Request, standIn *chain.Exchange) *chain.Exchange {
	r = v.changed(r)
	if v.Requests == nil {
		v.Requests = map[trace.Purpose]Request{}
	}
	v.Requests[r.Purpose] = r
	var sent *chain.Exchange
	if v.Send != nil && !v.inBorrowedSession {
		sent = v.Send(r)
	}
	if sent != nil && r.Token != "" && isStatus(sent, http.StatusUnauthorized) {
		v.tokenRefused = true
	}
	x := cmp.Or(sent, standIn)
	if x != nil {
		v.stages = slices.DeleteFunc(v.stages, func(s trace.Stage) bool { return s.Step == step })
		v.stages = append(v.stages, trace.Stage{Step: step, Exchange: x.ID, Sent: sent != nil})
	}
	return x
}

// Server is the authorization server's metadata as the host has found or guessed it. It is nil before that.
func (v *Visitor) Server() *trace.Server { return v.known.Server }

// sent reports whether the latest reply was to the host's own request.
func (v *Visitor) sent() bool { return len(v.stages) > 0 && v.stages[len(v.stages)-1].Sent }

func (v *Visitor) changed(r Request) Request {
	for _, change := range v.Changes {
		field := parse.Field{Name: change.Name, Value: change.To}
		switch {
		case change.In != r.Purpose:
		case change.Kind == trace.ChangeHeader:
			r.Headers = r.Headers.With(field)
		case change.Kind == trace.ChangeParameter && (r.RPC == "" || r.RPC == "initialize"):
			r.Params = r.Params.With(field)
		}
	}
	return r
}

// changedTo is the value that an experiment puts in place of the usual one.
func (v *Visitor) changedTo(kind trace.ChangeKind) string {
	for _, change := range v.Changes {
		if change.Kind == kind {
			return change.To
		}
	}
	return ""
}

// meet returns an obstacle if the oddity is there and the host refuses it. The exchange may be nil.
func (v *Visitor) meet(step trace.Step, oddity Oddity, present bool, x *chain.Exchange) *trace.Obstacle {
	if !present {
		return nil
	}
	o := obstacle(step, x, oddity.Cause, oddity.Fix)
	o.Rule, o.Sees = oddity.Rule, v.messageFor(oddity, x)
	if slices.Contains(v.Refuses, oddity) {
		return o
	}
	if slices.Contains(v.Unsure, oddity) && v.doubt == nil {
		o.Unsure, v.doubt = true, o
	}
	return nil
}

func obstacle(step trace.Step, x *chain.Exchange, cause, fix string) *trace.Obstacle {
	return &trace.Obstacle{Step: step, Cause: cause, Fix: fix, Exchange: cmp.Or(x, &chain.Exchange{}).ID}
}

// refused is the obstacle of a request that was turned down.
func refused(step trace.Step, what string, x *chain.Exchange) *trace.Obstacle {
	cause := fmt.Sprintf("%s gets %d.", what, x.Response.Status)
	switch {
	case x.Response.Failure != nil:
		cause = what + " gets no reply."
	case x.Response.Redirect != nil:
		cause = what + " is redirected: " + string(x.Response.Redirect.Reason) + "."
	case x.OK():
		cause = what + " gets no usable reply."
	}
	o := obstacle(step, x, cause, "")
	o.Refused, o.Sees = true, diagnose.Answer(x)
	if x.RPC.Method == "tools/call" && x.Response.Status/100 == 2 {
		o.Sees = "" // No record keeps the content of a call that nobody asked for.
	}
	o.Unsure = x.Response.Redirect != nil && x.Response.Redirect.Reason == trace.Userinfo // Some hosts follow it, and mcpwalk will not.
	return o
}

// read checks a document against the host's shape for it. A documented host may be as strict as the TypeScript SDK.
func (v *Visitor) read(step trace.Step, what string, x *chain.Exchange, document gjson.Result, shapeOf func(Shapes) Shape) *trace.Obstacle {
	if x.BodyMissing {
		return nil
	}
	if flaw := shapeOf(v.Shapes).flaw(document); flaw != "" {
		o := obstacle(step, x, "In "+what+", "+flaw+".", "Give each required member, each in its proper type, and leave out those that are null or empty.")
		o.Sees = "a parse or validation error"
		return o
	}
	untidy := v.Basis == Documented && shapeOf(strictest()).flaw(document) != ""
	return v.meet(step, UntidyReply, untidy, x)
}

// checkOAuth looks at how a reply of the authorization server came.
func (v *Visitor) checkOAuth(step trace.Step, url string, x *chain.Exchange) *trace.Obstacle {
	const patience = 10 * time.Second
	isMetadata := position(step) <= position(trace.StepServerMetadata)
	isMislabelled := isMetadata && x.Response.MediaType() != "application/json"
	return cmp.Or(
		v.meet(step, MetadataMediaType, isMislabelled, x),
		v.meet(step, SlowOAuth, x.Response.Timing.Total > patience, x),
		v.meet(step, PrivateRedirect, isMetadata && x.URL != url && isPrivate(x), x))
}

// isPrivate reports whether an exchange went to a name or address that is not public.
func isPrivate(x *chain.Exchange) bool {
	names := []string{parse.URL(x.URL).Hostname()}
	if !x.Response.Peer.Proxied {
		names = append(names, x.Response.Peer.Resolved...)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		address, err := netip.ParseAddr(name)
		return parse.Loopback(name) || err == nil && !parse.Public(address)
	})
}

func (v *Visitor) conclude(stop *trace.Obstacle) trace.Visit {
	visit := trace.Visit{Host: v.ID, Result: trace.Fails, Stages: v.stages}
	visit.Stop = cmp.Or(stop, v.inherited(), v.doubt)
	if visit.Stop == nil {
		visit.Result, visit.Why = v.asFarAsSeen()
		return visit
	}
	visit.Why = Clause(visit.Stop.Cause)
	if visit.Stop.Unsure {
		visit.Result = trace.Unknown
	}
	if visit.Stop == v.doubt {
		visit.Why = "may fail, as " + visit.Why
	}
	return visit
}

// inherited is an error of the walk itself, at a step that the host's profile has not settled.
func (v *Visitor) inherited() *trace.Obstacle {
	for _, f := range v.Seen.Errors {
		if !stopsHosts(f) || v.settles(f) {
			continue
		}
		o := &trace.Obstacle{Step: f.Step, Cause: "meets the same fault: " + f.Rule, Fix: f.Fix, Rule: f.Rule, Exchange: f.Exchange, Inherited: true}
		switch {
		case f.Rule == PKCEWithoutS256.Rule && v.Basis == Measured:
			o.Unsure, o.Cause = true, "sends S256, which the server does not list"
		case f.Owner == trace.Settings && v.Seen.Foreign:
			o.Unsure, o.Cause = true, "the recorded client got no further: "+f.Rule
		case f.Owner == trace.Settings:
			o.Unsure, o.Cause = true, "mcpwalk's own settings stopped the walk: "+f.Rule
		case v.Seen.Machine && (f.Step == trace.StepExchange || f.Step == trace.StepToken):
			o.Unsure, o.Cause = true, "logs in by a browser, and this walk failed with another grant: "+f.Rule
		case f.Ignored, dependsOnClient(f) && !v.Passed(trace.StepRegister), v.Passed(f.Step) && position(f.Step) >= position(trace.StepRegister), v.Handshake.Scout != "" && (f.Step == trace.StepChallenge || f.Rule == "login-redirect"):
			o.Unsure, o.Cause = true, "may meet the same fault: "+f.Rule
		}
		return o
	}
	return nil
}

// dependsOnClient reports whether another registration has got past a fault, so that it need not be every host's.
func dependsOnClient(f trace.Finding) bool {
	return slices.ContainsFunc(f.Experiments, func(x trace.Experiment) bool {
		return x.Cure && len(x.Changes) > 0 && x.Changes[0].In == trace.ForRegister
	})
}

// settles reports whether the visit has shown that an error of the walk does not stop this host.
func (v *Visitor) settles(f trace.Finding) bool {
	if f.Rule == "unsteady" || strings.Contains(f.Rule, "replica") {
		return false
	}
	judgedByProfile := slices.Contains([]string{"issuer-mismatch", "pkce-unlisted", "iss-missing", "iss-mismatch", "challenge-in-result"}, f.Rule)
	if judgedByProfile {
		return slices.ContainsFunc(v.stages, func(s trace.Stage) bool { return position(s.Step) >= position(f.Step) })
	}
	gotIn := v.open || v.Passed(trace.StepToken)
	return gotIn && (v.Passed(trace.StepCall) || v.Passed(trace.StepTools) && position(f.Step) <= position(trace.StepToken))
}

// Passed reports whether the host's own request of a step was sent, in a visit that nothing has stopped.
func (v *Visitor) Passed(step trace.Step) bool {
	return slices.ContainsFunc(v.stages, func(s trace.Stage) bool { return s.Step == step && s.Sent })
}

// asFarAsSeen words a good result by how much of the chain was seen.
func (v *Visitor) asFarAsSeen() (trace.Prospect, string) {
	switch seen := v.Seen; {
	case v.Passed(trace.StepToken) && !v.blind:
		return trace.Works, "its own login and handshake held"
	case seen.tokenPassed && !v.blind && seen.Token != nil && seen.Token.Source != trace.FromUser:
		return trace.Works, "the login held, and nothing known stands in its way"
	case v.known.Server != nil && seen.Login:
		return trace.Works, "the metadata suits it; login not completed"
	case v.known.Server != nil:
		return trace.Works, "the metadata suits it; login not tried"
	case seen.givenCredential:
		return trace.Unknown, "the walk used given credentials and saw no login"
	case v.open && seen.Tools != nil:
		return trace.Works, "the server asked for no login"
	}
	return trace.Unknown, "too little was seen of what it asks for"
}

// Clause turns a sentence into a part of one.
func Clause(sentence string) string {
	first, _, _ := strings.Cut(sentence, " ")
	if slices.Contains([]string{"The", "A", "An", "In", "Only", "No"}, first) {
		sentence = strings.ToLower(first) + sentence[len(first):]
	}
	return strings.TrimSuffix(sentence, ".")
}

func isStatus(x *chain.Exchange, statuses ...int) bool {
	return slices.Contains(statuses, x.Response.Status)
}

func asksForLogin(x *chain.Exchange) bool { return isStatus(x, http.StatusUnauthorized) }
