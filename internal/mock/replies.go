package mock

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Send replies with JSON, unless a header says otherwise. Headers are names and values in turn.
// Here and in every other reply, a $ stands for the server's origin.
func Send(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], WithOrigin(pair[1], r))
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, WithOrigin(body, r))
	}
}

// WithOrigin puts the origin that the request came to in place of each $.
func WithOrigin(text string, r *http.Request) string {
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	return strings.ReplaceAll(text, "$", scheme+r.Host)
}

// Response is the JSON-RPC response to the request.
func Response(r *http.Request, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, gjson.Get(BodyOf(r), "id").Raw, result)
}

// Answer sends a JSON-RPC result.
func Answer(result string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { Send(200, Response(r, result), headers...)(w, r) }
}

// RPCError sends a JSON-RPC error.
func RPCError(status, code int, message string) http.HandlerFunc {
	return Send(status, fmt.Sprintf(`{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`, code, message))
}

// ToolError sends a result with isError.
func ToolError(text string) http.HandlerFunc {
	return Answer(`{"isError":true,"content":[{"type":"text","text":"` + text + `"}]}`)
}

// OneTool lists one tool, named t, with these members.
func OneTool(members string) http.HandlerFunc {
	return Answer(`{"tools":[{"name":"t",` + members + `}]}`)
}

// Challenge is the healthy server's 401.
func Challenge(w http.ResponseWriter, r *http.Request) {
	Send(401, `{"error":"invalid_token"}`, "WWW-Authenticate", `Bearer resource_metadata="$`+ResourcePath+`"`)(w, r)
}

// NeedsWrite asks for the scope write.
func NeedsWrite(w http.ResponseWriter, r *http.Request) {
	Send(403, "", "WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)(w, r)
}

// Describing sends the metadata of the resource at that path.
func Describing(path string) http.HandlerFunc {
	return Send(200, `{"resource":"$`+path+`","authorization_servers":["$"],"scopes_supported":["read"]}`)
}

// ServerMetadata puts its members first, where they win over the usual ones. Each ends in a comma.
func ServerMetadata(members string) http.HandlerFunc {
	return Send(200, `{`+members+`"issuer":"$","authorization_endpoint":"$/authorize","token_endpoint":"$/token",`+
		`"registration_endpoint":"$/register","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`)
}

// CallBack redirects to the client's callback, with these parameters and the request's state.
func CallBack(params string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		Send(302, "", "Location", r.FormValue("redirect_uri")+"?"+params+"&state="+url.QueryEscape(r.FormValue("state")))(w, r)
	}
}

// Issuing sends a token reply with this access token. The endpoint accepts only Token.
func Issuing(token string) http.HandlerFunc {
	return Send(200, `{"access_token":"`+token+`","token_type":"Bearer"}`, "Cache-Control", "no-store")
}

// Granting sends a token reply with Token and further members.
func Granting(members string) http.HandlerFunc {
	return Send(200, `{"access_token":"`+Token+`","token_type":"Bearer",`+members+`}`, "Cache-Control", "no-store")
}

// Unsigned is a JWT with these claims and no true signature.
func Unsigned(claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(claims)) + ".c2ln"
}

// HangUp closes the connection.
func HangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// Stall waits until the client leaves.
func Stall(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// InTurn uses each handler once, and the last one from then on.
func InTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		handler := handlers[0]
		if len(handlers) > 1 {
			handlers = handlers[1:]
		}
		mu.Unlock()
		handler(w, r)
	}
}

// ByToken serves requests by whether they have an Authorization header.
func ByToken(with, without http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			with(w, r)
			return
		}
		without(w, r)
	}
}
