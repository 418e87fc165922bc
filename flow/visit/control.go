package visit

import (
	"context"
	"net/http"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// sharedWithWalk rewords a refusal that mcpwalk gets too, and so is not due to what the host sends. It returns nil for any other.
func (t *Tour) sharedWithWalk(ctx context.Context, g guest, stop *trace.Obstacle, mayRepeat bool) *trace.Obstacle {
	if stop == nil || !stop.Refused {
		return nil
	}
	refusal, shared := t.leg.Exchange(stop.Exchange), *stop
	if refusal == nil {
		return nil
	}
	if f := errorLike(refusal, g.Seen); f != nil {
		shared.Cause, shared.Fix, shared.Rule, shared.Inherited = "meets the same fault: "+f.Rule, f.Fix, f.Rule, true
		return &shared
	}
	own := g.Seen.Counterpart(hosts.Request{Purpose: refusal.Purpose.Plain(), RPC: refusal.RPC.Method})
	if !mayRepeat || own == nil || t.hasOpened.Load() && refusal.Overloaded() || endAlike(own, refusal) {
		return nil
	}
	control := t.guest(ctx, g.Profile, g.sender.Scene).sender.repeat(own)
	if control == nil || !endAlike(control, refusal) {
		return nil
	}
	shared.Cause = "The server now refuses mcpwalk's own request too, which it took at first."
	shared.Fix = "Look for what the first client has used up: one transport or session that all clients share, or a quota."
	shared.Exchange, shared.Sees = control.ID, diagnose.Answer(control)
	return &shared
}

// hasFilledServer reports whether a server that has opened sessions for other hosts now opens none, even for mcpwalk's own request.
func (t *Tour) hasFilledServer(ctx context.Context, g guest, stop *trace.Obstacle) bool {
	refusal, own := t.leg.Exchange(stop.Exchange), g.Seen.Replies["initialize"]
	if !t.hasOpened.Load() || !t.mayBeCrowd(stop) || refusal.RPC.Method != "initialize" || own == nil {
		return false
	}
	control := t.guest(ctx, g.Profile, g.sender.Scene).sender.repeat(own)
	return control != nil && endAlike(control, refusal)
}

// errorLike is the walk's error for an MCP request that was refused in the same way, or nil.
func errorLike(refusal *chain.Exchange, seen *hosts.Seen) *trace.Finding {
	for _, f := range seen.Errors {
		own := seen.Evidence[f.Exchange]
		if own == nil || own.OK() || own.Purpose != trace.ForMCP || refusal.Purpose.Plain() != trace.ForMCP {
			continue
		}
		if own.Headers.Has("Authorization") == refusal.Headers.Has("Authorization") && endAlike(own, refusal) {
			return &f
		}
	}
	return nil
}

func endAlike(a, b *chain.Exchange) bool {
	isRPCError := func(x *chain.Exchange) bool { return x.OK() && x.Call != nil && x.Call.Ending == trace.CallRPCError }
	return a.Response.Status == b.Response.Status && isRPCError(a) == isRPCError(b)
}

// repeat sends a request of the walk again, alone. It returns nil for one that needs a session, a code or a consent.
func (s *sender) repeat(own *chain.Exchange) *chain.Exchange {
	s.alone = true
	r := hosts.Request{Purpose: own.Purpose, Method: own.Method, URL: own.URL, RPC: own.RPC.Method}
	for _, name := range []string{"User-Agent", "Accept", "Content-Type", "MCP-Protocol-Version", "Mcp-Method"} {
		r.Headers = r.Headers.With(parse.Pairs(name, own.Headers.Get(name))...)
	}
	switch {
	case r.Purpose == trace.ForResource, r.Purpose == trace.ForServer:
		return s.shared(r, s.exchange)
	case r.Purpose == trace.ForRegister:
		r.Params = members(own.Body)
		return s.send(r)
	case r.RPC != "initialize" && r.RPC != "server/discover":
		return nil
	}
	r.Params = members(own.RPC.Params)
	if own.Headers.Has("Authorization") && s.Seen.Token != nil {
		r.Token = s.Seen.Token.Access
	}
	return s.openAndEnd(r)
}

// openAndEnd sends a handshake, and ends the session that it may open.
func (s *sender) openAndEnd(r hosts.Request) *chain.Exchange {
	x := s.exchange(r)
	if x != nil && x.Response.Headers.Has("Mcp-Session-Id") {
		headers := r.Headers.With(parse.Pairs("Mcp-Session-Id", x.Response.Headers.Get("Mcp-Session-Id"))...)
		s.send(hosts.Request{Purpose: trace.ForEnd, Method: http.MethodDelete, URL: r.URL, Headers: headers, Token: r.Token})
	}
	return x
}

// members lists those of a JSON object.
func members(object string) (params parse.Fields) {
	for name, value := range gjson.Parse(object).ForEach {
		params = append(params, parse.Field{Name: name.Str, Value: value.String()})
	}
	return params
}
