package observe

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	maxPages = 100
	thinking = 300 * time.Millisecond // a longer gap between two pages is the person's
)

// visit collects a browser's pages from the authorization request to the redirect URI. A nil visit takes none.
type visit struct {
	pages       request
	redirectURI string
	origins     map[string]bool // of the pages
	calledBack  bool            // the browser has reached the client
}

func newVisit(authorization *chain.Exchange) *visit {
	v := &visit{redirectURI: parse.Query(authorization.URL).Get("redirect_uri"), origins: map[string]bool{}}
	v.add(authorization)
	return v
}

func (v *visit) isCallback(url string) bool {
	return v.redirectURI != "" && parse.SamePlace(url, v.redirectURI)
}

func (v *visit) reachedCallback() bool { return v != nil && v.pages.last().ReadCallback() != nil }

// take reports whether an exchange is the visit's next page.
func (v *visit) take(x *chain.Exchange) bool {
	switch {
	case v == nil || len(v.pages) >= maxPages:
		return false
	case v.reachedCallback():
		v.calledBack = v.calledBack || v.isCallback(x.URL) && x.Response.Status != 0
		return v.isCallback(x.URL)
	case !v.leadsTo(x):
		return false
	}
	v.add(x)
	return true
}

func (v *visit) leadsTo(x *chain.Exchange) bool {
	if redirect := v.pages.last().Response.Redirect; redirect != nil {
		return parse.SamePlace(x.URL, redirect.To)
	}
	isPage := strings.Contains(x.Headers.Get("Accept"), "text/html") && v.origins[parse.Origin(x.URL)]
	startsAgain := isAuthorization(x) && parse.SamePlace(x.URL, v.pages.first().URL)
	return v.isCallback(x.URL) || !startsAgain && (isPage || v.isCallback(x.Response.Headers.Get("Location")))
}

func (v *visit) add(x *chain.Exchange) {
	x.Purpose = trace.ForBrowser
	v.origins[parse.Origin(x.URL)] = true
	to, err := parse.URL(x.URL).Parse(x.Response.Headers.Get("Location"))
	switch {
	case len(v.pages) > 0 && v.isCallback(x.URL):
		x.Purpose, v.calledBack = trace.ForCallback, true
	case !x.Response.IsRedirect() || err != nil:
	case v.isCallback(to.String()):
		x.Response.Redirect = &trace.Redirect{To: to.String(), Reason: trace.AtCallback}
	default:
		x.Response.Redirect = &trace.Redirect{To: to.String(), Reason: trace.Navigation, Followed: true}
	}
	v.pages = append(v.pages, x)
}

var formValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bvalue=("[^"]*"|'[^']*'|[^\s>]*)`) })

// dropContent empties the pages and what was typed into them, which hold secrets under names that no mask knows.
// Only the last page of a login that went no further is kept, because it may say why.
func (v *visit) dropContent(arrived bool) {
	shown := v.pages.last()
	if v.reachedCallback() && len(v.pages) > 1 {
		shown = v.pages[len(v.pages)-2]
	}
	lastPage := formValue().ReplaceAllString(shown.Response.Body, `value=""`)
	for _, x := range v.pages {
		x.Body, x.Response.Body = "", ""
	}
	if !v.reachedCallback() || !arrived {
		shown.Response.Body = lastPage
	}
}

// endVisit records the browser's part. Redeemed says that the client has gone on to ask for a token.
func (o *Observer) endVisit(redeemed bool) {
	v := o.visit
	if v == nil {
		return
	}
	o.visit = nil
	o.end(nil)
	v.dropContent(v.calledBack || redeemed)
	a := o.begin(trace.StepAuthorize, v.pages.first().At)
	a.Learn(o.factsBehind(v.pages.first()))
	for i, x := range v.pages {
		if i > 0 && x.At.Sub(o.now) > thinking {
			a.Append(trace.Event{Question: &trace.Question{Kind: trace.AskBrowser, Prompt: "The person was on this page.", URL: v.pages[i-1].URL}})
			a.Append(trace.Event{At: x.At.UTC(), Answered: &trace.Answered{}})
		}
		a.latest = o.write(a, x)
	}
	a.Learn(trace.Facts{Callback: v.pages.last().ReadCallback()})
	if redeemed && !v.reachedCallback() {
		o.finish(a, chain.Skipped(o.whyNoCallback()))
	} else if last := v.pages.last(); o.live != nil && last.Followed() && !o.sees(last.Response.Redirect.To) {
		o.finish(a, chain.Skipped(notSeen(last.Response.Redirect.To)))
	} else {
		o.open = a
	}
}

func (o *Observer) whyNoCallback() string {
	if o.live != nil {
		return "not seen: the browser's way back to the client"
	}
	return "the archive lacks the callback"
}
