package hosts

import (
	"cmp"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// Seen is what a walk has shown. Its replies stand in for those that a host's profile cannot get for itself.
type Seen struct {
	chain.State
	trace.Start
	Endpoint string
	Errors   []trace.Finding         // the verdict first
	Evidence map[int]*chain.Exchange // of those errors, by id

	// Replies has the walk's latest good exchange for each purpose of the login, and for each MCP method. Failing that, it has the latest.
	Replies   map[string]*chain.Exchange
	documents map[string]*chain.Exchange // by the URL that was asked
	first     *chain.Exchange
	refusal   *chain.Exchange // of a request without a token

	rules           []string // all that were found
	warned          []string // those of warnings and errors
	givenCredential bool
	tokenPassed     bool
	redirected      bool
	neededScope     bool
}

// Observe copies what the profiles need from a walk.
func Observe(w *chain.Walk) *Seen {
	s := &Seen{
		State: w.State, Start: w.Start, Endpoint: w.Endpoint(), tokenPassed: w.TokenPassed(),
		Replies: map[string]*chain.Exchange{}, documents: map[string]*chain.Exchange{},
	}
	if verdict := w.Verdict(); verdict != nil {
		s.Errors = append(s.Errors, *verdict)
	}
	for _, f := range w.Findings() {
		s.rules = append(s.rules, f.Rule)
		if f.Severity != trace.Info {
			s.warned = append(s.warned, f.Rule)
		}
		if f.Severity == trace.Error {
			s.Errors = append(s.Errors, f)
		}
	}
	s.Evidence = evidenceOf(w, s.Errors)
	var redirectedFrom []string
	for _, x := range w.Exchanges {
		if a := w.Attempt(x.Attempt); !x.Done || x.AsksForNonce() || a.Superseded || a.Edited || x.Purpose != x.Purpose.Plain() {
			continue
		}
		if x.Purpose.Aside() && x.Throttled() { // That says nothing about what a host would get.
			continue
		}
		switch x.Purpose {
		case trace.ForResource, trace.ForServer, trace.ProbeResource, trace.ProbeServer:
			redirectedFrom = s.addDocument(new(*x), redirectedFrom)
		case trace.ForMCP:
			s.addMCP(new(*x))
		case trace.ForRegister, trace.ForToken, trace.ForBrowser:
			if x.Step != trace.StepRefresh && x.Proof == nil { // A host sends no proof, and would get another reply.
				s.addReply(string(x.Purpose), new(*x))
			}
		}
	}
	return s
}

func evidenceOf(w *chain.Walk, findings []trace.Finding) map[int]*chain.Exchange {
	evidence := map[int]*chain.Exchange{}
	for _, f := range findings {
		if x := w.Exchange(f.Exchange); x != nil {
			evidence[f.Exchange] = new(*x)
		}
	}
	return evidence
}

// addDocument files a reply under its URL, and under those that have redirected to it. It returns the ones that still wait.
func (s *Seen) addDocument(x *chain.Exchange, waiting []string) []string {
	if known := s.documents[x.URL]; known == nil || !known.OK() {
		s.documents[x.URL] = x
	}
	if x.Followed() {
		return append(waiting, x.URL)
	}
	return slices.DeleteFunc(waiting, func(from string) bool {
		redirect := s.documents[from].Response.Redirect
		if redirect != nil && redirect.To == x.URL {
			s.documents[from] = x
		}
		return s.documents[from] == x
	})
}

func (s *Seen) addMCP(x *chain.Exchange) {
	if x.Followed() {
		s.redirected = true
		return
	}
	hasToken := x.Headers.Has("Authorization")
	if s.first == nil {
		s.first, s.givenCredential = x, slices.ContainsFunc(x.Headers, isCredential)
	}
	if x.Call != nil && !hasToken && x.Call.Challenge != nil && s.refusal == nil {
		s.refusal = x
	}
	s.neededScope = s.neededScope || x.Call != nil && x.Call.Ending == trace.CallNeedsScope
	s.addReply(x.RPC.Method, x)
}

func (s *Seen) addReply(key string, x *chain.Exchange) {
	if known := s.Replies[key]; known == nil || !served(known) || served(x) {
		s.Replies[key] = x
	}
}

func served(x *chain.Exchange) bool {
	return x.OK() && (x.Call == nil || x.Call.Ending == trace.CallOK || x.Call.Ending == trace.CallIsError)
}

func isCredential(header parse.Field) bool {
	return strings.EqualFold(header.Name, "Authorization") || strings.Contains(header.Value, "[") && redact.MaskPattern().MatchString(header.Value)
}

func (s *Seen) found(rule string) bool { return slices.Contains(s.rules, rule) }

// Passes reports whether the walk got through a step, and through all before it, without an error.
func (s *Seen) Passes(step trace.Step) bool {
	return !slices.ContainsFunc(s.Errors, func(f trace.Finding) bool {
		return stopsHosts(f) && position(f.Step) <= position(step)
	})
}

func position(step trace.Step) int { return slices.Index(trace.ChainSteps, step) }

// stopsHosts is false for an error that only shows later, or that is about a server which refuses too little.
func stopsHosts(f trace.Finding) bool {
	return position(f.Step) >= 0 && !showsLater(f) && f.Rule != "accepts-any-token" && f.Rule != stopRule && !strings.HasPrefix(f.Rule, "audit-")
}

func showsLater(f trace.Finding) bool {
	return f.Step == trace.StepRefresh || f.Rule == "bad-token-status"
}

// Answered reports whether the endpoint has given the walk any reply.
func (s *Seen) Answered() bool { return s.first != nil && s.first.Response.Status != 0 }

// Reports reports whether the walk has a finding of the rule that a reader will not overlook. A late challenge is a choice, not a fault.
func (s *Seen) Reports(rule string) bool {
	return slices.Contains(s.warned, rule) || rule == LateChallenge.Rule
}

// Counterpart is the walk's own exchange that is most like a host's request, or nil.
func (s *Seen) Counterpart(r Request) *chain.Exchange {
	switch {
	case r.Purpose == trace.ForMCP:
		return cmp.Or(s.Replies[r.RPC], s.first)
	case r.Purpose == trace.ForResource && s.Resource != nil:
		return s.documents[s.Resource.URL]
	case r.Purpose == trace.ForServer && s.Server != nil:
		return s.documents[s.Server.URL]
	}
	return s.Replies[string(r.Purpose)]
}
