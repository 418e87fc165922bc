package hosts

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/schema"
	"mcpwalk/inspect/trace"
)

// maxStandIn keeps the screen quick, which has every profile read the walk's replies after each event.
const maxStandIn = 256 << 10

var legacyVersions = []string{chain.LatestLegacy, "2025-06-18", "2025-03-26", chain.OldSSE, "2024-10-07"}

func (v *Visitor) clientInfo() string {
	return fmt.Sprintf(`{"name":%q,"version":%q}`, v.Handshake.ClientName, v.Version)
}

// rpc is a JSON-RPC request within a session, which is nil for initialize.
func (v *Visitor) rpc(session *chain.Session, method string, params parse.Fields) Request {
	r := Request{Purpose: trace.ForMCP, Method: http.MethodPost, URL: v.Seen.Endpoint, RPC: method, Params: params}
	r.Headers = parse.Pairs("User-Agent", v.Handshake.Agent, "Accept", v.Handshake.Accept, "Content-Type", "application/json")
	if v.known.Token != nil {
		r.Token = v.known.Token.Access
	}
	if session != nil && !v.Handshake.OmitsVersion {
		r.Headers = r.Headers.With(parse.Pairs("MCP-Protocol-Version", session.Version)...)
	}
	if session.IsModern() {
		const prefix = "io.modelcontextprotocol/"
		meta := fmt.Sprintf(`{"%[1]sprotocolVersion":%q,"%[1]sclientInfo":%[3]s,"%[1]sclientCapabilities":%[4]s}`, prefix, session.Version, v.clientInfo(), v.Handshake.Capabilities)
		r.Params = r.Params.With(parse.Pairs("_meta", meta)...)
		r.Headers = r.Headers.With(parse.Pairs("Mcp-Method", method, "Mcp-Name", gjson.Parse(params.Get("name")).Str)...)
	} else if session != nil {
		r.Headers = r.Headers.With(parse.Pairs("Mcp-Session-Id", session.ID)...)
	}
	return r
}

func (v *Visitor) initialize() Request {
	return v.rpc(nil, "initialize", parse.Pairs("protocolVersion", v.Handshake.Protocol, "capabilities", v.Handshake.Capabilities, "clientInfo", v.clientInfo()))
}

// say makes a request. The walk's own reply stands in only if it was served, as the walk's errors are inherited anyway.
func (v *Visitor) say(step trace.Step, r Request) *chain.Exchange {
	standIn := v.Seen.Replies[r.RPC]
	if standIn != nil && (!served(standIn) || len(standIn.Response.Body) > maxStandIn) {
		standIn = nil
	}
	return v.ask(step, r, standIn)
}

func (v *Visitor) converse() *trace.Obstacle {
	stop := v.openSession()
	if session := v.known.Session; session != nil && session.ID != "" && v.sent() {
		defer v.Send(v.within(session, trace.ForEnd, http.MethodDelete))
	}
	if stop == nil {
		stop = v.greet()
	}
	if stop == nil {
		stop = v.useTools()
	}
	if stop != nil && stop.Refused {
		return v.blame(stop)
	}
	// The walk's finding stands in for a call that was not made as the host, since a record may not keep the result.
	return cmp.Or(stop,
		v.meet(trace.StepCall, StepUp, v.Seen.neededScope, nil),
		v.meet(trace.StepCall, OutputMismatch, v.Seen.found(OutputMismatch.Rule), nil))
}

// within is a request of a session that has no body.
func (v *Visitor) within(session *chain.Session, purpose trace.Purpose, method string) Request {
	r := v.rpc(session, "", nil)
	r.Purpose, r.Method, r.Headers = purpose, method, r.Headers.With(parse.Field{Name: "Content-Type"})
	return r
}

func (v *Visitor) openSession() *trace.Obstacle {
	const step = trace.StepSession
	if !v.Handshake.Discovers {
		return v.shakeHands()
	}
	modern := &chain.Session{Version: chain.Modern}
	x := v.say(step, v.rpc(modern, "server/discover", nil))
	if x != nil && served(x) && slices.Contains(parse.Strings(result(x).Get("supportedVersions")), chain.Modern) {
		v.known.Session = modern
		return v.checkFraming(step, x)
	}
	stop := v.shakeHands()
	// Only a token that passes initialize shows that the method is what was refused.
	isDenied := x != nil && isStatus(x, http.StatusUnauthorized, http.StatusForbidden) && v.Seen.Passes(trace.StepCall)
	if isDenied && stop != nil && stop.Refused {
		return refused(step, "server/discover", x)
	}
	return cmp.Or(v.meet(step, DiscoverRefused, isDenied, x), stop)
}

func (v *Visitor) shakeHands() *trace.Obstacle {
	const step = trace.StepSession
	x := v.say(step, v.initialize())
	if x == nil {
		v.known.Session, v.inBorrowedSession = v.Seen.Session, true
		return nil
	}
	if !served(x) {
		return v.refusedHandshake(step, x)
	}
	reply := result(x)
	v.inBorrowedSession = !v.sent()
	v.known.Session = &chain.Session{Version: reply.Get("protocolVersion").Str, ID: x.Response.Headers.Get("Mcp-Session-Id")}
	isUnknown := !slices.Contains(legacyVersions, v.known.Session.Version)
	if isUnknown {
		v.known.Session.Version = v.Handshake.Protocol
	}
	hasTools := v.Seen.Tools != nil && len(v.Seen.Tools.List) > 0
	return cmp.Or(
		v.checkFraming(step, x),
		v.read(step, "the reply to initialize", x, reply, func(s Shapes) Shape { return s.Initialize }),
		v.meet(step, UnknownVersion, isUnknown, x),
		v.meet(step, NoToolsCapability, hasTools && !reply.Get("capabilities.tools").Exists(), x))
}

func result(x *chain.Exchange) gjson.Result {
	if x.Call == nil {
		return gjson.Result{}
	}
	return gjson.Parse(x.Call.Reply.Result)
}

func (v *Visitor) refusedHandshake(step trace.Step, x *chain.Exchange) *trace.Obstacle {
	o := refused(step, "initialize", x)
	if v.Seen.Session.IsModern() && !isStatus(x, http.StatusUnauthorized, http.StatusForbidden) {
		o.Cause, o.Fix = "initialize is refused, though "+chain.Modern+" is served.", "Serve the handshake of the earlier versions too."
	}
	return o
}

func (v *Visitor) checkFraming(step trace.Step, x *chain.Exchange) *trace.Obstacle {
	if x.Response.Status == http.StatusAccepted || x.BodyMissing {
		return nil // The response came on a stream.
	}
	isJSON := x.Response.MediaType() == "application/json"
	if !isJSON && !x.Response.IsStream() && !slices.Contains(v.Unsure, AnyMediaType) {
		return obstacle(step, x, AnyMediaType.Cause, AnyMediaType.Fix)
	}
	hasExtra := false
	if envelope := gjson.Parse(x.Response.Body); isJSON && envelope.IsObject() {
		for name := range envelope.ForEach {
			hasExtra = hasExtra || !slices.Contains([]string{"jsonrpc", "id", "result"}, name.Str)
		}
	}
	return cmp.Or(v.meet(step, AnyMediaType, !isJSON && !x.Response.IsStream(), x),
		v.meet(step, NullError, hasExtra && gjson.Get(x.Response.Body, "error").Exists(), x), v.meet(step, ExtraEnvelope, hasExtra, x))
}

// greet ends the handshake of a legacy session.
func (v *Visitor) greet() *trace.Obstacle {
	const step = trace.StepSession
	session := v.known.Session
	if session == nil || session.IsModern() {
		return nil
	}
	if stop := v.openStream(session); stop != nil {
		return stop
	}
	x := v.say(step, v.rpc(session, "notifications/initialized", nil))
	switch {
	case x == nil:
		return nil
	case !x.OK():
		return v.refusedInSession(step, x)
	}
	return v.meet(step, NotificationAnswered, isStatus(x, http.StatusOK), x)
}

// openStream sends the GET for a stream, if its reply can stop the host.
func (v *Visitor) openStream(session *chain.Session) *trace.Obstacle {
	const step = trace.StepSession
	if !v.Handshake.AwaitsStream && !slices.Contains(v.Refuses, StreamRefused) {
		return nil
	}
	r := v.within(session, trace.ForStream, http.MethodGet)
	r.Headers = r.Headers.With(parse.Pairs("Accept", "text/event-stream")...)
	x := v.ask(step, r, nil)
	if x == nil {
		return nil
	}
	if x.Response.Status >= http.StatusInternalServerError {
		return obstacle(step, x, fmt.Sprintf("The GET for a stream gets %d.", x.Response.Status), StreamRefused.Fix)
	}
	isRefused := x.Response.Status >= http.StatusBadRequest && !isStatus(x, http.StatusMethodNotAllowed, http.StatusUnauthorized)
	return v.meet(step, StreamRefused, isRefused, x)
}

func (v *Visitor) refusedInSession(step trace.Step, x *chain.Exchange) *trace.Obstacle {
	o := refused(step, x.RPC.Method, x)
	if isStatus(x, http.StatusNotFound) && x.Headers.Has("Mcp-Session-Id") {
		o.Cause, o.Fix, o.Unsure = SessionLost.Cause, SessionLost.Fix, !slices.Contains(v.Refuses, SessionLost) && v.Seen.Passes(trace.StepCall)
	}
	return o
}

func (v *Visitor) useTools() *trace.Obstacle {
	session := v.known.Session
	if session == nil || v.Seen.Session != nil && v.Seen.Tools == nil && v.Seen.Passes(trace.StepTools) {
		return nil // The server has no tools.
	}
	x := v.say(trace.StepTools, v.rpc(session, "tools/list", nil))
	switch {
	case x == nil:
		return nil
	case !served(x):
		return v.refusedInSession(trace.StepTools, x)
	}
	tools := result(x)
	stop := cmp.Or(v.checkFraming(trace.StepTools, x), v.read(trace.StepTools, "the tool list", x, tools, func(s Shapes) Shape { return s.Tools }))
	if stop != nil || v.Call == nil {
		return stop
	}
	return v.callTool(session, tools)
}

func (v *Visitor) callTool(session *chain.Session, tools gjson.Result) *trace.Obstacle {
	const step = trace.StepCall
	x := v.ask(step, v.rpc(session, "tools/call", v.Call), nil)
	if x == nil || x.Call == nil {
		return nil
	}
	own, ending := v.Seen.Replies["tools/call"], x.Call.Ending
	if own != nil && own.Headers.Has("Authorization") != x.Headers.Has("Authorization") {
		own = nil
	}
	endsAsOwn := own != nil && own.Call != nil && own.Call.Ending == ending
	switch {
	case ending == trace.CallNeedsScope:
		return v.meet(step, StepUp, true, x)
	case ending != trace.CallOK && endsAsOwn && !slices.ContainsFunc(v.Seen.Errors, func(f trace.Finding) bool { return f.Step == step }):
		return nil // The call lacks its arguments.
	case ending == trace.CallRPCError && own == nil, ending == trace.CallIsError && own == nil:
		return nil
	case ending != trace.CallOK:
		return v.refusedInSession(step, x)
	}
	reply := result(x)
	declared, structured := outputSchema(tools, x.Call.Name), reply.Get("structuredContent")
	return cmp.Or(
		v.checkFraming(step, x),
		v.read(step, "a tool's result", x, reply, func(s Shapes) Shape { return s.Result }),
		v.meet(step, NoStructuredContent, declared.IsObject() && !structured.Exists(), x),
		v.meet(step, OutputMismatch, x.Call.HasContent() && breaks(structured, declared), x))
}

func outputSchema(tools gjson.Result, name string) gjson.Result {
	for _, tool := range tools.Get("tools").Array() {
		if tool.Get("name").Str == name {
			return tool.Get("outputSchema")
		}
	}
	return gjson.Result{}
}

func breaks(value, declared gjson.Result) bool {
	if !value.Exists() || !declared.IsObject() {
		return false
	}
	problems, _ := schema.Check(declared.Raw, value.Raw) // What cannot be checked is not known to be wrong.
	return len(problems) > 0
}
