package har

import (
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// asidesOf groups the probes that mcpwalk's own export holds, by the step that sent them.
func asidesOf(exchanges []*exchange, decide RedirectRule) map[trace.Step][]*exchange {
	asides, keyID := map[trace.Step][]*exchange{}, ""
	for _, x := range exchanges {
		if x.jwt != nil {
			keyID = gjson.Get(x.jwt.Header, "kid").Raw
		}
		// A masked token has lost its signature, so the keys can only show that its own is missing.
		if !x.Purpose.Aside() || x.Purpose == trace.ProbeKeys && x.OK() && strings.Contains(x.Response.Body, keyID) {
			continue
		}
		switch location := x.Response.Headers.Get("Location"); {
		case !isRedirect(x):
		case isAuthorization(x) && samePlace(location, parse.Query(x.URL).Get("redirect_uri")):
			x.Response.Redirect = &trace.Redirect{To: location, Reason: trace.AtCallback}
		default:
			x.Response.Redirect = decide(x.Method, x.URL, x.Response.Status, location, 0)
		}
		asides[x.Step] = append(asides[x.Step], x)
	}
	return asides
}

func (r *replay) playAsidesOf(a *attempt) {
	for _, x := range r.asides[a.step] {
		r.play(a, x)
	}
	delete(r.asides, a.step)
}

// playAsides plays the steps that stand beside the chain.
func (r *replay) playAsides() {
	for _, step := range []trace.Step{trace.StepProbe, trace.StepAudit} {
		if asides := r.asides[step]; len(asides) > 0 {
			r.now = asides[0].At
			a := r.beginNow(step)
			r.playAsidesOf(a)
			r.pass(a, "")
		}
	}
}
