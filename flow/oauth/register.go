package oauth

import (
	"cmp"
	"slices"
	"strings"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Ways for a client to authenticate at the token endpoint.
const (
	AuthNone  = "none"
	AuthBasic = "client_secret_basic"
	AuthPost  = "client_secret_post"
	AuthJWT   = "private_key_jwt"
)

// PreferredAuth returns the first of the methods that the server lists, or else the first of all.
func PreferredAuth(server *trace.Server, methods ...string) string {
	listed := server.List("token_endpoint_auth_methods_supported")
	return methods[max(0, slices.IndexFunc(methods, func(m string) bool { return slices.Contains(listed, m) }))]
}

// AuthToRegister puts a secret in the body before Basic: the Python SDK's server, for one, refuses Basic without client_id in the body.
func AuthToRegister(server *trace.Server, chosen string) string {
	return cmp.Or(chosen, PreferredAuth(server, AuthNone, AuthPost, AuthBasic))
}

// Registration is the request of RFC 7591 §3.1.
func Registration(server *trace.Server, redirectURI, authMethod string, scopes []string) wire.Request {
	grants := []string{"authorization_code"}
	if listed := server.List("grant_types_supported"); len(listed) == 0 || slices.Contains(listed, "refresh_token") {
		grants = append(grants, "refresh_token")
	}
	request := wire.Post(trace.ForRegister, server.Text("registration_endpoint"), wire.JSON, wire.Encode(struct {
		Name          string   `json:"client_name"`
		Type          string   `json:"application_type"`
		RedirectURIs  []string `json:"redirect_uris"`
		GrantTypes    []string `json:"grant_types"`
		ResponseTypes []string `json:"response_types"`
		AuthMethod    string   `json:"token_endpoint_auth_method"`
		Scope         string   `json:"scope,omitempty"`
	}{
		"mcpwalk", "native", []string{redirectURI}, grants, []string{"code"},
		AuthToRegister(server, authMethod), strings.Join(scopes, " "),
	}))
	request.Origins = parse.Pairs(request.Method, FromMetadata, "redirect_uris", "mcpwalk's listener", "token_endpoint_auth_method", FromMetadata)
	return request
}
