package chain

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"mcpwalk/inspect/trace"
)

// Conclusion is what an attempt has come to, be it mcpwalk's or another client's.
type Conclusion struct {
	trace.Ended
	Halt     *trace.Halt // nil if the step has given what the next one needs
	Exchange *Exchange   // the MCP request that decided it, if one did
	Remedy   Remedy      // what would get the request through

	deferral trace.Ended
}

// Passed concludes that a step has done its job.
func Passed(summary string) Conclusion {
	return Conclusion{Outcome: trace.Passed, Summary: summary}
}

// Skipped concludes that a step had nothing to do.
func Skipped(summary string) Conclusion {
	return Conclusion{Outcome: trace.Skipped, Summary: summary}
}

// Halted concludes that a step cannot be finished.
func Halted(kind trace.HaltKind, detail string) Conclusion {
	return Conclusion{Halt: &trace.Halt{Kind: kind, Detail: detail}}
}

// Deferred is the conclusion of a client that takes the remedy.
func (c Conclusion) Deferred() Conclusion {
	c.Ended, c.Halt = c.deferral, nil
	return c
}

// Accepted is the conclusion of a client for which the refusal is the answer.
// The summary is for an attempt that has none.
func (c Conclusion) Accepted(summary string) Conclusion {
	c.Summary = cmp.Or(c.Summary, summary)
	c.Outcome, c.Halt, c.Remedy = trace.Passed, nil, NoRemedy
	return c
}

// withRemedy halts, unless the client takes the remedy. The summary is for one that does.
func withRemedy(remedy Remedy, summary string) Conclusion {
	c := Halted(trace.HaltReply, "")
	c.Remedy, c.deferral = remedy, trace.Ended{Outcome: trace.Deferred, Summary: summary}
	return c
}

// Conclude reads the attempt as far as it has been recorded.
func (s Span) Conclude() (c Conclusion) {
	s.Read(func(w *Walk) { c = w.conclude(w.Attempt(s.ID)) })
	return c
}

func (w *Walk) conclude(a *Attempt) Conclusion {
	switch a.Step {
	case trace.StepResourceMetadata:
		return w.concludeResource(a)
	case trace.StepServerMetadata:
		return w.concludeServer()
	case trace.StepRegister:
		return w.concludeRegistration(a)
	case trace.StepAuthorize:
		return w.concludeAuthorization()
	case trace.StepExchange:
		return concludeExchange(a)
	case trace.StepToken, trace.StepRefresh:
		return w.concludeGrant(a)
	}
	return w.concludeMCP(a)
}

// Deciding is the exchange that an attempt stands or falls with, or nil. Of a search that failed, it is the most telling.
func (w *Walk) Deciding(a *Attempt) (deciding *Exchange) {
	if a.Step == trace.StepSession && a.Call == nil {
		a = cmp.Or(w.Latest(trace.StepConnect), a) // The session step goes on from the first reply.
	}
	if a.Call != nil {
		return w.Exchange(a.Call.Exchange)
	}
	for _, x := range a.Exchanges {
		if x.LedOn() || x.Purpose.Aside() && x.Purpose != trace.ProbeAuthorize {
			continue
		}
		isSearch := x.Purpose == trace.ForResource || x.Purpose == trace.ForServer || x.Purpose == trace.ForProvider
		if deciding == nil || !isSearch || searchEnd(x) == Found || searchEnd(x) > searchEnd(deciding) {
			deciding = x
		}
	}
	return deciding
}

// Search is how a look through well-known locations ended.
type Search int

// Ends of a search, from the best to the worst.
const (
	Found    Search = iota
	Absent          // every location said 404
	Unusable        // no document, but some location gave a page, a refusal or a redirect
	Broken          // a 5xx, a 429 or no reply: the document may well exist
)

// Search sums up the attempt's requests with a purpose.
func (s Span) Search(purpose trace.Purpose) (search Search) {
	s.Read(func(w *Walk) { search = w.Attempt(s.ID).search(purpose) })
	return search
}

func (a *Attempt) search(purpose trace.Purpose) Search {
	worst := Absent
	for i, x := range a.Exchanges {
		isRepeat := func(later *Exchange) bool { return later.Purpose == purpose && later.URL == x.URL }
		wasOutwaited := x.Throttled() && slices.ContainsFunc(a.Exchanges[i+1:], isRepeat)
		if x.Purpose != purpose || x.Followed() || wasOutwaited {
			continue
		}
		if searchEnd(x) == Found {
			return Found
		}
		worst = max(worst, searchEnd(x))
	}
	return worst
}

func searchEnd(x *Exchange) Search {
	switch {
	case ReadServer(x) != nil:
		return Found
	case x.Outage():
		return Broken
	case x.Response.Status == http.StatusNotFound:
		return Absent
	}
	return Unusable
}

func (w *Walk) concludeResource(a *Attempt) Conclusion {
	switch {
	case w.Resource != nil:
		return Passed("resource " + w.Resource.Resource)
	case a.search(trace.ForResource) == Broken:
		return Halted(trace.HaltReply, "")
	case w.Issuer != a.before.Issuer:
		return Skipped("none: legacy discovery (2025-03-26)")
	case w.Challenge == nil:
		return Skipped("none: the server needs no login")
	}
	return Halted(trace.HaltReply, "")
}

func (w *Walk) concludeServer() Conclusion {
	switch {
	case w.Server == nil:
		return Halted(trace.HaltReply, "")
	case w.Server.Guessed:
		return Skipped("none: guessing the default endpoints")
	case w.Issuer.Legacy:
		return Passed("issuer " + w.Issuer.URL + " (legacy)")
	}
	return Passed("issuer " + w.Issuer.URL)
}

func (w *Walk) concludeRegistration(a *Attempt) Conclusion {
	switch {
	case w.Client == a.before.Client:
		return Halted(trace.HaltReply, "")
	case w.Client.Identity == trace.Anonymous:
		return Skipped("none: the assertion says who asks")
	case w.Client.Identity == trace.Registered:
		return Passed("client " + w.Client.ID)
	case w.Client.Secret != "":
		return Passed("pre-registered; the secret goes to " + w.Client.Issuer)
	}
	return Passed(string(w.Client.Identity) + ", " + w.Client.ID)
}

func (w *Walk) concludeAuthorization() Conclusion {
	switch {
	case w.Callback == nil:
		return Halted(trace.HaltNoCallback, "")
	case w.Callback.Params().Get("code") == "":
		return Halted(trace.HaltReply, "")
	}
	return Passed("approved for " + cmp.Or(w.Authorization.Param("scope"), "the default scopes"))
}

func (w *Walk) concludeGrant(a *Attempt) Conclusion {
	x := a.Last(trace.ForToken)
	if x != nil && readToken(x, a.before) != nil {
		return Passed(describeGrant(w.Token) + describeAssertion(x, w.Assertion))
	}
	if x != nil && x.ProofError() != "" {
		return readProofRefusal(x)
	}
	refusals := []int{http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden}
	if a.Step == trace.StepRefresh && x != nil && slices.Contains(refusals, x.Response.Status) {
		return withRemedy(LogIn, "refused: a new login is needed")
	}
	return Halted(trace.HaltReply, "")
}

func describeGrant(token *trace.Token) string {
	summary := "granted " + strings.Join(token.Granted, " ")
	if len(token.Granted) == 0 {
		summary = "granted, no scope named"
	}
	if token.IsBound() {
		summary = "DPoP-bound, " + summary
	}
	if token.Rotated {
		summary += "; rotated"
	}
	return summary
}

// RecordDenial records the finding of a 403 that is only the server's answer to one call, and reports whether there is one.
func (s Span) RecordDenial(find func(*Walk, *Attempt) *trace.Finding) bool {
	var denial *trace.Finding
	s.Suppose(&trace.Halt{Kind: trace.HaltReply}, func(w *Walk, halted *Attempt) { denial = find(w, halted) })
	if denial != nil {
		s.Append(trace.Event{Finding: denial})
	}
	return denial != nil
}
