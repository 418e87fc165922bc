package teach

import (
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const (
	exampleEndpoint = "https://mcp.example.com/mcp"
	exampleIssuer   = "https://auth.example.com"
	examplePointer  = "https://mcp.example.com/.well-known/oauth-protected-resource/mcp"
	exampleRedirect = "http://127.0.0.1:8976/callback"

	// The pair from RFC 7636, appendix B, so that a reader can check it.
	exampleVerifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	exampleChallenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
)

// example is a healthy attempt that stands in for any step that has not run.
func example() *chain.Attempt {
	scopes := []string{"notes:read"}
	request := parse.Pairs(
		"response_type", "code", "client_id", "client-123", "redirect_uri", exampleRedirect, "scope", scopes[0],
		"state", "x7Kq2m", "resource", exampleEndpoint, "code_challenge", exampleChallenge, "code_challenge_method", "S256",
	)
	answer := parse.Pairs("code", "one-time-code", "state", "x7Kq2m", "iss", exampleIssuer)
	first := &chain.Exchange{Purpose: trace.ForMCP, Method: "POST", URL: exampleEndpoint, Done: true}
	first.Response = trace.Response{Status: 401, Peer: trace.Peer{Address: "203.0.113.7:443", TLS: "TLS 1.3"}}
	return &chain.Attempt{
		Exchanges: []*chain.Exchange{first},
		Call:      &chain.Call{Method: "tools/call", Name: "list_notes", Ending: trace.CallOK, Status: 200},
		State: chain.State{
			Challenge: &chain.Challenge{Status: 401, Method: "server/discover", Parsed: []parse.Challenge{
				{Scheme: "Bearer", Params: parse.Pairs("resource_metadata", examplePointer, "scope", scopes[0])},
			}},
			Resource: &chain.Resource{URL: examplePointer, Resource: exampleEndpoint, Servers: []string{exampleIssuer}, Scopes: scopes},
			Issuer:   &trace.Issuer{URL: exampleIssuer},
			Server: &trace.Server{JSON: `{"issuer": "` + exampleIssuer + `", "code_challenge_methods_supported": ["S256"],
				"authorization_endpoint": "` + exampleIssuer + `/authorize", "token_endpoint": "` + exampleIssuer + `/token",
				"registration_endpoint": "` + exampleIssuer + `/register", "revocation_endpoint": "` + exampleIssuer + `/revoke"}`},
			Client:        &trace.Client{ID: "client-123", AuthMethod: "none", RedirectURI: exampleRedirect, Identity: trace.Registered},
			Authorization: &trace.Authorization{URL: exampleIssuer + "/authorize?" + request.Encode(), Verifier: exampleVerifier},
			Callback:      &trace.Callback{URL: exampleRedirect + "?" + answer.Encode()},
			Token: &trace.Token{
				Access: "access-token", Refresh: "refresh-token", Requested: scopes, Granted: scopes,
				Resource: exampleEndpoint, Expires: time.Time{}.Add(time.Hour), Rotated: true,
			},
			Session: &chain.Session{Version: chain.Modern, Server: "notes 1.0"},
			Tools: &chain.Tools{List: []chain.Tool{
				{Name: "list_notes", ReadOnly: true, Schemes: []string{"oauth2"}, Scopes: scopes},
				{Name: "add_note", Schemes: []string{"oauth2"}, Scopes: []string{"notes:write"}},
			}},
		},
	}
}
