package observe

import (
	"cmp"
	"slices"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

var loginSteps = []trace.Step{trace.StepResourceMetadata, trace.StepServerMetadata, trace.StepRegister, trace.StepAuthorize, trace.StepToken}

// sees reports whether a page of the browser at a URL, or under --listen any request to it, would be recorded.
func (o *Observer) sees(url string) bool {
	return o.live.listening && parse.Origin(url) == parse.Origin(o.sorter.endpoint)
}

func notSeen(url string) string {
	if url == "" {
		return "not seen: it goes to another origin"
	}
	return "not seen: it goes to " + parse.Origin(url)
}

// whyUnseen says why a step of the login would not be recorded. It is empty for one that would.
func (o *Observer) whyUnseen(step trace.Step) string {
	if !o.live.listening {
		if step == trace.StepAuthorize {
			return "not seen: the browser does not use the proxy"
		}
		return ""
	}
	if url := o.placeOf(step); slices.Contains(loginSteps, step) && !o.sees(url) {
		return notSeen(url)
	}
	return ""
}

// placeOf is where a step of the login goes, as far as that is known.
func (o *Observer) placeOf(step trace.Step) string {
	known := o.record.State()
	issuer := o.sorter.endpoint
	switch {
	case step == trace.StepResourceMetadata:
		return cmp.Or(known.Pointer, o.sorter.endpoint)
	case known.Resource != nil && len(known.Resource.Servers) > 0:
		issuer = known.Resource.Servers[0]
	case known.Resource == nil && known.Pointer != "" && !o.sees(known.Pointer):
		issuer = ""
	}
	members := map[trace.Step]string{
		trace.StepRegister: "registration_endpoint", trace.StepAuthorize: "authorization_endpoint", trace.StepToken: "token_endpoint",
	}
	return cmp.Or(known.Server.Text(members[step]), issuer)
}

// stepsAhead lists the steps of a login that is under way, from the one that is due.
func (o *Observer) stepsAhead() []trace.Step {
	last := o.live.last
	if last == nil {
		return nil
	}
	if i := slices.Index(loginSteps, last.step); i >= 0 {
		return loginSteps[i+1:]
	}
	if o.live.refused && last.step != trace.StepRefresh {
		return loginSteps
	}
	return nil
}

// noteUnseenBefore records the steps that a request shows to have happened out of sight.
func (o *Observer) noteUnseenBefore(x *chain.Exchange) {
	if o.live == nil {
		return
	}
	ahead, token := o.stepsAhead(), x.PresentedToken()
	switch {
	case x.Purpose == trace.ForToken && parse.Form(x.Body).Has("code"):
		if o.live.last == nil || o.live.last.step != trace.StepAuthorize {
			o.skipUnseen([]trace.Step{trace.StepAuthorize}, x.At)
		}
	case x.Purpose == trace.ForMCP && token != "" && o.live.tokens[token] == nil && o.live.listening:
		isFirstLogin := o.live.refused && !o.live.sentToken
		if isFirstLogin {
			o.skipUnseen(ahead, x.At)
			o.live.loggedIn = o.whyUnseen(trace.StepToken) != ""
		}
	}
}

func (o *Observer) skipUnseen(steps []trace.Step, at time.Time) {
	for _, step := range steps {
		if why := o.whyUnseen(step); why != "" {
			a := o.begin(step, at)
			skipped := chain.Skipped(why)
			a.Finish(skipped, judgeNothing)
			o.live.ended(a, skipped)
		}
	}
}
