package flow

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// investigate gathers evidence on a failed MCP request, so that the rules can name a cause and not just the symptom.
func (w *Walker) investigate(ctx context.Context, leg *wire.Leg, x *chain.Exchange) {
	known, status := leg.State(), x.Response.Status
	var requests []wire.Request
	switch {
	case x.Call.Ending == trace.CallUnauthorized:
		bare, _ := w.harmless(known)
		bare.Purpose, bare.Token = trace.ProbeMethod, ""
		requests = append(requests, bare, w.withJunkToken(known))
		if x.RPC.Method == "tools/call" {
			requests = append(requests, w.otherUses(known)...)
		}
		if keys := known.Server.Text("jwks_uri"); keys != "" && known.Token != nil && known.Token.JWT != nil {
			requests = append(requests, wire.Get(trace.ProbeKeys, keys))
		}
	case x.Headers.Has("Mcp-Session-Id"):
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status == http.StatusOK && x.Response.Failure == nil:
		origin, path := parse.Origin(x.URL), parse.URL(x.URL).EscapedPath()
		others := []string{"/mcp", strings.TrimSuffix(path, "/") + "/mcp", otherSlash(path)}
		for _, other := range slices.Compact(slices.DeleteFunc(others, func(p string) bool { return p == path || len(p) < 2 })) {
			requests = append(requests, w.firstAs(trace.ProbePath, chain.State{Token: known.Token}, origin+other))
		}
	}
	leg.DoAll(ctx, requests...)
}

// otherUses tries the token on other requests, to tell a bad token from one call that is denied.
func (w *Walker) otherUses(known chain.State) []wire.Request {
	list := mcp.Request{Method: "tools/list"}
	requests := []wire.Request{w.mcp.Build(known, ReadOnlyCall(known).Request), w.mcp.Build(known, list), asJunk(w.mcp.Build(known, list))}
	requests[0].Purpose, requests[1].Purpose = trace.ProbeToken, trace.ProbeToken
	return requests
}

// lookElsewhere tries the places where resource metadata often is when it is not where it should be.
func (w *Walker) lookElsewhere(ctx context.Context, leg *wire.Leg) (found bool) {
	endpoint, tried := w.endpoint(), w.resourceLocations()
	standard, mistaken := parse.ResourceLocations(endpoint)
	if mount, rest, ok := strings.Cut(strings.Trim(parse.URL(endpoint).EscapedPath(), "/"), "/"); ok {
		mistaken = append(mistaken, parse.Location{URL: parse.Origin(endpoint) + "/" + mount + "/.well-known/oauth-protected-resource/" + rest})
	}
	untried := slices.DeleteFunc(append(standard, mistaken...), func(l parse.Location) bool {
		return slices.ContainsFunc(tried, func(t parse.Location) bool { return t.URL == l.URL })
	})
	return slices.ContainsFunc(leg.DoAll(ctx, oauth.Gets(trace.ProbeResource, untried...)...), func(x *chain.Exchange) bool {
		return chain.ReadServer(x).Text("resource") != ""
	})
}

func otherSlash(path string) string {
	if bare, ok := strings.CutSuffix(path, "/"); ok {
		return bare
	}
	return path + "/"
}

// firstAs is server/discover, which opens no session in any era, sent for another purpose.
func (w *Walker) firstAs(purpose trace.Purpose, known chain.State, url string) wire.Request {
	request := w.mcp.Discover(known)
	request.Purpose, request.URL = purpose, url
	return request
}

func (w *Walker) withJunkToken(known chain.State) wire.Request {
	request, _ := w.harmless(known)
	return asJunk(request)
}

func asJunk(request wire.Request) wire.Request {
	request.Purpose, request.Token = trace.ProbeJunkToken, "junk"+rand.Text()
	return request
}
