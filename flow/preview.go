package flow

import (
	"cmp"

	"mcpwalk/flow/oauth"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// preview says what a task is about to send, and where each value comes from.
func (w *Walker) preview(t task) (notes []trace.Note) {
	known := w.State()
	add := func(name, value, from string) {
		if value != "" {
			notes = append(notes, trace.Note{Name: name, Value: value, From: from})
		}
	}
	gets := func(locations []parse.Location) {
		for i, location := range locations {
			add([]string{"GET", "or else"}[min(i, 1)], location.URL, location.Form)
		}
	}
	post := func(method, from string) {
		add("POST", w.config.Endpoint, "the URL that you gave")
		add("method", method, from)
		if known.Token != nil && t.step != trace.StepChallenge {
			add("Authorization", "Bearer "+known.Token.Access, "the token")
		}
		if s := known.Session; s != nil && t.step != trace.StepSession && t.step != trace.StepConnect {
			add("MCP-Protocol-Version", s.Version, "the session step")
			add("Mcp-Session-Id", s.ID, "the reply to initialize")
		}
	}
	const metadata = "the server metadata"
	switch t.step {
	case trace.StepConnect:
		post(w.mcp.First().Method, "the first request; a 401 to it starts the login")
	case trace.StepSession:
		if w.opening != nil && known.Session != nil {
			add("version", known.Session.Version, "the first reply has agreed to it; nothing more to send")
		} else if w.opening != nil || t.why == whyNewSession {
			post("initialize", "the handshake of versions before 2026-07-28")
		} else {
			post(w.mcp.First().Method, "initialize follows if the server is older")
		}
	case trace.StepChallenge:
		if w.refused != nil {
			add("read", "WWW-Authenticate", "the refusal that has just come; nothing to send")
		} else if known.Session != nil {
			post("tools/call", "no 401 yet, so a call without a token has to find it")
			add("tool", ReadOnlyCall(known).Tool(), "read-only, or a name that does not exist")
		}
	case trace.StepResourceMetadata:
		gets(w.resourceLocations())
	case trace.StepServerMetadata:
		issuers := []string{cmp.Or(known.Issuer, &trace.Issuer{}).URL}
		if known.Resource != nil {
			issuers = known.Resource.Servers
		}
		for _, issuer := range issuers {
			add("issuer", issuer, "the resource")
		}
		if len(issuers) == 1 {
			standard, _ := parse.ServerLocations(issuers[0])
			gets(standard)
		}
	case trace.StepRegister:
		switch w.identity(known.Server) {
		case "":
			add("client_id", "to be asked for", "the server registers no client by itself")
		case trace.PreRegistered:
			add("client_id", w.config.ClientID, "--client-id; nothing to send")
		case trace.MetadataDocument:
			add("client_id", w.config.ClientMetadataURL, "--client-metadata-url; nothing to send")
		default:
			add("POST", known.Server.Text("registration_endpoint"), metadata)
			add("redirect_uris", cmp.Or(w.config.RedirectURI, "http://127.0.0.1:<a free port>/callback"), "mcpwalk's listener")
			add("token_endpoint_auth_method", oauth.AuthToRegister(known.Server, w.config.ClientAuth), metadata)
		}
	case trace.StepAuthorize:
		add("open", known.Server.Text("authorization_endpoint"), metadata)
		notes = append(notes, w.grantNotes(known)...)
		if known.Client != nil {
			add("client_id", known.Client.ID, string(known.Client.Identity))
			add("redirect_uri", known.Client.RedirectURI, "the register step")
		}
		add("code_challenge_method", "S256", "PKCE; the challenge and state are new each time")
	case trace.StepToken:
		switch {
		case w.config.Token != "" && known.Token == nil:
			add("token", w.config.Token, "--token; nothing to send")
		case w.config.ClientCredentials:
			add("POST", known.Server.Text("token_endpoint"), metadata)
			notes = append(notes, w.grantNotes(known)...)
		case known.Callback != nil:
			add("POST", known.Server.Text("token_endpoint"), metadata)
			from := map[string]string{"grant_type": "OAuth", "code": "the callback", "code_verifier": "kept since the authorize step"}
			for _, f := range oauth.CodeGrant(known) {
				add(f.Name, f.Value, cmp.Or(from[f.Name], "as in the authorization request"))
			}
		}
	case trace.StepTools:
		post("tools/list", "every page")
	case trace.StepCall:
		post(t.request.Method, "your request")
		add("params", t.request.Params, "your request")
	case trace.StepRefresh:
		add("POST", w.grantor.Server.Text("token_endpoint"), "the server that gave the token")
	}
	return notes
}
