package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Evidence is an attempt as the rules see it.
type Evidence struct {
	chain.State
	Walk    *chain.Walk
	Attempt *chain.Attempt
	Step    trace.Step
	Halt    trace.Halt // zero unless the flow could not finish the step

	// The exchange is the one that decided the attempt, or the first failure where fallbacks failed too.
	// It is empty, never nil, if the attempt sent nothing.
	*chain.Exchange
	Address, Host string // of its URL
	Status        int
	Answer        string // its reply on one line

	Cure *trace.Experiment // the one that has got past the halt, if any has

	Words string // what the server said for itself on a halted attempt
	Said  string // Words in lower case

	words  string // what the server said, on any attempt
	reason *Reason
	fits   map[string]Fit // by the schema's name
}

// Gather collects the evidence of an attempt.
func Gather(w *chain.Walk, a *chain.Attempt) *Evidence {
	x := cmp.Or(w.Deciding(a), &chain.Exchange{})
	e := &Evidence{
		State: w.State, Walk: w, Attempt: a, Step: a.Step,
		Exchange: x, Address: parse.Address(x.URL), Host: parse.URL(x.URL).Host, Status: x.Response.Status,
	}
	if i := slices.IndexFunc(a.Experiments, func(x trace.Experiment) bool { return x.Cure }); i >= 0 {
		e.Cure = &a.Experiments[i]
	}
	words := Words(x)
	e.Answer = answer(x, words)
	if a.Step == trace.StepAuthorize && e.Callback != nil {
		if params := e.Callback.Params(); params.Has("error") {
			words = join(params.Get("error"), params.Get("error_description"))
		}
		e.Answer = words
	}
	e.words = words
	if a.Halt != nil {
		e.Halt, e.Words, e.Said = *a.Halt, words, strings.ToLower(words)
	}
	return e
}

// Answered lists the attempt's exchanges of a purpose that got a final reply. One that is throttled, or asked for a nonce, shows nothing.
func (e *Evidence) Answered(purpose trace.Purpose) (answered []*chain.Exchange) {
	for _, x := range e.Attempt.Exchanges {
		if x.Purpose == purpose && x.Done && !x.Followed() && x.Response.Status != 0 && !x.Throttled() && !x.AsksForNonce() {
			answered = append(answered, x)
		}
	}
	return answered
}

// First returns the first answered exchange of the purpose that matches, or nil.
func (e *Evidence) First(purpose trace.Purpose, matches func(*chain.Exchange) bool) *chain.Exchange {
	answered := e.Answered(purpose)
	if i := slices.IndexFunc(answered, matches); i >= 0 {
		return answered[i]
	}
	return nil
}

// Says reports whether the server's words on a halted attempt hold any of the phrases.
func (e *Evidence) Says(phrases ...string) bool { return vendors.ContainsAny(e.Said, phrases...) }

// ServerAsked is the server that the step talks to.
func (e *Evidence) ServerAsked() trace.Owner {
	switch e.Step {
	case trace.StepServerMetadata, trace.StepRegister, trace.StepAuthorize, trace.StepToken, trace.StepRefresh, trace.StepRevoke:
		return trace.AuthServer
	case trace.StepExchange:
		return trace.IdentityProvider
	}
	return trace.MCPServer
}
