package wire

import (
	"net/http"
	"strings"

	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	maxHops           = 5
	maxNavigationHops = 20
)

func keepsMethod(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// Decide rules on a redirect of a request that has already taken some hops.
func Decide(r Request, status int, location string, hops int) *trace.Redirect {
	from := parse.URL(r.URL)
	to, err := from.Parse(location)
	if location == "" || err != nil {
		return &trace.Redirect{To: location, Reason: trace.BadLocation}
	}
	fromHost, toHost := strings.ToLower(from.Hostname()), strings.ToLower(to.Hostname())
	upgrade := from.Scheme == "http" && to.Scheme == "https" && parse.Port(from) == "80" && parse.Port(to) == "443"
	d := &trace.Redirect{To: to.String()}
	switch {
	case r.Navigation != nil && r.Navigation.EndsAt(d.To):
		d.Reason = trace.AtCallback
	case to.User != nil && to.User != from.User:
		d.Reason = trace.Userinfo
	case r.Navigation != nil && !parse.Secure(d.To):
		d.Reason = trace.InsecureJump
	case r.Navigation != nil && hops >= maxNavigationHops:
		d.Reason = trace.TooManyHops
	case r.Navigation != nil:
		d.Reason, d.Followed = trace.Navigation, true
	case to.Scheme != "http" && to.Scheme != "https" || toHost == "":
		d.Reason = trace.BadLocation
	case strings.HasSuffix(toHost, "."+fromHost):
		d.Reason = trace.Subdomain
	case toHost != fromHost:
		d.Reason = trace.OtherHost
	case from.Scheme == "https" && to.Scheme == "http":
		d.Reason = trace.Downgrade
	case !upgrade && parse.Origin(d.To) != parse.Origin(r.URL):
		d.Reason = trace.OtherPort
	case r.Method != http.MethodGet && !keepsMethod(status):
		d.Reason = trace.DropsPost
	case hops >= maxHops:
		d.Reason = trace.TooManyHops
	case upgrade:
		d.Reason, d.Followed = trace.Upgrade, true
	default:
		d.Reason, d.Followed = trace.SameOrigin, true
	}
	return d
}

// DecideFor rules on a redirect of another client's request.
func DecideFor(method, url string, status int, location string, hops int) *trace.Redirect {
	return Decide(Request{Method: method, URL: url}, status, location, hops)
}

// Navigation makes a request behave as a browser's: across origins, with cookies, up to the redirect URI.
type Navigation struct {
	Cookies     http.CookieJar
	RedirectURI string
}

// EndsAt reports whether a URL is a client's callback, to which nothing is sent.
func (n *Navigation) EndsAt(url string) bool {
	return parse.SamePlace(url, n.RedirectURI) || hosts.IsCallback(url)
}

// next is the request that a followed redirect leads to.
func (r Request) next(status int, to string) Request {
	r.URL = to
	if r.Navigation != nil {
		r.Headers = parse.Pairs("Accept", r.Headers.Get("Accept"), "Content-Type", r.Headers.Get("Content-Type"))
	}
	if !keepsMethod(status) {
		r.Method, r.Body, r.Headers = http.MethodGet, "", r.Headers.With(parse.Field{Name: "Content-Type"})
	}
	return r
}
