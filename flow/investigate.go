package flow

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"mcpwalk/flow/mcp"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// investigate gathers evidence on a failed MCP request, so that the rules can name a cause and not just the symptom.
func (l *link) investigate(ctx context.Context, a *attempt, x *chain.Exchange) {
	known, status := a.State(), x.Response.Status
	spokeMCP := known.Session != nil || x.Call.Reply.Result != ""
	mayBeWrongPath := status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusOK && x.Response.Failure == nil
	switch {
	case x.Call.Ending == trace.CallUnauthorized:
		a.DoAll(ctx, l.probesOfToken(known, x)...)
	case x.Call.Ending == trace.CallFailed && mayBeWrongPath && !spokeMCP:
		a.DoAll(ctx, l.probesOfPath(known, x)...)
	}
}

// probesOfToken compare a refused token with none and with a made-up one. They also
// try it on other requests, to tell a bad token from one call that is denied.
func (l *link) probesOfToken(known chain.State, refused *chain.Exchange) []wire.Request {
	bare := l.harmlessRequest(known).For(trace.ProbeMethod)
	bare.Credential = nil
	probes := []wire.Request{bare, withJunkToken(l.harmlessRequest(known))}
	if refused.RPC.Method == "tools/call" {
		probes = append(probes,
			l.mcp.Build(known, readOnlyCall(known).Request).For(trace.ProbeToken),
			l.mcp.Build(known, listTools).For(trace.ProbeToken),
			withJunkToken(l.mcp.Build(known, listTools)),
		)
	}
	if known.Token.IsBound() {
		probes = append(probes, asBearer(l.harmlessRequest(known), known.Token))
	}
	if keys := known.Server.Text("jwks_uri"); keys != "" && known.Token != nil && known.Token.JWT != nil {
		probes = append(probes, wire.Get(trace.ProbeKeys, keys))
	}
	return probes
}

func (l *link) probesOfPath(known chain.State, failed *chain.Exchange) (probes []wire.Request) {
	origin, path := parse.Origin(failed.URL), parse.URL(failed.URL).EscapedPath()
	for _, other := range slices.Compact([]string{"/mcp", strings.TrimSuffix(path, "/") + "/mcp", parse.OtherSlash(path)}) {
		if other != path && len(other) > 1 {
			probes = append(probes, l.discoverAt(origin+other, trace.ProbePath, known.Token))
		}
	}
	return probes
}

// discoverAt is server/discover, which opens no session in any era. The token may be nil.
func (l *link) discoverAt(url string, purpose trace.Purpose, token *trace.Token) wire.Request {
	request := l.mcp.Build(chain.State{Token: token}, mcp.Discover).For(purpose)
	request.URL = url
	return request
}

func withJunkToken(request wire.Request) wire.Request {
	junk := "junk" + rand.Text()
	dpop, isDPoP := request.Credential.(wire.DPoP)
	request.Credential = wire.Bearer(junk)
	if isDPoP { // Only the token may differ, or the answers could not be compared.
		request.Credential = wire.DPoP{Token: junk, Key: dpop.Key}
	}
	return request.For(trace.ProbeJunkToken)
}
