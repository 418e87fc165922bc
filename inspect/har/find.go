package har

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// findEndpoint picks the MCP server: the first that refused a request, else the first of all.
// A browser's archive may hold only the login, whose resource parameter then names it.
func findEndpoint(exchanges []*exchange) string {
	refused := func(x *exchange) bool {
		return isMCP(x) && !x.OK() || x.Response.Status == http.StatusUnauthorized &&
			(asksForStream(x) || strings.Contains(x.Response.Headers.Get("WWW-Authenticate"), "resource_metadata"))
	}
	requested := func(x *exchange) string { return x.URL }
	for _, clue := range []struct {
		holds    func(*exchange) bool
		endpoint func(*exchange) string
	}{
		{refused, requested},
		{isMCP, requested},
		{isResourceLookup, func(x *exchange) string { return strings.Replace(x.URL, resourcePath, "", 1) }},
		{isAuthorization, func(x *exchange) string { return parse.Query(x.URL).Get("resource") }},
		{isAuthorization, func(x *exchange) string { return parse.Origin(x.URL) }},
	} {
		for _, x := range exchanges {
			if clue.holds(x) && clue.endpoint(x) != "" {
				return clue.endpoint(x)
			}
		}
	}
	return ""
}

const resourcePath = "/.well-known/oauth-protected-resource"

func isMCP(x *exchange) bool {
	family, _, _ := strings.Cut(x.RPC.Method, "/")
	return x.Method == http.MethodPost &&
		slices.Contains([]string{"initialize", "server", "notifications", "tools", "resources", "prompts"}, family)
}

func asksForStream(x *exchange) bool {
	return x.Method == http.MethodGet && strings.Contains(x.Headers.Get("Accept"), "text/event-stream")
}

func isResourceLookup(x *exchange) bool {
	return x.Method == http.MethodGet && strings.Contains(parse.URL(x.URL).Path, resourcePath)
}

func isServerLookup(x *exchange) bool {
	path := parse.URL(x.URL).Path
	return x.Method == http.MethodGet &&
		(strings.Contains(path, "/.well-known/oauth-authorization-server") || strings.Contains(path, "/.well-known/openid-configuration"))
}

func isAuthorization(x *exchange) bool {
	query := parse.Query(x.URL)
	return x.Method == http.MethodGet && query.Has("client_id") && query.Has("response_type")
}

// samePlace ignores the query and a trailing slash.
func samePlace(a, b string) bool {
	path := func(raw string) string { return strings.TrimSuffix(parse.URL(raw).Path, "/") }
	return parse.Origin(a) == parse.Origin(b) && path(a) == path(b)
}

// request is one request of the chain: its first exchange and each further hop.
type request []*exchange

func (r request) first() *exchange { return r[0] }
func (r request) last() *exchange  { return r[len(r)-1] }

// finder follows the chain's own references, from the endpoint outwards. What they do not reach is unrelated.
type finder struct {
	endpoint string
	decide   RedirectRule
	origins  map[string]bool // that the chain has named
	pointers map[string]bool
	rest     []*exchange
	taken    map[*exchange]bool
	answered bool // the endpoint has answered a POST, so a GET for a stream is not the HTTP+SSE transport
}

func findChain(exchanges []*exchange, endpoint string, decide RedirectRule) (known []request) {
	f := finder{
		endpoint: endpoint, decide: decide, rest: exchanges,
		origins: map[string]bool{parse.Origin(endpoint): true}, pointers: map[string]bool{}, taken: map[*exchange]bool{},
	}
	for len(f.rest) > 0 {
		x := f.rest[0]
		if f.rest = f.rest[1:]; f.taken[x] {
			continue
		}
		switch x.Purpose = f.purpose(x); x.Purpose {
		case "":
		case trace.ForBrowser:
			known = append(known, f.navigate(x))
		default:
			r := f.follow(x)
			f.learn(r.last())
			known = append(known, r)
		}
	}
	return known
}

func (f *finder) purpose(x *exchange) trace.Purpose {
	atEndpoint, named := samePlace(x.URL, f.endpoint), f.origins[parse.Origin(x.URL)]
	isOurs := func(params parse.Fields) bool {
		return named || params.Has("resource") && parse.Origin(params.Get("resource")) == parse.Origin(f.endpoint)
	}
	switch {
	case atEndpoint && x.RPC.Method != "" && (x.RPC.ID != "" || x.RPC.Method == "notifications/initialized"):
		return trace.ForMCP
	case atEndpoint && x.Method == http.MethodGet && !f.answered && (asksForStream(x) || x.Response.Status == http.StatusUnauthorized):
		return trace.ForStream
	case x.Method == http.MethodGet && f.pointers[x.URL], named && isResourceLookup(x):
		return trace.ForResource
	case named && isServerLookup(x):
		return trace.ForServer
	case isAuthorization(x) && isOurs(parse.Query(x.URL)):
		return trace.ForBrowser
	case x.Method != http.MethodPost:
	case named && gjson.Get(x.Body, "redirect_uris").Exists():
		return trace.ForRegister
	case parse.Form(x.Body).Has("grant_type") && isOurs(parse.Form(x.Body)):
		return trace.ForToken
	}
	return ""
}

func (f *finder) learn(x *exchange) {
	f.answered = f.answered || x.Purpose == trace.ForMCP && x.OK()
	for _, header := range x.Response.Headers.All("WWW-Authenticate") {
		challenges, _ := parse.Challenges(header)
		for _, challenge := range challenges {
			f.pointers[challenge.Params.Get("resource_metadata")] = true
		}
	}
	if x.Purpose != trace.ForResource && x.Purpose != trace.ForServer {
		return
	}
	document, _ := parse.Object(x.Response.Body) // anything else names nothing
	for _, member := range []string{"authorization_servers", "authorization_endpoint", "token_endpoint", "registration_endpoint"} {
		for _, url := range parse.Strings(document.Get(member)) {
			f.origins[parse.Origin(url)] = true
		}
	}
}

// take returns the next exchange that matches, and keeps it from being read again.
func (f *finder) take(after *exchange, matches func(*exchange) bool) *exchange {
	for _, x := range f.rest {
		if !f.taken[x] && !x.At.Before(after.At) && x.Method != http.MethodOptions && matches(x) {
			f.taken[x], x.Purpose = true, after.Purpose
			return x
		}
	}
	return nil
}

func isRedirect(x *exchange) bool {
	return slices.Contains([]int{301, 302, 303, 307, 308}, x.Response.Status)
}

// follow judges each redirect as mcpwalk would. A refused one ends the request, even if the other client went on.
func (f *finder) follow(x *exchange) request {
	r := request{x}
	for isRedirect(x) {
		decision := f.decide(x.Method, x.URL, x.Response.Status, x.Response.Headers.Get("Location"), len(r)-1)
		x.Response.Redirect = decision
		next := f.take(x, func(next *exchange) bool {
			return next.URL == decision.To && (next.Method != x.Method || next.RPC.Method == x.RPC.Method && next.RPC.ID == x.RPC.ID)
		})
		if next == nil || !decision.Followed {
			break
		}
		if decision.Reason == trace.Upgrade && samePlace(x.URL, f.endpoint) {
			f.endpoint, f.origins[parse.Origin(next.URL)] = next.URL, true
		}
		x, r = next, append(r, next)
	}
	return r
}

// navigate collects a browser's pages from the authorization request to the redirect URI.
func (f *finder) navigate(x *exchange) request {
	const maxPages = 100
	r, start, visited := request{x}, x, map[string]bool{}
	redirectURI := parse.Query(x.URL).Get("redirect_uri")
	atCallback := func(url string) bool { return redirectURI != "" && samePlace(url, redirectURI) }
	f.origins[parse.Origin(x.URL)] = true
	for len(r) < maxPages {
		visited[parse.Origin(x.URL)] = true
		isNext := func(next *exchange) bool {
			isPage := strings.Contains(next.Headers.Get("Accept"), "text/html") && visited[parse.Origin(next.URL)]
			startsAgain := isAuthorization(next) && samePlace(next.URL, start.URL)
			return atCallback(next.URL) || (isPage || atCallback(next.Response.Headers.Get("Location"))) && !startsAgain
		}
		if to, err := parse.URL(x.URL).Parse(x.Response.Headers.Get("Location")); isRedirect(x) && err == nil {
			if atCallback(to.String()) {
				x.Response.Redirect = &trace.Redirect{To: to.String(), Reason: trace.AtCallback}
				x.calledBack = f.take(x, func(next *exchange) bool { return atCallback(next.URL) && next.Response.Status != 0 }) != nil
				break
			}
			x.Response.Redirect = &trace.Redirect{To: to.String(), Reason: trace.Navigation, Followed: true}
			isNext = func(next *exchange) bool { return samePlace(next.URL, to.String()) }
		}
		if x = f.take(x, isNext); x == nil {
			break
		}
		if r = append(r, x); atCallback(x.URL) {
			x.Purpose = trace.ForCallback
			break
		}
	}
	return r
}
