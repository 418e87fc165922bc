package chain

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// NewToken wraps an access token with what its claims, if it has any, say about it.
func NewToken(access string, source trace.Source) *trace.Token {
	jwt := parse.DecodeJWT(access)
	granted := append(parse.Strings(jwt.Claim("scope")), parse.Strings(jwt.Claim("scp"))...)
	return &trace.Token{Source: source, Access: access, JWT: jwt, Expires: jwt.Time("exp"), Granted: granted}
}

// OAuthReply reads the body of an OAuth endpoint, which is JSON or, at some providers, a form.
func OAuthReply(r trace.Response) (reply gjson.Result, isForm bool) {
	reply, err := parse.Object(r.Body)
	form := parse.Form(strings.TrimSpace(r.Body))
	if err == nil || !form.Has("access_token") && !form.Has("error") {
		return reply, false
	}
	members := map[string]string{}
	for _, f := range form {
		members[f.Name] = f.Value
	}
	encoded, _ := json.Marshal(members) // strings always encode
	return gjson.ParseBytes(encoded), true
}

// readToken reads a token reply (RFC 6749 §5.1). A refresh keeps what it does not restate.
func readToken(x *Exchange, before State) *trace.Token {
	reply, isForm := OAuthReply(x.Response)
	access := reply.Get("access_token").Str
	if !x.OK() || access == "" {
		return nil
	}
	sent := parse.Form(x.Body)
	t := NewToken(access, trace.FromLogin)
	t.Exchange, t.Type, t.Refresh = x.ID, reply.Get("token_type").Str, reply.Get("refresh_token").Str
	t.Resource, t.Key = sent.Get("resource"), before.KeyOf(x.Proof)
	t.Requested = strings.Fields(cmp.Or(sent.Get("scope"), before.Authorization.Param("scope")))
	assumed := t.Requested
	if presented := sent.Get("refresh_token"); presented != "" {
		t.Source, t.Rotated, t.Refresh = trace.FromRefresh, t.Refresh != "" && t.Refresh != presented, cmp.Or(t.Refresh, presented)
		if old := before.Token; old != nil {
			t.Requested, assumed = old.Requested, old.Granted
		}
	}
	scope, lifetime := reply.Get("scope"), reply.Get("expires_in")
	if stated := parse.Strings(scope); len(stated) > 0 {
		t.Granted = stated
	} else if len(t.Granted) == 0 {
		t.Granted = assumed
	}
	if seconds := min(lifetime.Int(), 1<<31); seconds > 0 {
		t.Expires = x.At.Add(time.Duration(seconds) * time.Second)
	}
	switch {
	case isForm:
		t.Problems = append(t.Problems, "it is form-encoded, not JSON")
	case lifetime.Type == gjson.String:
		t.Problems = append(t.Problems, "expires_in is a string, not a number")
	}
	if seconds := lifetime.Int(); lifetime.Exists() && (seconds <= 0 || seconds > x.At.Unix()) {
		t.Problems = append(t.Problems, "expires_in is not a lifetime in seconds")
	}
	if scope.IsArray() {
		t.Problems = append(t.Problems, "scope is a list, not a string")
	}
	if t.Type == "" {
		t.Problems = append(t.Problems, "token_type is missing")
	}
	return t
}

// ReadClient reads a registration reply (RFC 7591 §3.2.1), or returns nil.
func ReadClient(x *Exchange, issuer string) *trace.Client {
	reply, _ := OAuthReply(x.Response)
	c := &trace.Client{
		ID: reply.Get("client_id").String(), Secret: reply.Get("client_secret").Str, Issuer: issuer, Identity: trace.Registered,
		RedirectURI: gjson.Get(x.Body, "redirect_uris.0").Str, AuthMethod: reply.Get("token_endpoint_auth_method").Str,
	}
	if !x.OK() || c.ID == "" {
		return nil
	}
	asked := gjson.Get(x.Body, "token_endpoint_auth_method").Str
	if asked == "none" && c.Secret != "" { // the server did not take that up, so RFC 7591's default holds
		asked = ""
	}
	c.AuthMethod = cmp.Or(c.AuthMethod, asked, "client_secret_basic")
	return c
}
